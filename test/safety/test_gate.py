import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.safety.gate import Gate
from mosaic_mr_ros.safety.interlock import BEAT, GuardState, Interlock
from mosaic_mr_ros.safety.settings import GuardSettings
from mosaic_mr_ros.signals.pacing import Pacer
from mosaic_mr_ros.signals.publishers import PublisherWatch


class Bench:
    """A gate whose rod moves as it is told, in steps of 10 ms."""

    def __init__(self, **parameters):
        self.gate = Gate(GuardSettings(torque_limit=2, **parameters))
        self.now, self.angle = 0.0, math.pi
        self.run(0.01)

    def run(self, seconds, command=None, velocity=0.0):
        for _ in range(round(seconds / 0.01)):
            self.now += 0.01
            self.angle += 0.01 * velocity
            self.gate.tracker.update(["pendulum"], ([self.angle], [velocity], []), 0, self.now)
            if command is not None:
                self.gate.command([command], self.now)
            self.gate.update(self.now)
        return self.gate.torques[0]

    def arm(self):
        assert self.gate.clear(self.now) == ""
        return self


def test_silence_gives_zero_within_200_ms():
    bench = Bench(autostart=True)
    assert bench.run(0.1, 1.0) == bench.run(0.14) == 1
    assert bench.run(0.03) == 0
    assert bench.run(0.01, 1.0) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_it_trips_before_the_end_of_travel(sign):
    bench = Bench(travel=(math.pi - 1, math.pi + 1)).arm()
    while bench.run(0.01, 1.0, sign * 3.0):
        pass
    assert bench.gate.latched.startswith("travel")
    assert 0.7 < abs(bench.angle - math.pi) < 0.85
    assert bench.gate.clear(bench.now).startswith("travel")


def test_rms_torque_trips_and_cannot_be_cleared_until_it_has_fallen():
    assert Bench(rms_torque_limit=1, rms_window=2).arm().run(20, 0.9) == 0.9
    bench = Bench(rms_torque_limit=1, rms_window=2).arm()
    while bench.run(0.01, 2.0):
        pass
    assert bench.now == pytest.approx(2 * math.log(4 / 3), abs=0.05)
    assert bench.gate.clear(bench.now).startswith("RMS")
    bench.run(1)
    assert bench.arm().run(0.1, 1.0) == 1
    assert bench.gate.trips == 1


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.one_of(st.floats(), st.sampled_from(["stop", "clear", "silence", "spin"]))))
def test_torque_is_limited_and_needs_a_clear_after_every_trip(events):
    bench, cleared, passing = Bench(), False, False
    for event in events:
        if event == "stop":
            bench.gate.stop("test")
            cleared = False
        elif event == "clear":
            cleared = not bench.gate.clear(bench.now)
        elif event in ("silence", "spin"):
            bench.run(0.2, velocity=20.0 if event == "spin" else 0.0)
            cleared &= event == "silence" and not passing
        else:
            torque = bench.run(0.01, event)
            assert abs(torque) <= 2
            assert torque == 0 or (cleared and math.isfinite(event))
        passing = any(bench.gate.torques)


@pytest.mark.parametrize(
    ("numbers", "duplicate"),
    [
        ([1, 2, 3, 4], False),
        ([500, 501, 1, 2, 3], False),  # a restart
        ([1, 3, 5, 9, 10], False),  # lost messages
        ([500, 1, 501], True),
        ([5, 5, 6, 6], True),
    ],
)
def test_duplicate_publishers_are_told_from_restarts_and_losses(numbers, duplicate):
    detector = PublisherWatch()
    for number in numbers:
        detector.observe(number, 0.0)
    assert detector.present(0.1) == duplicate
    assert not detector.present(3.0)


def info(number=None, sender=None):
    gid = {"publisher_gid": {"data": sender}} if sender else {}
    return {"publication_sequence_number": number, **gid}


def test_a_restart_that_loses_messages_long_after_is_no_second_publisher():
    watch = PublisherWatch()
    for number, now in [(29, 0.0), (30, 0.05), *((n, 2 + n / 20) for n in range(1, 29)), (31, 3.6)]:
        watch.hear(info(number), [now], now)
    assert not watch.present(3.6)


@pytest.mark.parametrize(
    ("senders", "values", "conflict"),
    [("aabb", [1, 2, 3, 4], False), ("aaba", [1, 1, 2, 1], True), ("abab", [0, 0, 0, 0], False)],
)
def test_senders_are_told_apart_without_sequence_numbers(senders, values, conflict):
    watch = PublisherWatch()
    for sender, value in zip(senders, values, strict=True):
        assert watch.hear(info(sender=sender.encode()), [value], 0.0)
    assert watch.present(0.1) == conflict


@pytest.mark.parametrize(
    ("nodes", "conflict"),
    [
        (["mosaic_controller", "mosaic_controller", "mosaic_check_7"], False),
        (["mosaic_guard", "_NODE_NAME_UNKNOWN_"], False),
        (["mosaic_guard", "teleop"], True),
    ],
)
def test_where_messages_tell_nothing_the_graph_is_asked(nodes, conflict):
    watch = PublisherWatch()
    assert not watch.hear(info(), [1.0], 0.0)
    watch.count(nodes, 0.0)
    assert watch.present(0.1) == conflict


def test_the_driver_gets_zero_within_half_a_second_of_a_running_guards_last_word():
    for latched in (True, False):
        gate, interlock = (Bench() if latched else Bench().arm()).gate, Interlock()
        interlock.hear(GuardState.model_validate_json(gate.state().model_dump_json()))
        assert not interlock.disagreement(gate.settings)
        beats = [interlock.beat() for _ in range(round(0.45 / BEAT))]
        assert not any(beats[:5])
        assert beats[-1] != latched


@pytest.mark.parametrize(("pace", "longest"), [(0.25, 0.1), (0.05, 0.11)])
def test_a_slow_simulations_commands_are_repeated_until_its_clock_stops(pace, longest):
    pacer, sent = Pacer(0.05), []
    for step in range(200):  # states at 200 Hz of the plant's time
        now = step * 0.005 / pace
        repeats = pacer.repeats(step * 0.005, now)
        pacer.on_state(now, now)
        if (step % 10 == 0 and pacer.on_timer(now)) or repeats:
            sent.append(now)
    assert max(b - a for a, b in pairwise(sent)) <= longest
    assert not any(pacer.repeats(1.0, now + 5 + n) for n in range(9))


@pytest.mark.parametrize("travel", ["contnuous", [2, 1], [1], [0, math.inf]])
def test_a_bad_travel_is_refused_by_name(travel):
    with pytest.raises(InputError, match="travel"):
        GuardSettings.parse({"torque_limit": 1, "travel": travel})
