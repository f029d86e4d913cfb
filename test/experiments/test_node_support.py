"""What the guard, the controller and the simulator do for an experiment."""

import math

import pytest

from mosaic_mr_ros.safety.gate import Gate
from mosaic_mr_ros.safety.keep_alive import BEAT, KeepAlive
from mosaic_mr_ros.safety.settings import GuardSettings
from mosaic_mr_ros.world.imposed import Imposed
from mosaic_mr_ros.world.world import World


def test_clear_timeout_ends_only_the_latch_of_a_deactivation():
    gate, now = Gate(GuardSettings(torque_limit=1, max_speed=2)), 0.0

    def run(ticks, commands=False, speed=0.0):
        nonlocal now
        for _ in range(ticks):
            now += 0.01
            gate.tracker.update(["pendulum"], ([math.pi], [speed], []), round(now * 1e9), now)
            if commands:
                gate.command([0.5], now)
            gate.update(now)

    def drive(**last):
        run(30)
        assert not gate.clear(now)
        run(30)
        run(5, commands=True)
        assert gate.torques == (0.5,)
        run(1, commands=True, **last)
        run(30)

    run(30)
    assert "not armed" in gate.clear_timeout(now)
    drive()
    assert gate.latched
    assert not gate.clear_timeout(now)
    assert not gate.latched
    drive()
    gate.stop("by hand, in a rest")
    assert "by hand" in gate.clear_timeout(now)
    drive(speed=2.5)
    assert "overspeed" in gate.clear_timeout(now)
    assert gate.latched


def test_a_keep_alive_lapses_once_after_two_seconds():
    watch = KeepAlive()
    assert not any(watch.beat() for _ in range(100))
    watch.hear()
    assert [beat * BEAT for beat in range(1, 100) if watch.beat()] == [pytest.approx(2)]


def test_imposed_plugins_replace_listed_ones_and_count_from_their_start():
    world = World(plugins=["wind"], wind={"force": 5})
    world.step(0.0, 3.0)
    trial = Imposed(plugins={"wind": None, "push": {"at": 0.2, "torque": 2}})
    world.configure(world.settings.model_copy(update={"imposed": trial.model_dump_json()}))
    world.step(0.0, 0.1)
    assert world.truth == {"wind": 0, "partner_torque": 0}
    world.step(0.0, 0.2)
    assert world.truth == {"wind": 0, "partner_torque": 2}
    world.configure(world.settings.model_copy(update={"imposed": ""}))
    world.step(0.0, 0.1)
    assert world.truth == {"wind": 5, "partner_torque": 0}
