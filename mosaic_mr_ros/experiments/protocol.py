"""A protocol's blocks and trials, in the order in which they are run."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.experiments.entry import Entry

EXAMPLES = Path(__file__).with_name("examples")
MAX_TRIALS, MAX_BLOCKS = 100_000, 1000
_LONGEST_TRIAL = 600.0  # s, since a trial's ticks are kept in memory until it ends

Name = Annotated[str, Field(max_length=200)]
Count = Annotated[int, Field(ge=1, le=MAX_TRIALS)]
Rest = Annotated[float, Field(ge=0, le=3600)]


class _Conditions(Schema):
    """A trial takes each from its block, and a block from the top of the file."""

    goal: Any = None
    load: Any = None
    partner: Any = None
    learning: bool = True
    duration: float = Field(10.0, ge=0.1, le=_LONGEST_TRIAL)
    rest: Rest = 1.0


class _Trial(_Conditions):
    name: Name = ""
    catch: bool = False
    repeat: Count = 1


class _Block(_Conditions):
    name: Name = ""
    trials: Any
    repeat: Count = 1
    shuffle: bool = False
    pause: Rest | None = None
    instruction: str = Field("", max_length=2000)


class _Top(_Conditions):
    name: Name = ""
    blocks: Any
    shuffle: bool = False
    seed: int = Field(0, ge=0, lt=2**63)
    mechanism: str = ""
    simulation: Any = None


class Trial(NamedTuple):
    number: int  # these three count from 1
    block: int
    in_block: int
    block_name: str
    name: str
    catch: bool
    goal: Entry | None
    load: Entry | None
    partner: Entry | None
    learning: bool
    duration: float
    rest: float
    instruction: str  # to the experimenter, before a block's first trial
    source: Entry


class Protocol:
    """A bare name that is no file of the current folder is looked for among the examples."""

    def __init__(self, path: str | Path) -> None:
        self.path = _find(str(path))
        self.root = root = Entry.read(self.path)
        self.content = self.path.read_bytes()
        top = root.parse(_Top)
        self.name, self.seed = top.name or self.path.stem, top.seed
        self.keys = root.members()
        blocks = _listed(self.keys["blocks"], "blocks must be a list: begin each with `- name:`")
        if len(blocks) > MAX_BLOCKS:
            raise blocks[MAX_BLOCKS].error(f"the limit is {MAX_BLOCKS} blocks")
        self.trials: list[Trial] = []
        self._turns: Counter[Entry] = Counter()
        order = self._random(0).permutation(len(blocks)) if top.shuffle else range(len(blocks))
        for number, index in enumerate(order, 1):
            self._add_block(number, int(index) + 1, blocks[index], top)
        aimless = [trial for trial in self.trials if trial.goal is None]
        if 0 < len(aimless) < len(self.trials):
            raise aimless[0].source.error("this has no goal: give every trial one, or none")

    def _add_block(self, number: int, written: int, entry: Entry, top: _Top) -> None:
        block = entry.parse(_Block, _inherited(top))
        kinds = list(_kinds(entry, block))
        count = block.repeat * sum(settings.repeat for _, settings, _ in kinds)
        if len(self.trials) + count > MAX_TRIALS:
            raise entry.error(f"the limit is {MAX_TRIALS} trials, and this block passes it")
        round_ = [kind for kind in kinds for _ in range(kind[1].repeat)]
        random, first, outer = self._random(written), len(self.trials), self.keys | entry.members()
        for _ in range(block.repeat):
            order = random.permutation(len(round_)) if block.shuffle else range(len(round_))
            goals = [self._next_goal((outer | round_[i][2]).get("goal")) for i in order]
            if block.shuffle and len(kinds) == 1:  # then the goals are all that can differ
                goals = [goals[i] for i in order]
            for i, goal in zip(order, goals, strict=True):
                source, settings, own = round_[i]
                keys = outer | own
                place = len(self.trials) - first + 1
                paused = place == count and block.pause is not None
                self.trials.append(
                    Trial(
                        number=first + place,
                        block=number,
                        in_block=place,
                        block_name=block.name or f"block {written}",
                        name=settings.name,
                        catch=settings.catch,
                        goal=goal,
                        load=(own if settings.catch else keys).get("load"),
                        partner=keys.get("partner"),
                        learning=settings.learning,
                        duration=settings.duration,
                        rest=block.pause or 0.0 if paused else settings.rest,
                        instruction=block.instruction if place == 1 else "",
                        source=source,
                    )
                )

    def _next_goal(self, goal: Entry | None) -> Entry | None:
        """The trials that share a list of goals take them in turn."""
        if goal is None or not isinstance(goal.value, list):
            return goal
        goals = _listed(goal, "the list of goals is empty")
        self._turns[goal] += 1
        return goals[(self._turns[goal] - 1) % len(goals)]

    def _random(self, stream: int) -> np.random.Generator:
        """One for each block, so that editing a block leaves the others' orders as they were."""
        return np.random.default_rng([self.seed, stream])


def _kinds(entry: Entry, block: _Block) -> Iterator[tuple[Entry, _Trial, dict[str, Entry]]]:
    """Each item of `trials`, with its settings and its own keys."""
    trials, inherited = entry.members()["trials"], _inherited(block)
    if isinstance(trials.value, str):
        try:
            yield entry, _Trial.parse({**inherited, "repeat": trials.value}), {}
        except InputError:
            raise trials.error(
                f"trials must be a list, or a count from 1 to {MAX_TRIALS}, "
                f"got {trials.value!r:.60}"
            ) from None
        return
    for item in _listed(trials, "trials must be a count, or a list with a `-` before each trial"):
        yield item, item.parse(_Trial, inherited), item.members()


def _inherited(outer: _Conditions) -> dict[str, Any]:
    return outer.model_dump(include={"learning", "duration", "rest"})


def _listed(entry: Entry, advice: str) -> list[Entry]:
    if not (isinstance(entry.value, list) and entry.value):
        raise entry.error(advice)
    return entry.value


def _find(name: str) -> Path:
    path = Path(name).expanduser()
    examples = sorted(EXAMPLES.glob("*.yaml"))
    if path.is_file():
        return path
    for example in examples:
        if name in (example.name, example.stem):
            return example
    raise InputError(
        f"{name} is no file, and none of the examples {', '.join(each.name for each in examples)}"
    )
