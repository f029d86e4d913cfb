"""Format 1, which was the first release's memory field by field, as format 2."""

import re
from typing import Any

import numpy as np

from mosaic_mr_ros.core.banks.reward import PLAIN
from mosaic_mr_ros.core.models import harmonic, spline
from mosaic_mr_ros.core.state import Array

_BANK = "(reward|forward)"
_GAIN = 7  # the torque's place among the forward weights of `default`
# The name of each basis, and how many of format 1's twelve weights it used.
_HARMONIC = {"reward": ("harmonic-reward", 8), "forward": ("harmonic-forward", 12)}
_LOCAL = {
    "reward": ("local-quadratic", 3),
    "forward": ("local-linear", 4),
    "governor": ("governor", 4),
}
_FORWARD: tuple[str, ...] = ("sin θ", "cos θ", "sin 2θ", "cos 2θ", "1", "ω", "sign ω", "u")
_FORWARD += tuple(f"u{lag} − u" for lag in range(1, 5))
# Two harmonics held for the whole circle: it counts as visited, with little detail left to learn.
_VISITS, _DETAIL = 0.5, 0.02
# The fields of these records were stored as arrays of one.
_LONE = re.compile(
    r"\b(lattice|random|learner|progress|motion|conduct|caution|planner|step|schedule)\."
)
_LEARNT = {
    rf"{_BANK}\.weights": r"\1.mean",
    rf"{_BANK}\.(active|covariance|samples|variance|responsibility|evidence)": r"\1.\2",
    rf"own\.{_BANK}\.\w+\.(on_trial|noise|misfit_gain|jitter|gathered|passes)": r"\1.\2",
    rf"own\.{_BANK}[._]regions\.centre": r"\1.centre",
    rf"own\.{_BANK}\.(examples\.\w+)": r"\1.\2",
    r"own\.\w+\.has_goal": "reward.seen",
    r"own\.links": "reward.links",
    r"own\.(conduct|caution)\.weights": "governor.mean",
    r"own\.(conduct|caution)\.covariance": "governor.covariance",
    r"(?:control\.|lattice\.|own\.)?(active|usage|values|span|policy|assigned)": r"control.\1",
    r"own\.plans\.(reward|forward|residual)": r"control.\1",
    r"own\.\w+\.(step|experience|reward_size|lowest|highest|updates)": r"control.\1",
}
# What lets a run go on exactly. Unlike the names above, these follow the present `State`.
_RESUME = {
    r"(reward|forward|control)\.(\w+)": r"\1.modules.\2",
    rf"own\.{_BANK}\.standing\.(\w+)": r"\1.modules.\2",
    rf"own\.{_BANK}\.(?:learner|progress)\.(.+)": r"\1.learner.\2",
    rf"own\.(?:planned_)?{_BANK}(?:\.spare|\.drafts)?\.(\w+)": r"\1.drafts.\2",
    rf"own\.{_BANK}\.held\.(\w+)": r"\1.examples.\2",
    r"own\.motion\.(\w+)": r"intake.\1",
    r"own\.(?:conduct|step)\.(learning|known|angle|velocity)": r"intake.\1",
    r"own\.(?:conduct|caution)\.(amplitude|trusted|blind|sign|hold|noise)": r"explorer.\1",
    r"random\.state": "explorer.random",
    r"own\.(?:planner|schedule)\.(\w+)": r"planner.progress.\1",
    r"own\.\w+\.(uncounted|until_review)": r"planner.progress.\1",
    r"own\.((?:plans|trace|transitions|outcomes|backups).*)": r"planner.\1",
    "torque": "torque",
}
_RENAMED = {
    "change_spread": "change",
    "count": "gathered",
    "first_spread": "prior",
    "founding": "initial",
    "held": "waiting",
    "jolts": "torque_steps",
    "looseness": "misfit_gain",
    "owner": "leader",
    "reach": "amplitude",
    "relevance": "typical",
    "server": "assigned",
    "size": "magnitude",
    "slack": "misfit",
    "young": "on_trial",
}


def from_format_1(
    header: dict[str, Any], old: dict[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    bases = _HARMONIC if header["settings"]["method"] == "default" else _LOCAL
    arrays = {}
    for name, array in old.items():
        head, dot, field = name.rpartition(".")
        name = head + dot + _RENAMED.get(field, field)
        if _LONE.search(name):
            array = array[0, ...]
        if field == "trusted":
            array = array[_GAIN, ...].astype(bool)
        for section, rules in (("", _LEARNT), ("resume.", _RESUME)):
            for pattern, template in rules.items():
                if match := re.fullmatch(pattern, name):
                    arrays[section + match.expand(template)] = array
    for bank, (_, terms) in bases.items():
        arrays[f"{bank}.mean"] = arrays[f"{bank}.mean"][..., :terms]
        arrays[f"{bank}.covariance"] = arrays[f"{bank}.covariance"][..., :terms, :terms]
    names = {bank: name for bank, (name, _) in bases.items()}
    header = {**header, "mechanism": [{"name": header["joint"]}], "bases": names, "release": None}
    if bases is _HARMONIC:
        _widen_forward(arrays)
        _spline_rewards(arrays, header["settings"]["max_speed"])
        names["reward"] = spline.BASIS.name
    return header, arrays


def _project(arrays: dict[str, Array], bank: str, matrix: Array) -> None:
    arrays[f"{bank}.mean"] = arrays[f"{bank}.mean"] @ matrix.T
    arrays[f"{bank}.covariance"] = matrix @ arrays[f"{bank}.covariance"] @ matrix.T
    arrays[f"{bank}.recalls"] = arrays[f"{bank}.active"].astype(float)


def _widen_forward(arrays: dict[str, Array]) -> None:
    """The same models, with fine terms that are still to be learnt."""
    names = [term.name for term in harmonic.BASIS.terms]
    _project(arrays, "forward", np.eye(len(names))[:, [names.index(name) for name in _FORWARD]])
    means, covariances = arrays["forward.mean"], arrays["forward.covariance"]
    variances = covariances[:, harmonic.GAIN, harmonic.GAIN].copy()
    arrays["forward.unsupported"], arrays["forward.spread"] = 0 * means, covariances.copy()
    arrays["forward.precision"] = means[:, harmonic.GAIN].clip(0) / np.sqrt(abs(variances) + 1e-24)
    arrays["forward.simplified"] = variances
    for mean, covariance in zip(means, covariances, strict=True):
        size = np.linalg.norm(mean * harmonic.BASIS.column("typical"))
        harmonic.admit_fine_terms(covariance, size, mean[harmonic.GAIN])


def _spline_rewards(arrays: dict[str, Array], max_speed: float) -> None:
    """From sin θ, cos θ, sin 2θ, cos 2θ, 1, ω sin θ, ω cos θ and ω²."""
    sin, cos, *_, speed_sin, speed_cos, _ = arrays["reward.mean"].T
    angles, matrix = np.arange(spline.KNOTS) * spline.SPACING, np.zeros((spline.TERMS, 8))
    for column, (order, wave) in enumerate((k, f) for k in (1, 2) for f in (np.sin, np.cos)):
        smoothing = (2 + np.cos(order * spline.SPACING)) / 3  # of a harmonic by the spline
        matrix[: spline.KNOTS, column] = wave(order * angles) / smoothing
    matrix[: spline.KNOTS, 4] = matrix[spline.SQUARE, 7] = 1.0
    _project(arrays, "reward", matrix)
    mean, size = arrays["reward.mean"], np.hypot(sin, cos) + 1e-12
    # The two terms in speed and angle stood for a reward that is late.
    mean[:, spline.LAG] = (speed_sin * cos - speed_cos * sin) / (size**2 * max_speed)
    arrays["reward.scale"] = scale = _DETAIL * size
    arrays["reward.covariance"] += scale[:, None, None] ** 2 * spline.PRIOR
    arrays["reward.form"] = np.full(len(mean), PLAIN)
    arrays["reward.visits"] = np.full(mean.shape, _VISITS)
    for field in ("mobility", "pace", "missed", "allowed"):
        arrays[f"reward.{field}"] = np.zeros(len(mean))
