"""Lines torques and rewards up with the states that they belong to."""

import math
from collections import deque

from mosaic_mr_ros.signals.mechanism import MechanismSample

_HISTORY = 2.0  # s of samples that a late reward can still judge
_MAX_SAMPLES = 20_000  # that history at 10 kHz; bounds the memory if time stands still
_NEAR_STAMP = 50_000_000  # ns, one tick: the newest state is then a fair match


class HeldSignal:
    """A value that holds until the next one, such as a torque command."""

    def __init__(self) -> None:
        self.value, self.set_at = 0.0, -math.inf
        self._area, self._start, self._summed_to = 0.0, math.nan, math.nan

    @property
    def heard(self) -> bool:
        return self.set_at > -math.inf

    def set(self, value: float, now: float, ago: float = 0.0) -> None:
        """The value changed `ago` before `now`."""
        self._sum_to(max(now - ago, self._summed_to) if now >= self._summed_to else now)
        self.value, self.set_at = value, now

    def take_mean(self, now: float) -> float:
        """The mean since the last call."""
        self._sum_to(now)
        mean = self._area / (now - self._start) if now > self._start else self.value
        self._area, self._start = 0.0, now
        return mean

    def _sum_to(self, now: float) -> None:
        if now >= self._summed_to:
            self._area += self.value * (now - self._summed_to)
        else:  # the first call, or the clock jumped back
            self._area, self._start = 0.0, now
        self._summed_to = now


class RewardPairing:
    """Finds the sample that a reward judges, by the stamp of any joint in it."""

    def __init__(self) -> None:
        self.samples: deque[MechanismSample] = deque()
        self.paired_at = -math.inf
        self.problem = ""
        self.largest = math.inf  # reward that the agent takes
        self._by_stamp: dict[int, MechanismSample] = {}
        self._early: dict[int, float] = {}  # rewards that overtook their state
        self._matched_at = -math.inf
        self._newest: tuple[float, MechanismSample] | None = None

    def add_sample(self, sample: MechanismSample) -> None:
        samples = self.samples
        if samples and samples[-1].epoch != sample.epoch:
            self._newest = None
        samples.append(sample)
        while sample.time - samples[0].time > _HISTORY or len(samples) > _MAX_SAMPLES:
            old = samples.popleft()
            for joint in old.joints:
                if self._by_stamp.get(joint.stamp) is old:
                    del self._by_stamp[joint.stamp]
        for joint in sample.joints:
            self._by_stamp[joint.stamp] = sample
            if joint.stamp in self._early:
                self.add_reward(self._early.pop(joint.stamp), joint.stamp, sample.arrival)

    def add_reward(self, reward: float, stamp: int, now: float) -> None:
        if not math.isfinite(reward):
            self.problem = "the reward is NaN or infinite"
        elif abs(reward) >= self.largest:
            self.problem = f"the reward is dropped for its size: scale it to under {self.largest:g}"
        elif stamp in self._by_stamp:
            self._matched_at, self.problem = now, ""
            self._pair(reward, self._by_stamp[stamp], now)
        else:
            if len(self._early) >= 100:  # bounds the memory when stamps never match
                del self._early[next(iter(self._early))]
            self._early[stamp] = reward
            if self.samples and abs(now - self._matched_at) > _HISTORY:
                self._pair_by_arrival(reward, stamp, now)

    def take(self) -> tuple[float, MechanismSample] | None:
        """The newest (reward, sample) that has not been taken yet."""
        newest, self._newest = self._newest, None
        return newest

    def _pair_by_arrival(self, reward: float, stamp: int, now: float) -> None:
        """For a task that does not copy stamps. The first few may merely be early."""
        latest = self.samples[-1]
        if len(self._early) < 3 and stamp:
            return
        if stamp == 0 or abs(stamp - latest.joints[0].stamp) <= _NEAR_STAMP:
            self.problem = "reward stamps match no joint state: pairing by arrival"
            self._pair(reward, latest, now)
        else:
            self.problem = "reward stamps match no joint state: copy the state's stamp"

    def _pair(self, reward: float, sample: MechanismSample, now: float) -> None:
        self._newest, self.paired_at = (reward, sample), now
