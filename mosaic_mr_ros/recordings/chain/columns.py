"""Which of a file's columns belong to one joint of a chain."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mosaic_mr_ros.core.mechanism import Joint
from mosaic_mr_ros.recordings import columns, units

_NUMBER = re.compile(r"\d+")
_UNIT = re.compile(r"[(\[][^)\]]*[^\d\s)\]][^)\]]*[)\]]")  # in brackets, and no mere index
_FORCE = re.compile(r"(?<![a-z])force(?![a-z])", re.IGNORECASE)
# These numbers are places in a message, which need not follow the chain.
_IN_A_MESSAGE = re.compile(r"joint_states/(position|velocity|effort)\W*\d")


@dataclass(frozen=True)
class JointSelection(columns.Selection):
    """A column is the joint's if it has its name, or its place in a numbered set."""

    joint: Joint
    joints: tuple[Joint, ...]

    @property
    def needed(self) -> set[str]:
        return super().needed - (set() if self.joint.driven else {"torque"})

    def find(self, headings: Sequence[str]) -> dict[str, list[int]]:
        stated = columns.find(headings, self.chosen)
        owners, bare = zip(*map(self._split, headings), strict=True) if headings else ((), ())
        found = {}
        for role in columns.ROLES:
            if role in self.chosen or role == "time":
                found[role] = stated.get(role, [])
            elif role != "torque" or self.joint.driven:
                ranks = [columns.rank(heading, role) for heading in bare]
                named, unnamed = (_best(ranks, owners, owner) for owner in (self.joint, None))
                found[role] = named or self._by_number(unnamed, headings, role)
        return {role: candidates for role, candidates in found.items() if candidates}

    def scale(self, heading: str, role: str) -> float:
        chosen = self.chosen.get(role, "")
        return columns.scale(self._split(heading)[1], role, chosen, self._slides, self.key(role))

    def unit(self, role: str) -> str:
        return units.si_unit(role, self._slides)

    def key(self, role: str) -> str:
        return role if role == "time" else f"{self.joint.name}.{role}"

    @property
    def _slides(self) -> bool:
        return self.joint.kind == "prismatic"

    def _split(self, heading: str) -> tuple[Joint | None, str]:
        """The joint that a heading names, and the rest: a name could pass for a unit."""
        owner = None
        for joint in sorted(self.joints, key=lambda joint: -len(str(joint.name))):
            words = r"[\W_]?".join(map(re.escape, re.split(r"[ _]", str(joint.name))))
            name = rf"(?<![^\W_])(?i:{words})(?:/|(?![a-z\d]))"
            rest, count = re.subn(name, "", heading, count=1)
            if count:
                owner, heading = joint, rest
                break
        return owner, _FORCE.sub("torque", heading)

    def _by_number(self, candidates: list[int], headings: Sequence[str], role: str) -> list[int]:
        """The joint's own, if there is one for each joint or each drive. Else all are in doubt."""
        driven = tuple(joint for joint in self.joints if joint.driven)
        joints = driven if role == "torque" and len(candidates) == len(driven) else self.joints
        if len(candidates) != len(joints):
            return candidates if len(candidates) > 1 else []
        texts = {k: _UNIT.sub("", headings[k]).strip() for k in candidates}
        numbers = {k: [int(n) for n in _NUMBER.findall(text[:200])] for k, text in texts.items()}
        alike = len({_NUMBER.sub("", text) for text in texts.values()}) == 1
        distinct = len(set(map(tuple, numbers.values()))) == len(joints)
        if not (alike and distinct) or any(map(_IN_A_MESSAGE.search, texts.values())):
            return candidates
        return [sorted(candidates, key=numbers.__getitem__)[joints.index(self.joint)]]


def _best(ranks: list[int], owners: Sequence[Joint | None], owner: Joint | None) -> list[int]:
    own = {k: rank for k, rank in enumerate(ranks) if rank and owners[k] == owner}
    return [k for k, rank in own.items() if rank == max(own.values())]
