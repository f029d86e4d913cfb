"""The supervisor's state machine."""

from enum import Enum, auto


class Mode(Enum):
    IDLE = auto()  # sends nothing
    RUNNING = auto()  # the agent drives
    WAITING = auto()  # armed, with zero torque until there is a goal and no fault
    STALLED = auto()  # armed, with zero torque until the joints are free
    LOWERING = auto()  # damps the fall
    TRIPPED = auto()  # as IDLE, with a cause


class Event(Enum):
    ARM = auto()
    DRIVE = auto()
    WAIT = auto()  # no goal or, with autostart, a fault
    STALL = auto()  # with autostart
    RELEASE = auto()
    DEACTIVATE = auto()
    SETTLE = auto()
    TRIP = auto()


ARMED = (Mode.RUNNING, Mode.WAITING, Mode.STALLED)

# Event: the modes in which it counts, and the mode that it leads to. Elsewhere it is ignored.
TRANSITIONS = {
    Event.ARM: ((Mode.IDLE, Mode.LOWERING, Mode.TRIPPED), Mode.WAITING),
    Event.DRIVE: ((Mode.WAITING,), Mode.RUNNING),
    Event.WAIT: ((Mode.WAITING, Mode.RUNNING), Mode.WAITING),
    Event.STALL: ((Mode.WAITING, Mode.RUNNING), Mode.STALLED),
    Event.RELEASE: ((Mode.STALLED,), Mode.WAITING),
    Event.DEACTIVATE: (ARMED, Mode.LOWERING),
    Event.SETTLE: ((Mode.LOWERING,), Mode.IDLE),
    Event.TRIP: ((*ARMED, Mode.LOWERING), Mode.TRIPPED),
}
