"""What must hold before a rig is driven."""

from collections.abc import Sequence
from statistics import fmean

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.limits import JointLimits, Limits
from mosaic_mr_ros.signals.mechanism import MechanismSample

HANGING_ANGLE = 0.1  # rad: room for friction to hold the rod off, but not for a wrong zero
_RESTING_SPEED = 0.5  # rad/s, five times a noisy sensor's deviation
_ZEROING_TIME = 1.0  # s, about half a swing, so that a turning point cannot pass for rest
_ZEROING_RANGE = 0.02  # rad: a few encoder steps, and small beside HANGING_ANGLE


def off_hanging(position: float, joint: JointLimits) -> float:
    """How far the joint is from where it hangs; 0 if it rests anywhere."""
    hanging = joint.hanging_position
    return 0.0 if hanging is None else joint.scale.wrap(position - hanging)


def not_resting(sample: JointSample, joint: JointLimits) -> str:
    """Why the joint does not count as at rest where it hangs; empty if it does."""
    scale = joint.scale
    if abs(sample.velocity) > _RESTING_SPEED * scale.size:
        return f"it is not at rest: {sample.velocity:.2f} {scale.unit}/s, if that is the unit"
    if abs(offset := off_hanging(sample.angle, joint)) > HANGING_ANGLE * scale.size:
        return (
            f"it is {offset:.2f} {scale.unit} from hanging, by its zero; "
            "if it does hang, call the controller's zero service"
        )
    return ""


def not_hanging(sample: MechanismSample, limits: Limits) -> str:
    """`not_resting`, for the first joint that is not."""
    joints = zip(limits.chain.items(), sample.joints, strict=True)
    causes = (limits.about(name, not_resting(state, joint)) for (name, joint), state in joints)
    return next(filter(None, causes), "")


def zeros(
    samples: Sequence[MechanismSample], limits: Limits, turns: Sequence[float]
) -> dict[str, float]:
    """The zeros, by parameter, by which joints at rest over `samples` hang, within their travel.

    `turns` is what the tracker added to each joint's readings, in rad.
    """
    last, found = samples[-1], {}
    run = [sample for sample in samples if sample.epoch == last.epoch]
    recent = [sample for sample in run if last.time - sample.time <= _ZEROING_TIME]
    for i, (name, joint) in enumerate(limits.chain.items()):
        positions, scale = [sample.joints[i].angle for sample in recent], joint.scale
        if len(recent) == len(run) or max(positions) - min(positions) > _ZEROING_RANGE * scale.size:
            raise InputError(
                limits.about(name, f"it must have been at rest for {_ZEROING_TIME:g} s")
            )
        centre = fmean(joint.travel or (0.0,))
        hanging = centre + scale.wrap((joint.hanging_position or 0.0) - centre)
        shift = joint.direction * (fmean(positions) - turns[i] - hanging)
        found[limits.zero_parameter(name)] = joint.zero_position + shift
    return found
