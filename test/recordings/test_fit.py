import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded import LOADED, RIG, samples, swing_up, swings

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.recordings import report
from mosaic_mr_ros.recordings.fit import fit
from mosaic_mr_ros.world.pendulum import Pendulum


def assert_matches(load, truth, share=0.03):
    found = {name: estimate.value for name, estimate in load.estimates.items()}
    assert load.problem is None
    assert found["inertia"] == pytest.approx(truth.inertia, rel=share)
    assert found["gravity"] == pytest.approx(truth.gravity, rel=share)
    assert found["damping"] == pytest.approx(truth.damping, abs=share * truth.gravity / 8)
    assert found["coulomb"] == pytest.approx(truth.coulomb, abs=share * truth.gravity / 3)


@pytest.mark.parametrize(("rate", "delay"), [(20, 0.0), (20, 0.05), (200, 0.02), (1000, 0.0)])
def test_recovers_plant_and_sensors(rate, delay):
    result = fit([samples(swings(rate=rate, delay=delay))])
    (load,) = result.found.loads
    assert_matches(load, RIG)
    assert result.delay == pytest.approx(delay, abs=0.003)
    assert result.encoder_step == pytest.approx(0.003)
    assert result.validation.velocity_noise == pytest.approx(0.1, rel=0.2)
    errors = result.validation.errors
    assert errors["fitted model"] < errors["plain least squares"] < errors["constant velocity"]


def test_clean_signals_show_no_faults():
    result = fit([samples(swings(noisy=False))])
    assert (result.encoder_step, result.delay, len(result.found.loads)) == (0, 0, 1)
    assert result.validation.velocity_noise < 0.005


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.floats(0.05, 4), st.floats(8, 40), st.floats(-20, 20), st.integers(0, 99))
def test_any_pendulum_with_any_zero(inertia, stiffness, zero, seed):
    truth = Pendulum(inertia, inertia * stiffness, 0.2 * inertia, 0.3 * inertia)
    table = swings((truth,), rate=100, limit=0.7 * truth.gravity, seed=seed).copy()
    table[1] = (table[1] + zero + math.pi) % math.tau - math.pi
    result = fit([samples(table)])
    (load,) = result.found.loads
    assert_matches(load, truth)
    assert math.cos(result.found.upright[0] - zero - math.pi) > math.cos(0.02)


@pytest.mark.parametrize("other", [LOADED, RIG._replace(gravity=4.4)])
def test_a_load_that_comes_and_goes_gives_two_modules(other):
    result = fit([samples(swings((RIG, other, RIG, other), seconds=10.0, delay=0.02))])
    first, second = result.found.loads
    assert_matches(first, RIG)
    assert_matches(second, other)
    assert np.mean(result.found.labels == (result.windows.end - 0.15) // 10 % 2) > 0.9


def test_an_hour_in_which_two_loads_hide_the_delay():
    result = fit([samples(swings((RIG, LOADED) * 3, seconds=600.0, rate=50, delay=0.02))])
    assert result.delay == pytest.approx(0.02, abs=0.002)
    for load, truth in zip(result.found.loads, (RIG, LOADED), strict=True):
        assert_matches(load, truth)


def test_three_loads_in_three_files():
    truths = (RIG, LOADED, RIG._replace(inertia=0.4, gravity=7.5))
    result = fit([samples(swings((truth,), seed=k)) for k, truth in enumerate(truths)])
    for load, truth in zip(result.found.loads, truths, strict=True):
        assert_matches(load, truth)


def test_faults_of_logging_do_not_bias_it():
    table = swings().copy()
    table[1, 500] += 2.0  # a glitch
    table[0, 2000:] -= 7.0  # a clock that jumps back
    table[3, 2500:2560] += 3.0  # as a push looks
    table[2, 3000:3003] = math.nan
    table[3, 3100] = 1e300
    table = np.delete(table, slice(1000, 1200), axis=1)
    (load,) = fit([samples(table)]).found.loads
    assert_matches(load, RIG)


def test_velocity_is_optional():
    table = swings().copy()
    table[2] = math.nan
    assert_matches(fit([samples(table)]).found.loads[0], RIG)


def test_a_free_swing_gives_only_the_ratio():
    result = fit([samples(swings(limit=0.0, seconds=6.0))])
    assert not result.determined
    assert result.found.loads[0].stiffness.value == pytest.approx(3.7 / 0.19, rel=0.03)
    assert "cannot determine" in report.text(result)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t * [[1], [1], [1], [-1]], "wrong sign"),
        (lambda t: t * [[1], [0], [0], [1]], ""),
        (lambda t: t * [[1], [0], [0], [0]], ""),
        (lambda t: [*t[:3], np.ones(t.shape[1])], ""),
        (lambda t: [*t[:3], t[3][::-1]], ""),
        (lambda t: t * [[1], [2], [2], [1]], ""),
    ],
)
def test_says_so_when_parameters_cannot_be_known(change, cause):
    result = fit([samples(change(swings()))])
    assert not result.determined
    assert cause in result.found.loads[0].problem
    assert "kg m²" not in report.text(result)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t * [[1000], [1], [1], [1]], r"time \[ms\]"),
        (lambda t: t * [[1], [57.3], [1], [1]], "velocity is"),
        (lambda t: t * [[1], [1], [-1], [1]], "velocity is -"),
        (lambda t: t * [[0], [1], [1], [1]], "repeat the time"),
        (lambda t: t * [[1], [1], [1], [math.nan]], "usable torque"),
        (lambda t: t[:, :150], "too short"),
    ],
)
def test_refuses_with_the_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        fit([samples(change(swings()))])


@pytest.mark.parametrize(
    "traits",
    [
        {"rate": 67, "seconds": 5, "jitter": 0.3, "pushes": [(1, 0.1, 2)]},
        {"rate": 500, "seconds": 6},
        {"rate": 50, "seconds": 20, "pushes": [(7, 0.3, 2.5), (13, 0.3, -2.5)]},
        {"rate": 200, "seconds": 20, "shake": 1},
        {"rate": 300, "shake": 3, "limit": 2.5},
    ],
    ids=["uneven steps", "short", "pushes", "chatter", "vibration and spikes"],
)
def test_swing_ups_as_real_drives_log_them(traits):
    result = fit([samples(swing_up(**traits))])
    errors = result.validation.errors
    assert errors["fitted model"] <= 0.9 * errors["plain least squares"]
    (load,) = result.found.loads
    assert_matches(load, RIG, share=0.05)
    assert result.found.upright[0] == math.pi


@pytest.mark.parametrize(("count", "seconds", "size"), [(3, 1, 0.8), (3, 0.5, 1.2), (6, 0.3, 2.0)])
def test_pushes_that_topple_a_balanced_rod_are_no_load(count, seconds, size):
    pushes = [(8 + 6 * k, seconds, size * (-1) ** k) for k in range(count)]
    table = swing_up(seconds=20 + 6 * count, rate=100, limit=0.9, pushes=pushes)
    (load,) = fit([samples(table)]).found.loads
    assert_matches(load, RIG)


def test_pushes_that_outweigh_the_recorded_torque_give_no_wrong_load():
    pushes = [(8 + 6 * k, 1, (-1) ** k) for k in range(10)]
    result = fit([samples(swing_up(seconds=80, rate=100, limit=0.9, pushes=pushes))])
    assert len(result.found.loads) == 1
    assert not result.determined


def test_a_load_that_is_changed_at_rest_is_found():
    table = np.hstack([swings(), np.zeros((4, 4000)), swings((LOADED,))])
    table[0] = np.arange(table.shape[1]) / 200
    for load, truth in zip(fit([samples(table)]).found.loads, (RIG, LOADED), strict=True):
        assert_matches(load, truth)
