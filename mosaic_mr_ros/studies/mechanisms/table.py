"""The rows of the study, with their targets. `ROWS[name](seed)` runs one."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from mosaic_mr_ros.core import extras
from mosaic_mr_ros.studies.mechanisms import arms, figures, suite, swing_ups
from mosaic_mr_ros.studies.mechanisms.figures import Axis
from mosaic_mr_ros.studies.report import Report
from mosaic_mr_ros.studies.runner import Result, Study
from mosaic_mr_ros.world.chain_task import Task, preset_task

METHODS = ("default",)

_SHORT = ("mc-pilco", "rotary")
_UP_WITHIN, _RECOGNISED_WITHIN = 6.0, 0.5  # s
_REACHED = 0.03  # m: the torque cost alone keeps a loaded arm about 1 cm short
_FIRST_VARIANT = 1000  # the seed of the first random plant, apart from those of the tests

type Job = Callable[[int], dict[str, Any]]


class Row(NamedTuple):
    """`at_most` and `at_least` judge the worst seed, and `mean_at_least` the mean of the seeds."""

    job: Job
    axis: Axis
    at_most: Mapping[str, float] = {}
    at_least: Mapping[str, float] = {}
    mean_at_least: Mapping[str, float] = {}
    published: str = ""

    def __call__(self, seed: int) -> dict[str, Any]:
        return self.job(seed)


def _on_variant(job: Callable[..., dict[str, Any]], task: Task, *arguments: Any) -> Job:
    return lambda seed: job(task.variant(_FIRST_VARIANT + seed), *arguments, seed)


def _swing_up_rows() -> dict[str, Row]:
    trials = Axis("success", "trial", 1, swing_ups.PILCO_TRIALS)
    published = "MC-PILCO needs 4 to 5 trials"
    rows = {"mc-pilco": Row(swing_ups.mc_pilco, trials, {}, {}, {"success": 0.9}, published)}
    time, sensors = Axis("tip height", "time (s)", 0, swing_ups.DURATION), swing_ups.SENSORS
    for name in ("rotary", "pendubot", "acrobot"):
        job = partial(swing_ups.swing_up, preset_task(name), sensors[name])
        safe = {"past_travel": 0} if name == "rotary" else {}
        rows[name] = Row(job, time, {"up_time": _UP_WITHIN, **safe})
    late = partial(swing_ups.swing_up, preset_task("rotary"), swing_ups.LATE_QUBE)
    rows["rotary-delayed"] = Row(late, time)
    for name in sensors:
        varied = _on_variant(swing_ups.swing_up, preset_task(name), sensors[name])
        rows[f"random-{name}"] = Row(varied, time)
    return rows


def _benchmark_rows() -> dict[str, Row]:
    rows, trials = {}, Axis("score", "trial", 1, swing_ups.REALAI_TRIALS)
    for name, best in (("pendubot", 0.682), ("acrobot", 0.655)):
        job, published = partial(swing_ups.realai, name), f"the leaderboard's best is {best}"
        rows[f"realai-{name}"] = Row(job, trials, {}, {}, {"score": 0.7}, published)
    for name, target, best in (("cartpole", 870, 876), ("acrobot", 500, 361)):
        episodes = Axis("return", "episode", 1, suite.DOMAINS[name].episodes)
        job, published = partial(suite.swingup, name), f"TD-MPC2 has {best} after 500 episodes"
        rows[f"suite-{name}"] = Row(job, episodes, {}, {}, {"return": target}, published)
    return rows


def _arm_rows() -> dict[str, Row]:
    reaches = Axis("mean distance (m)", "reach", 1, arms.REACHES)
    known = dict.fromkeys(("recognition", "goal_recognition"), _RECOGNISED_WITHIN)
    two, three = preset_task("arm"), preset_task("three_link_arm")
    curl = {"error_ratio": 2, "forward_modules": 2, **known}
    return {
        "curl": Row(partial(arms.curl_fields, two), reaches, curl),
        "payload": Row(partial(arms.payloads, three), reaches, {"final_error": _REACHED, **known}),
        "random-curl": Row(_on_variant(arms.curl_fields, two), reaches),
        "random-payload": Row(_on_variant(arms.payloads, three), reaches),
    }


def _returning_rows() -> dict[str, Row]:
    rows, time = {}, Axis("tip height", "time (s)", 0, swing_ups.STAYS * swing_ups.STAY)
    for name in swing_ups.SENSORS:
        for change in ("push", "payload", *["goal"] * (len(preset_task(name).goals) > 1)):
            # A payload exerts no torque on a pole that stands still, so it cannot be told in time.
            known = {} if change == "payload" else {"recognition": _RECOGNISED_WITHIN}
            job = partial(swing_ups.returning, name, change)
            rows[f"{name}-{change}"] = Row(job, time, known, {"lowest_height": swing_ups.UP})
    return rows


ROWS = {**_swing_up_rows(), **_benchmark_rows(), **_arm_rows(), **_returning_rows()}
_SHARED = ("past_travel", "past_max_speed", "reward_modules", "forward_modules", "control_modules")


def play(name: str, seed: int) -> dict[str, Any]:
    return ROWS[name](seed)


def run(study: Study) -> None:
    report, absent = Report(study, "Several joints"), extras.missing("suite")
    names = _SHORT if study.short else [n for n in ROWS if not (absent and n.startswith("suite"))]
    results = {name: study.each_seed(play, name) for name in names}
    for name, result in results.items():
        _add_row(report, name, result)
    report.text("The worst seed's excursions (m or rad, and a share) and module counts:")
    worst = [[name, *(f"{r[key].max():.3g}" for key in _SHARED)] for name, r in results.items()]
    report.table(("case", *_SHARED), worst)
    published = [f"`{name}`: {ROWS[name].published}" for name in names if ROWS[name].published]
    report.text(f"Published figures. {'; '.join(published)}.")
    if absent and not study.short:
        report.text(f"The `suite` rows were not run, because {absent[0]} is not installed.")
    figures.draw_curves(report, results, {name: ROWS[name].axis for name in names})
    figures.draw_filmstrips(report, results)
    report.write()


def _add_row(report: Report, name: str, result: Result) -> None:
    row = ROWS[name]
    for metric, values in result.items():
        if values.ndim > 1:  # a curve or a film
            continue
        most, least = row.at_most.get(metric), row.at_least.get(metric)
        shown = metric not in _SHARED or most is not None
        report.add("default", name, metric, values, at_most=most, at_least=least, shown=shown)
        if metric in row.mean_at_least:
            target = row.mean_at_least[metric]
            report.add("default", name, f"mean_{metric}", [values.mean()], at_least=target)
