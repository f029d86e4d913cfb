"""The task's rewards for several joints."""

import math

import numpy as np
import pytest

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.signals.goals import ChainTaskSettings, Goals
from mosaic_mr_ros.world.chain_task import preset_task
from mosaic_mr_ros.world.description import describe
from mosaic_mr_ros.world.presets import PRESETS

RIG = {
    "joints": ["cart", "pole"],
    "mechanism": {
        "cart": {"kind": "prismatic", "torque_limit": 5, "max_speed": 2, "travel": [-1, 1]}
    },
}


def goals(**values):
    settings = ChainTaskSettings.parse(values)
    return Goals(settings, settings.usual_task() if settings.model else None)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_pays_as_in_the_studies_for_each_goal_in_turn(name):
    task, ours = preset_task(name), goals(model=name, every=2)
    for turn, pose in enumerate(np.random.default_rng(0).normal(size=(5, len(task.plant.links)))):
        expected = task.reward(pose, turn % len(task.goals))
        assert ours.reward(pose.tolist(), 2 * turn + 1) == pytest.approx(expected)


def test_without_a_model_only_the_joints_with_goals_count():
    both = goals(**RIG, goals={"cart": [0.2, -0.2], "pole": 3}, weights={"cart": 2})
    assert both.reward([0.5, 2.0], 0) == pytest.approx(math.cos(1) - 2 * 0.3**2)
    assert both.reward([0.5, 2.0], 10) == pytest.approx(math.cos(1) - 2 * 0.7**2)
    pole = goals(**RIG, goals={"pole": 3})
    assert pole.reward([0.9, 3 - math.tau], 0) == pytest.approx(1)
    assert pole.truth(0) == {"goals": pytest.approx((math.nan, 3), nan_ok=True)}


@pytest.mark.parametrize("hanging", [0, math.pi, -2])
def test_on_a_rig_the_pole_is_to_stand_and_the_cart_to_stay_in_the_middle(hanging):
    cart = RIG["mechanism"]["cart"] | {"travel": [0, 2]}
    rig = goals(
        joints=RIG["joints"], mechanism={"cart": cart, "pole": {"hanging_position": hanging}}
    )
    assert rig.reward([1, hanging - math.pi], 0) == pytest.approx(1)
    assert rig.reward([0, hanging], 0) == pytest.approx(-1.1)


@pytest.mark.parametrize(("name", "reward"), [("pendubot", "height"), ("arm", "reach")])
def test_a_rigs_urdf_says_where_the_tip_is(tmp_path, name, reward):
    task = preset_task(name)
    (urdf := tmp_path / "rig.urdf").write_text(describe(task.plant))
    said = {"goals": dict(zip(task.plant.names, task.goals[0], strict=True))}
    if name == "pendubot":
        said = {"mechanism": {joint: {"hanging_position": 0} for joint in task.plant.names}}
    ours = goals(urdf=str(urdf), reward=reward, **said)
    for pose in np.random.default_rng(0).normal(size=(5, 2)):
        assert ours.reward(pose.tolist(), 0) == pytest.approx(task.reward(pose))
    urdf.write_text(urdf.read_text().replace('"tip"', '"end"').replace("visual>", "collision>"))
    with pytest.raises(InputError, match="fix a link named `tip`"):
        goals(urdf=str(urdf), reward=reward, **said)


def test_the_tip_is_paid_for_its_distance_from_each_place_in_turn():
    arm = goals(model="arm", tip_goal=[0.33, 0.34, 0, 0.33, 0.14, 0], every=1)
    bent = [0, math.pi / 2]
    assert [arm.reward(bent, time) for time in (0, 1, 2)] == pytest.approx([0, -0.04, 0])
    assert arm.truth(1)["tip_goal"] == (0.33, 0.14, 0)


def test_height_also_keeps_a_cart_near_its_goal():
    assert goals(model="cart_pole", reward="height").reward([1, math.pi], 0) == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"model": "arm", "goals": {"wrist": 0}}, "goals.wrist is none of the joints: shoulder"),
        ({"model": "cart_pole", "goals": {"pole": 180}}, "goals.pole must be from -6.283"),
        ({"model": "cart_pole", "goals": {"cart": [0, 2]}}, "goals.cart must be from -1.8 to 1.8"),
        ({"model": "arm", "tip_goal": [0.3, 0.3]}, "x, y and z for each goal"),
        ({"model": "arm", "reward": "height"}, "above its start"),
        ({**RIG, "goals": {"pole": 0}, "reward": "reach"}, "needs `model`"),
        ({**RIG, "goals": {"pole": 0}, "weights": {"cart": 1}}, "no effect without goals.cart"),
        (RIG, "there is no goal"),
        ({"model": "cartpole"}, "'cartpole' is no file, and none of cart_pole, rotary"),
    ],
)
def test_a_mistake_is_named(values, cause):
    with pytest.raises(InputError, match=cause):
        goals(**values)
