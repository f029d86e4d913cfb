"""The shared kernels against their textbook forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core import jit
from mosaic_mr_ros.core.ngnet import centre, make_lattice, position, value
from mosaic_mr_ros.core.randomness import normal
from mosaic_mr_ros.core.regression import absorb, separation, set_prior
from mosaic_mr_ros.core.responsibility import update_responsibilities
from mosaic_mr_ros.core.state import CONTROL, FEATURES, MODEL, RANDOM, record
from mosaic_mr_ros.core.usage import count_usage, set_usage_prior

QUICK = settings(max_examples=50, derandomize=True, deadline=None)


def fitted(random):
    features, targets = random.normal(size=(30, FEATURES)), random.normal(size=30)
    model = record(MODEL)
    set_prior(model, np.full(FEATURES, 2.0))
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
    reward, forward, control = np.zeros(2, MODEL), np.zeros(2, MODEL), np.zeros(3, CONTROL)
    reward["responsibility"], forward["responsibility"] = (1, 0), (0, 1)
    control["active"], control["responsibility"] = True, (0.75, 0.25, 0)
    usage = np.zeros((2, 2, 3))
    count_usage(usage, reward, forward, control, 4.0)
    assert usage[0, 1].tolist() == [3, 1, 0] and usage.sum() == 4
    set_usage_prior(usage, reward, forward, control, 0.001)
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
    random = record(RANDOM, state=7)
    draws = np.array([normal(random) for _ in range(20_000)])
    assert (draws.mean(), draws.std()) == pytest.approx((0, 1), abs=3 / math.sqrt(len(draws)))


def test_the_kernel_cache_notices_a_change_in_an_imported_file(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_PACKAGE", tmp_path)
    (tmp_path / "caller.py").write_text("from mosaic_mr_ros.callee import f\n")
    digests = set()
    for body in ("A = 1", "A = 2"):
        (tmp_path / "callee.py").write_text(body)
        jit._digest.cache_clear()
        digests.add(jit._digest(tmp_path / "caller.py"))
    assert len(digests) == 2
