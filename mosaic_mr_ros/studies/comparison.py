"""The measures and tables that both of the paper's experiments report."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import ttest_ind

from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.protocol import CASE_NAMES, Protocol, best_return
from mosaic_mr_ros.studies.report import Report, mean_and_spread
from mosaic_mr_ros.studies.runner import Result, Study

# For each method, the paper's mean and standard deviation in each case.
Published = dict[str, tuple[tuple[float, float], ...]]

SETTLED = 0.19  # the paper judges module use from block 20 of 100 on
_TOLERANCE = 0.3  # under the published return
_PURITY = 0.9  # the target: each case has an RL module nearly to itself


def per_trial(sums: Array, trials: Array) -> Array:
    """NaN where there was no trial."""
    trials = trials.reshape(trials.shape + (1,) * (sums.ndim - trials.ndim))
    return np.divide(sums, trials, out=np.full(sums.shape, np.nan), where=trials > 0)


def final_returns(result: Result, trials: int) -> Array:
    """[seed, case]: over the fewest last blocks that hold `trials` trials of the case."""
    counts = result["trials"]
    last = counts[:, ::-1].cumsum(axis=1)[:, ::-1] - counts < trials
    return per_trial((result["earned"] * last).sum(axis=1), (counts * last).sum(axis=1))


def module_use(result: Result) -> Array:
    """[seed, case, module]: the mean responsibility once learning has settled."""
    start = round(SETTLED * result["trials"].shape[1])
    late = (result[name][:, start:].sum(axis=1) for name in ("responsibility", "trials"))
    return np.nan_to_num(per_trial(*late))


def purity(use: Array) -> Array:
    """[seed, case]: the share of the case's own module, when no two cases may own the same one."""
    shares = np.zeros(use.shape[:2])
    for seed, table in enumerate(use):
        cases, modules = linear_sum_assignment(table, maximize=True)
        shares[seed, cases] = table[cases, modules]
    return shares


def p_value(one: Array, other: Array) -> str:
    """Of Welch's two-sided t-test over seeds."""
    if len(one) < 2:
        return "n/a"
    test: Any = ttest_ind(one, other, equal_var=False)
    return f"{test.pvalue:.2g}"


def compare(
    study: Study,
    report: Report,
    protocol: Protocol,
    results: dict[str, Result],
    published: Published,
) -> None:
    """Returns beside the paper's and the optimum, the t-tests, and the use of modules."""
    # Left and right mirror each other.
    best = study.map(best_return, [(case, protocol.partner_limit) for case in CASE_NAMES[::2]])
    optimum = np.repeat([each["return"] for each in best], 2)
    finals = {method: final_returns(result, protocol.trials) for method, result in results.items()}
    rows = [["optimum", *(f"{value:.3f}" for value in optimum)]]
    for method, final in finals.items():
        rows.append([method, *map(mean_and_spread, final.T)])
        if method in published:
            rows.append(["… published", *(f"{m:.3f} ± {sd:.3f}" for m, sd in published[method])])
        for case, values, most in zip(CASE_NAMES, final.T, optimum, strict=True):
            report.add(method, case, "return", values, shown=False)
            report.add(method, case, "regret", most - values, shown=False)
    order = sorted(finals, key=lambda method: -finals[method].mean())
    report.text(f"## Return\n\nOver the last {protocol.trials} trials of each case, mean ± sd.")
    report.table(["", *CASE_NAMES], rows)
    report.text("Order by mean: " + ", ".join(f"{m} {finals[m].mean():.3f}" for m in order) + ".")
    if "paper" in finals:
        _judge(report, finals, published)
    _tabulate_use(report, protocol, results)


def _judge(report: Report, finals: dict[str, Array], published: Published) -> None:
    ours = finals["paper"]
    for weather, cases in (("calm", slice(0, 2)), ("wind", slice(2, 4))):
        theirs = np.mean([mean for mean, _ in published["paper"][cases]])
        margin = ours[:, cases].mean(axis=1) - theirs
        report.add("paper", weather, "return_over_published", margin, at_least=-_TOLERANCE)
    rows = [
        [method]
        + [
            f"{a.mean() - b.mean():+.3f} ({p_value(a, b)})"
            for a, b in zip(ours.T, final.T, strict=True)
        ]
        for method, final in finals.items()
        if method != "paper"
    ]
    if rows:
        report.text("The lead of `paper` over each method, with p of Welch's t-test:")
        report.table(["", *CASE_NAMES], rows)


def _tabulate_use(report: Report, protocol: Protocol, results: dict[str, Result]) -> None:
    rows = []
    for method, result in results.items():
        use = module_use(result)
        pure, largest = purity(use), use.max(axis=2).mean(axis=1)
        modules = [len(set(leaders)) for leaders in use.argmax(axis=2)]
        opening = result["opening"][:, round(SETTLED * len(protocol.blocks)) :].mean(axis=1)
        target = _PURITY if method == "paper" else None
        for case, values in zip(CASE_NAMES, pure.T, strict=True):
            report.add(method, case, "purity", values, at_least=target, shown=bool(target))
        report.add(method, "all", "largest_responsibility", largest, shown=False)
        report.add(method, "all", "modules_used", modules, shown=False)
        report.add(method, "all", "first_trial_return", opening, shown=False)
        cells = map(mean_and_spread, [pure.mean(axis=1), largest, np.array(modules), opening])
        rows.append([method, *cells, f"{np.median(result['cpu']):.1f}"])
    report.text(
        "## Modules\n\nOver the last four fifths of the run. Purity is the responsibility of a "
        "case's own RL module, where no two cases may own the same one. The largest responsibility "
        "is the paper's measure, which sharing does not lower. The first trial is that after each "
        "hidden change of block. CPU time is the median for one seed, without compilation."
    )
    report.table(["", "purity", "largest", "modules used", "first trial", "CPU, s"], rows)
