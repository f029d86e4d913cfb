"""The `default` method on random plants, rewards and changes, and on two outside tasks."""

import numpy as np

from mosaic_mr_ros.core import extras
from mosaic_mr_ros.studies import ablation, outside
from mosaic_mr_ros.studies.report import Report
from mosaic_mr_ros.studies.runner import Result, Study
from mosaic_mr_ros.studies.scenarios import FLAWS, SHAPES, TARGETS, judge

METHODS = ("default",)

_SHORT = ("bump", "drifting-load")
_WORST = {"endless": 6.0, "swinging-goal": 45.0}  # degrees; beyond the second, the rod has fallen
_TD_MPC2 = 842.0  # its return on pendulum-swingup after 500 episodes (Hansen et al., 2024)


def run(study: Study) -> None:
    report = Report(study, "Outside the benchmark")
    results = {
        (case, noisy): study.each_seed(judge, case, noisy)
        for case in (_SHORT if study.short else TARGETS)
        for noisy in (False, True)
    }
    for (case, noisy), result in results.items():
        _add_case(report, case, noisy, result)
    report.text(
        "Errors are degrees from the best resting angle, once settled. `noisy` adds encoder steps "
        "of 0.003 rad, velocity noise of 0.1 rad/s and 50 ms of delay, and doubles the target."
    )
    if not study.short:
        _add_ablation(report, study)
        _add_outside_tasks(report, study)
    _draw(report, results)
    report.write()


def _add_case(report: Report, case: str, noisy: bool, result: Result) -> None:
    name, target, factor = case + "-noisy" * noisy, TARGETS[case], 1 + noisy
    report.add("default", name, "error", result["error"], at_most=target and factor * target)
    if case in _WORST:
        limit = _WORST[case] * (factor if target else 1)
        report.add("default", name, "worst_error", result["worst"], at_most=limit)
    if case == "sparse":
        report.add("default", name, "time_rewarded", result["reward"])
    for index, (bank, cases) in enumerate((("reward", SHAPES), ("forward", FLAWS))):
        counts, judged = result["modules"][:, index], case in cases and not noisy
        report.add(
            "default", name, f"{bank}_modules", counts, at_most=1 if judged else None, shown=judged
        )


def _add_ablation(report: Report, study: Study) -> None:
    for method, selecting in (("default", True), ("usage-only", False)):
        for plans, regrets in study.each_seed(ablation.regrets, selecting).items():
            report.add(method, f"plans-{plans}", "regret", regrets)
    report.text(
        "`usage-only` selects RL modules without their TD errors. `confused` swaps the plans of "
        "the two goals in a frozen agent, and `replanned` is after one more trial in each context."
    )


def _add_outside_tasks(report: Report, study: Study) -> None:
    if not extras.missing("gym"):
        result = study.each_seed(outside.gymnasium_pendulum)
        shortfall = 100 * (result["return"] / result["optimum"] - 1)
        report.add("default", "Pendulum-v1", "return", result["return"])
        report.add("optimum", "Pendulum-v1", "return", result["optimum"])
        report.add("default", "Pendulum-v1", "percent_below_optimum", shortfall, at_most=3)
        report.add("default", "Pendulum-v1", "modules", result["modules"].sum(axis=1), at_most=4)
    if not extras.missing("suite"):
        result = study.each_seed(outside.suite_pendulum)
        report.add("default", "pendulum-swingup", "return", result["return"])
        report.text(f"On pendulum-swingup, TD-MPC2 has a mean of {_TD_MPC2:g} after 500 episodes.")
    for extra, task in (("gym", "Pendulum-v1"), ("suite", "pendulum-swingup")):
        if modules := extras.missing(extra):
            report.text(f"{task} was not run, because {modules[0]} is not installed.")


def _draw(report: Report, results: dict[tuple[str, bool], Result]) -> None:
    cases = list(dict.fromkeys(case for case, _ in results))
    caption = "The settled error of each seed, and the targets as bars."
    with report.figure("robustness", caption, size=(7, 1.2 + 0.3 * len(cases))) as axes:
        for noisy, label in ((False, "exact signals"), (True, "noise and delay")):
            errors = np.array([results[case, noisy]["error"] for case in cases])
            rows = np.arange(len(cases)) + 0.3 * noisy - 0.15
            places = rows.repeat(errors.shape[1])
            [dots] = axes.plot(errors.ravel().clip(0.01), places, ".", label=label)
            targets = [(1 + noisy) * (TARGETS[case] or np.nan) for case in cases]
            axes.plot(targets, rows, "|", color=dots.get_color(), markersize=8)
        axes.set_yticks(range(len(cases)), cases)
        axes.set(xscale="log", xlabel="distance from the best resting angle (°)")
        axes.invert_yaxis()
        axes.figure.legend(loc="outside upper right", ncols=2)
