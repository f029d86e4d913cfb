"""A protocol as people type it gives the right trials, or an error with its line."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.experiments.plan import Plan
from mosaic_mr_ros.experiments.protocol import Protocol
from mosaic_mr_ros.experiments.simulation import simulated_plan
from mosaic_mr_ros.graph.names import CONTROLLER, TASK

BLOCK = "blocks:\n  - trials: 2\n"
TYPED = """\
goal: [0.5, -0.5]
rest: 1e-3
blocks:
  - &first
    name: no
    trials: 010
    learning: no
    pause: 7
  - <<: *first
    name: 1.10
    load: {wind: 1e-1}
    partner: yes
    trials:
      - {name: 010, goal: 0.2, learning: on}
      - catch: true
"""


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protocol")

    def read(text, encoding="utf-8", nodes=None):
        (folder / "p.yaml").write_bytes(text.encode(encoding))
        protocol = Protocol(folder / "p.yaml")
        return Plan(protocol, nodes) if nodes else simulated_plan(protocol, folder)

    return read


def test_values_mean_what_they_seem_to(plan):
    *firsts, loaded, catch = plan(TYPED).steps
    assert [step.goal.label for step in firsts] == [0.5, -0.5] * 5
    assert [step.trial.rest for step in firsts] == [0.001] * 9 + [7]
    assert {(step.trial.block_name, step.trial.learning) for step in firsts} == {("no", False)}
    assert (loaded.trial.block_name, loaded.trial.name) == ("1.10", "010")
    assert (loaded.trial.learning, catch.trial.learning) == (True, False)
    assert (loaded.load.plugins, catch.load.plugins) == ({"wind": {"force": [0.1]}}, {})
    assert loaded.partner.plugins == {"partner": {"goal": [0.2]}}
    assert catch.goal.label == 0.5


def test_how_a_file_is_saved_changes_nothing(plan):
    digest = plan(TYPED).digest()
    assert plan("# é\n" + TYPED.replace("\n", " \r\n"), "utf-8-sig").digest() == digest
    assert plan(TYPED, "utf-16").digest() == digest
    assert plan(TYPED.replace("  ", "\u00a0 ")).digest() == digest
    assert plan(TYPED.replace("1e-1", "2e-1")).digest() != digest


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "expected `key: value`"),
        (BLOCK + "    learn: no", 3, "did you mean learning. valid: goal, load"),
        (BLOCK + "    trials: 3", 3, "repeats the key trials"),
        ("blocks:\n\t- trials: 2", 2, r"\\t"),
        (BLOCK + '    name: "\\q"', 3, "escape"),
        (BLOCK + "    duration: 1:30", 3, "valid number"),
        (BLOCK + "    duration: 601", 3, "600"),
        (BLOCK + "    goal: 60", 3, "not degrees"),
        (BLOCK + "    goal: 0,5", 3, "as a number, got '0,5'$"),
        (BLOCK + "    goal: 1\n  - trials: 1", 4, "every trial one"),
        (BLOCK + "    repeat: 100000", 2, "limit is 100000 trials"),
        (BLOCK + "    load: a brick", 3, "cannot apply"),
        (BLOCK + "    load: {curl_field: 13}", 3, "several joints"),
        (BLOCK + "    load: {wind: [0, 5]}", 3, "list the trials"),
        (BLOCK + "    load:\n      wind:\n        every: 1\n        swing: -1", 6, "swing"),
        ("simulation:\n  noise: 0\n  inertia: -1\n" + BLOCK, 3, "inertia"),
        ("simulation: {travel: [-0.5, 4.5]}\ngoal: -1\n" + BLOCK, 2, "outside the travel"),
        ("simulation: {learning: false}\n" + BLOCK, 1, "controller is frozen"),
        (BLOCK + "simulation: sim.yaml", 3, "wind changes by the clock"),
        ("mechanism: arm\n" + BLOCK + "    goal: {tip: [10, 45, 0]}", 4, "cannot get there"),
        ("mechanism: arm\n" + BLOCK + "    goal: {wrist: 1}", 4, "valid: shoulder, elbow, tip"),
        ("mechanism: arm\npartner: true\n" + BLOCK, 2, "give this partner a `joint`"),
    ],
)
def test_an_error_names_its_line(plan, text, line, cause):
    with pytest.raises(InputError, match=cause) as error:
        plan(text)
    assert re.search(rf"\bline {line}\b", str(error.value))


def test_a_rig_takes_labels(plan):
    nodes = {CONTROLLER: {"torque_limit": 1}, TASK: {}}
    [step, _] = plan("load: a brick\npartner: Ann\n" + BLOCK, nodes=nodes).steps
    assert (step.load, step.partner) == (("a brick", {}), ("Ann", {}))
    with pytest.raises(InputError, match="line 1: a goal needs mosaic_task"):
        plan("goal: 1\n" + BLOCK, nodes={CONTROLLER: nodes[CONTROLLER]})


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 2**62), st.integers(1, 5))
def test_a_seed_shuffles_each_round(tmp_path_factory, seed, usual):
    path = tmp_path_factory.getbasetemp() / "shuffled.yaml"

    def order(seed):
        rounds = f"{{repeat: 30, shuffle: true, trials: [{{repeat: {usual}}}, {{catch: true}}]}}"
        goals = "{shuffle: true, trials: 30}"
        path.write_text(f"seed: {seed}\ngoal: [a, b]\nblocks: [{rounds}, {goals}]")
        trials = Protocol(path).trials
        return [trial.catch for trial in trials[:-30]], [trial.goal.value for trial in trials[-30:]]

    catches, goals = order(seed)
    assert all(sum(catches[i : i + usual + 1]) == 1 for i in range(0, len(catches), usual + 1))
    assert sorted(goals) == ["a"] * 15 + ["b"] * 15
    assert order(seed) == (catches, goals)
    assert order(seed + 1)[0] != catches
    assert order(seed + 1)[1] != goals


def test_the_examples_pass_their_check(plan, tmp_path):
    aba, curl = (simulated_plan(Protocol(name), tmp_path) for name in ("aba.yaml", "curl_field"))
    assert all(step.partner.plugins for step in aba.steps if step.trial.block_name != "alone")
    assert sum(step.trial.catch and not step.load.plugins for step in curl.steps) == 3
    page = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text()
    assert len(plan(re.search("```yaml\n(.*?)```", page, re.S)[1]).steps) == 28
