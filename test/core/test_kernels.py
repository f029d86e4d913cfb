"""The shared kernels against their textbook forms."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core import jit
from mosaic_mr_ros.core.banks.bank import MODEL
from mosaic_mr_ros.core.banks.responsibility import update_responsibilities
from mosaic_mr_ros.core.banks.selection import count_usage, make_control_bank, set_usage_prior
from mosaic_mr_ros.core.control.exploration import EXPLORER, normal
from mosaic_mr_ros.core.control.lattice import centre, make_lattice, position, value
from mosaic_mr_ros.core.models.regression import FEATURES, absorb, separation, set_prior
from mosaic_mr_ros.core.state import Banks, record

QUICK = settings(max_examples=50, derandomize=True, deadline=None)


def fitted(random):
    features, targets = random.normal(size=(30, FEATURES)), random.normal(size=30)
    model = record(MODEL)
    set_prior(model, np.full(FEATURES, 2.0), 1.0)
    for row, target in zip(features, targets, strict=True):
        absorb(model, row, target, 0.5)
    return model, features, targets


@QUICK
@given(st.integers(0, 2**32))
def test_recursive_least_squares_is_the_batch_posterior(seed):
    model, features, targets = fitted(np.random.default_rng(seed))
    covariance = np.linalg.inv(features.T @ features / 0.5 + np.eye(FEATURES) / 4)
    assert model.covariance == pytest.approx(covariance, abs=1e-9)
    assert model.weights == pytest.approx(covariance @ features.T @ targets / 0.5, abs=1e-9)


def test_separation_is_the_mahalanobis_distance():
    random = np.random.default_rng(0)
    one, other = fitted(random)[0], fitted(random)[0]
    gap, spread = one.weights - other.weights, one.covariance + other.covariance
    expected = gap @ np.linalg.solve(spread + 0.01 * np.eye(FEATURES), gap)
    assert separation(one, other, np.full(FEATURES, 0.1)) == pytest.approx(expected)


@QUICK
@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(0.01, 1)), min_size=1, max_size=6))
def test_responsibilities_follow_bayes_rule(modules):
    log_likelihoods, priors = np.transpose(modules)
    bank = np.zeros(len(modules) + 1, MODEL)
    bank["active"][:-1], bank["log_likelihood"][:-1] = True, log_likelihoods
    bank["log_prior"][:-1] = np.log(priors)
    for _ in range(2):
        update_responsibilities(bank, 0.5, 100.0)
    posterior = priors * np.exp(1.5 * log_likelihoods)
    assert bank["responsibility"] == pytest.approx([*posterior / posterior.sum(), 0])


def test_the_usage_prior_is_each_module_s_share_of_the_pair():
    reward, forward, bank = (
        np.zeros(2, MODEL),
        np.zeros(2, MODEL),
        make_control_bank(Banks(2, 2, 3)),
    )
    control, usage, _ = bank
    reward["responsibility"], forward["responsibility"] = (1, 0), (0, 1)
    control["active"], control["responsibility"] = True, (0.75, 0.25, 0)
    count_usage(bank, reward, forward, 4.0)
    assert usage[0, 1].tolist() == [3, 1, 0] and usage.sum() == 4
    set_usage_prior(bank, reward, forward)
    assert np.exp(control["log_prior"]) == pytest.approx([0.751, 0.251, 0.001])


@QUICK
@given(st.floats(-1e4, 1e4), st.floats(-100, 100), st.sampled_from([None, (-1.0, 4.0)]))
def test_the_ngnet_is_an_averager(angle, velocity, travel):
    lattice = make_lattice(12, 9, 10.0, 0.52, 0.75, travel)
    bases = np.eye(12 * 9).reshape(-1, 12, 9)
    activations = [value(lattice, bases, h, angle, velocity) for h in range(len(bases))]
    assert min(activations) > -1e-12
    assert sum(activations) == pytest.approx(1)


def test_position_inverts_centre():
    lattice = make_lattice(12, 9, 10.0, 0.52, 0.75)
    for row, column in ((1, 1), (5, 4), (11, 6)):
        assert position(lattice, *centre(lattice, row, column)) == pytest.approx((row, column))


def test_normal_numbers_are_standard():
    random = record(EXPLORER, random=7)
    draws = np.array([normal(random) for _ in range(20_000)])
    assert (draws.mean(), draws.std()) == pytest.approx((0, 1), abs=3 / math.sqrt(len(draws)))


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("from mosaic_mr_ros.part.callee import f", "callee.py"),
        ("from mosaic_mr_ros.part import callee", "callee.py"),
        ("from mosaic_mr_ros.part import callee as other", "callee.py"),
        ("from mosaic_mr_ros.part import (\n    a,\n    callee,\n)", "callee.py"),
        ("import mosaic_mr_ros.part.callee", "callee.py"),
        ("if True:\n    from mosaic_mr_ros.part.callee import f", "callee.py"),
        ("from mosaic_mr_ros.part import f", "__init__.py"),
        ("from mosaic_mr_ros import part", "__init__.py"),
    ],
)
def test_the_kernel_cache_notices_a_change_behind_any_import(tmp_path, monkeypatch, line, file):
    monkeypatch.setattr(jit, "_PACKAGE", tmp_path)
    (tmp_path / "part").mkdir()
    (tmp_path / "top.py").write_text("from mosaic_mr_ros import caller\n")
    (tmp_path / "caller.py").write_text(f"{line}\nfrom mosaic_mr_ros import top\n")
    digests = set()
    for body in ("A = 1", "A = 2"):
        (tmp_path / "part" / file).write_text(body)
        jit._read.cache_clear()
        jit.source_digest.cache_clear()
        digests.add(jit.source_digest(tmp_path / "top.py"))
    assert len(digests) == 2


def test_a_second_start_compiles_nothing(trained):
    script = (
        "from numba.core.event import install_recorder\n"
        "from mosaic_mr_ros import Agent\n"
        "with install_recorder('numba:compile') as compiled:\n"
        "    Agent(torque_limit=2, max_reward_modules=3, travel=(-1, 4)).warm_up()\n"
        "assert not compiled.buffer, compiled.buffer"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
