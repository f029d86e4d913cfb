"""Section 3.1 of Sugimoto et al. (2012): one agent, with wind and goal changing by the block."""

from mosaic_mr_ros.studies import curves, protocol
from mosaic_mr_ros.studies.comparison import Published, compare, p_value
from mosaic_mr_ros.studies.protocol import CASE_NAMES, Protocol, run_seed
from mosaic_mr_ros.studies.report import Report, mean_and_spread
from mosaic_mr_ros.studies.runner import Result, Study

METHODS, VARIANTS = protocol.METHODS, tuple(protocol.VARIANTS)

PUBLISHED: Published = {  # the paper's mean and deviation in each case
    "paper": ((7.365, 0.107), (7.343, 0.17), (5.719, 0.108), (5.989, 0.178)),
    "flat": ((2.657, 1.157), (1.133, 0.524), (-0.564, 0.297), (-0.801, 0.384)),
    "mmrl": ((-2.823, 0.780), (6.384, 0.111), (-1.303, 0.377), (-0.431, 0.625)),
}
_PUBLISHED_RETENTION = (
    ["… published", "wind-left", "3.245 ± 0.174", "3.145 ± 0.206", "0.2"],
    ["… published", "wind-right", "4.073 ± 0.512", "3.863 ± 0.354", "0.2"],
)


def run(study: Study) -> None:
    fifth, trials = 4 if study.short else 20, 100  # in full, the paper's 100 blocks of 100
    part_a = CASE_NAMES * (3 * fifth // 4)
    part_b, part_c = CASE_NAMES[:2] * (fifth // 2), CASE_NAMES[2:] * (fifth // 2)
    plan = Protocol(part_a + part_b + part_c, trials)
    results = study.each_method(run_seed, plan)

    report = Report(study, "Swing-up by a single agent (Sugimoto et al., 2012, section 3.1)")
    compare(study, report, plan, results, PUBLISHED)
    _tabulate_retention(report, results, len(part_a), len(part_a + part_b), trials)
    report.text("## Figures\n\nNumbered as in the paper. Responsibilities are those of seed 0.")
    for method, result in results.items():
        if method not in ("flat", "cdrl-4", "cdrl-16"):
            name = {"paper": "figure3", "mmrl": "figure5bc"}.get(method, method)
            with report.figure(name, f"Return and RL modules of {method}.", 2, size=(8, 5)) as axes:
                axes[1].sharex(axes[0])
                curves.draw_returns(axes[0], method, result)
                curves.draw_responsibilities(axes[1], result)
                for start in (len(part_a), len(part_a + part_b)):
                    axes[0].axvline(start + 0.5, color="0.8", zorder=0)
    curves.draw_td_errors(report, {"paper": "figure4", "mmrl": "figure5d"}, results)
    curves.draw_side_by_side(report, "figure5a", ("flat",), results)
    curves.draw_side_by_side(report, "figure6", ("cdrl-16", "cdrl-4"), results)
    report.write()


def _tabulate_retention(
    report: Report, results: dict[str, Result], b_starts: int, c_starts: int, trials: int
) -> None:
    rows = []
    for method, result in results.items():
        returns = result["earned"].sum(axis=2) / trials
        for offset, case in enumerate(CASE_NAMES[2:]):
            before, after = returns[:, b_starts - 2 + offset], returns[:, c_starts + offset]
            report.add(method, case, "retention", after - before, shown=False)
            cells = mean_and_spread(before), mean_and_spread(after), p_value(before, after)
            rows.append([method, case, *cells])
        if method == "paper":
            rows += _PUBLISHED_RETENTION
    report.text("## Retention\n\nThe windy cases before and after part B, which has no wind.")
    report.table(["", "case", "last block of A", "first block of C", "p"], rows)
