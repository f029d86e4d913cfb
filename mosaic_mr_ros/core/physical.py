"""A forward model in physical terms."""

from typing import NamedTuple


class Physical(NamedTuple):
    """inertia·θ̈ = gravity·sin θ − damping·θ̇ − coulomb·sign θ̇ + offset + torque(t − delay)."""

    inertia: float  # kg m²
    gravity: float  # Nm
    damping: float = 0.0  # Nm s/rad
    coulomb: float = 0.0  # Nm
    offset: float = 0.0  # Nm
    delay: float = 0.0  # s
