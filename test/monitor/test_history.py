import math
import tracemalloc

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.monitor.history import (
    LONGEST_SPAN,
    MAX_WIDTH,
    STALE_AFTER,
    History,
    Series,
    Status,
)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(0.05, 3.0), min_size=1, max_size=40), st.floats(0, 100))
def test_a_sample_is_the_last_value_while_that_is_fresh(gaps, when):
    series, times = Series(), np.cumsum(gaps)
    for index, time in enumerate(times):
        series.add(time, [index])
    earlier = [i for i, time in enumerate(times) if time <= when]
    fresh = earlier and when - times[earlier[-1]] <= STALE_AFTER
    np.testing.assert_equal(series.sample(np.array([when])), [[earlier[-1] if fresh else np.nan]])


def test_a_fast_publisher_neither_grows_memory_nor_shortens_the_past():
    series = Series()
    for time in np.arange(0, 400, 0.05):
        series.add(time, [time])
    tracemalloc.start()
    for time in np.arange(400, 410, 0.001):
        series.add(time, [time])
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 10_000
    times = np.linspace(411 - LONGEST_SPAN, 410, 50)
    np.testing.assert_allclose(series.sample(times)[:, 0], times, atol=0.06)
    assert np.isnan(series.sample(np.array([10.0]))).all()


def test_odd_messages_become_gaps():
    series = Series()
    series.add(1.0, [])
    assert math.isnan(series.latest(1.0))
    series.add(2.0, [math.inf, 1e300, 0.5] + [0.0] * 10_000)
    np.testing.assert_equal(series.sample(np.array([2.0]), [0, 1, 2]), [[np.nan, np.nan, 0.5]])
    assert np.isnan(series.sample(np.array([2.0]), [MAX_WIDTH])).all()


def test_a_module_is_in_use_until_its_share_has_left_the_past():
    series = Series()
    series.add(0.0, [0.9, 0.1, 0.0])
    series.add(10.0, [0.0, 0.1, 0.9])
    assert series.used(20.0) == [0, 2]
    assert series.used(LONGEST_SPAN + 5) == [2]


def test_a_signal_that_stays_zero_is_not_active():
    series = Series()
    series.add(0.0, [0.0])
    assert not series.active(1.0)
    series.add(1.0, [-5.0])
    assert series.active(2.0)


def test_silence_is_reported_and_old_good_news_withdrawn():
    history = History()
    assert history.staleness(0.0) == "no joint states yet; no responsibilities yet"
    history.series["angle"].add(0.0, [1.0])
    history.series["control"].add(4.5, [1.0])
    assert history.staleness(5.0) == "joint states are stale (5 s old)"
    history.report("guard", Status(0.0, 0, "armed", {"a": "1"}))
    assert history.statuses(1.0)["guard"].message == "armed"
    assert history.statuses(9.0)["guard"][1:] == (3, "silent for 9 s", {})
    for index in range(100):
        history.report(f"node{index}", Status(index, 0, "", {}))
    assert len(history.statuses(100.0)) == History.MAX_NODES
