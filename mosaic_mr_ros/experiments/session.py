"""What offline and live runs have in common."""

from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.experiments.plan import Plan, Step
from mosaic_mr_ros.experiments.record import Record
from mosaic_mr_ros.experiments.tables import Row, tick_rows

AGENT = "agent.npz"  # in a simulated run's folder

type Trials = Generator[tuple[Step, Iterator[Row]]]


class Stopped(Exception):
    """The run cannot go on, for a reason that is no fault of the protocol."""


def tick_count(step: Step, period: float) -> int:
    return max(1, round(step.trial.duration / period))


def first_agent(plan: Plan) -> Agent:
    """A simulation starts from its `checkpoint`, if it has one, and never writes to that."""
    settings = plan.controller
    values = settings.for_agent()
    saved = Path(settings.checkpoint).expanduser()
    agent = Agent.load(saved, **values) if saved.is_file() else Agent(**values)
    agent.origin, agent.joint = "simulation", None if settings.joints else settings.joint
    return agent


def record_trials(trials: Trials, record: Record, plan: Plan) -> None:
    """A thread writes each trial, so that a slow disk does not hold the next one up."""

    def write(step: Step, rows: list[Row]) -> None:
        say(_progress(record.add(step, rows), len(plan.steps)))

    with ThreadPoolExecutor(max_workers=1) as worker, closing(trials):
        writing: Future[None] = worker.submit(lambda: None)
        for step, coming in trials:
            rows: list[Row] = []
            try:
                for row in tick_rows(step, coming, plan):
                    rows.append(row)
                    if writing.done():
                        writing.result()  # raises what it raised
                writing.result()
                if not rows:
                    raise Stopped(f"trial {step.trial.number} had no joint state")
            except BaseException:
                trials.close()  # which ends the torque, before anything is written
                with suppress(OSError):
                    record.set_aside(step, rows)
                raise
            writing = worker.submit(write, step, rows)
    writing.result()


def say(text: str) -> None:
    """Users' text cannot steer the terminal, and a terminal that has gone ends no run."""
    with suppress(OSError):
        print("".join(c if c.isprintable() or c == "\n" else "?" for c in text), flush=True)


def _progress(row: Row, total: int) -> str:
    parts = [row["block_name"], row["name"] or ("catch" if row["catch"] else "")]
    if row["error"] is not None:
        parts.append(f"error {row['error']:.3f} {row['error_unit']}")
    elif row["reward"] is not None:
        parts.append(f"reward {row['reward']:.3f}")
    if row["trip"]:
        parts.append(f"driven for {row['driven']:.0%} of it ({row['trip']})")
    return f"Trial {row['trial']} of {total}: {', '.join(filter(None, parts))}"
