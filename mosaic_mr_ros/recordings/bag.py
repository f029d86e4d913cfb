"""ROS 2 bags (SQLite or MCAP) and ROS 1 bags, read without ROS."""

from array import array
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.recordings.recording import MAX_SAMPLES, Floats, Samples

_STATE = "sensor_msgs/msg/JointState"
_COMMANDS = ("std_msgs/msg/Float64MultiArray", "std_msgs/msg/Float64")
_DECODE_ALL = 100_000  # messages; past this, decoding dominates the time of a fit
_THINNED_STEP = 9_500_000  # ns: 100 Hz, less jitter


def read_bag(
    path: Path, topic: str | None, joint: str | None, driven: Sequence[str] = ()
) -> Samples:
    """One joint's states, with the guard's commands as its torque if they were recorded.

    `driven` names the elements of a command, in a chain. Its other joints have no torque.
    """
    source = path.parent if path.name == "metadata.yaml" else path
    if source.is_dir() and not (source / "metadata.yaml").exists():
        raise InputError(
            f"{path}: a folder without metadata.yaml is no ROS 2 bag. Name its CSV, .mcap or .db3 "
            "files, or mend it with `ros2 bag reindex`"
        )
    # Only standard types are decoded. The bag's own definitions stay unread, because a flaw in
    # that of any other topic would lose the whole bag.
    ros1 = source.is_file() and source.suffix == ".bag"
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
    decode = types.deserialize_ros1 if ros1 else types.deserialize_cdr
    try:
        with rosbag1.Reader(source) if ros1 else rosbag2.Reader(source) as reader:
            states = _state_topic(reader.connections, topic)
            return _read(reader, decode, str(path), states, joint, driven or [joint])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # A damaged bag raises whatever its storage, compression or decoder does.
    except Exception as error:
        raise InputError(
            f"{path}: not a readable ROS {1 if ros1 else 2} bag: {error!r:.200}"
        ) from None


def _state_topic(connections: Sequence[Connection], wanted: str | None) -> str:
    topics = sorted({c.topic for c in connections if c.msgtype == _STATE and c.msgcount})
    fitting = [t for t in topics if t.endswith("/" + (wanted or "joint_states").lstrip("/"))]
    if wanted in topics:
        fitting = [wanted]
    elif not wanted and not fitting:
        fitting = topics
    if len(fitting) != 1:
        found = f"choose one of {topics!r:.300} with --topic" if topics else "it has none"
        raise InputError(f"needs one topic of joint states: {found}")
    return fitting[0]


def _read(
    reader: Any,
    decode: Callable[[bytes, str], Any],
    name: str,
    topic: str,
    joint: str | None,
    driven: Sequence[str | None],
) -> Samples:
    # ROS 1's controllers call their topic `command`.
    stem = "".join(topic.rpartition("/")[:2]) + "effort_controller/command"
    states = [c for c in reader.connections if (c.topic, c.msgtype) == (topic, _STATE)]
    commands = [
        c for c in reader.connections if c.topic in (stem, f"{stem}s") and c.msgtype in _COMMANDS
    ]
    count = sum(connection.msgcount for connection in states + commands)
    if count > MAX_SAMPLES:
        raise InputError(f"more messages than the limit of {MAX_SAMPLES:,}")
    spacing = _THINNED_STEP if count > _DECODE_ALL else 0
    rows, names = array("d"), set()
    due, command, last_command = 0, np.nan, b""
    for connection, received, raw in reader.messages(states + commands):
        if connection.msgtype != _STATE:
            if raw != last_command:
                data = np.atleast_1d(decode(raw, connection.msgtype).data)
                fits = joint in driven and len(data) == len(driven)
                command, last_command = data[driven.index(joint)] if fits else np.nan, raw
        elif received >= due:
            state = decode(raw, _STATE)
            names.update(listed := state.name)
            if joint is None and len(names) > 1:
                raise InputError(f"choose one of the joints {sorted(names)!r:.300} with --joint")
            if joint is None or joint in listed:
                rows.extend(
                    (received * 1e-9, *_row(state, listed.index(joint) if joint else 0), command)
                )
                due = received + spacing
    if not rows:
        raise InputError(f"no joint {joint!r} on {topic}, which has {sorted(names)!r:.300}")

    arrival, stamp, position, velocity, effort, commanded = np.array(rows).reshape(-1, 6).T
    known = np.isfinite(commanded).mean()  # the commands must cover most of it, if there is effort
    commanding = known > 0.5 or (known > 0 and not np.isfinite(effort).any())
    source = commands[0].topic if commanding else "effort"
    notes = [f"states from {topic!r}" + f", torque from {source!r}" * (joint in driven)]
    if spacing:
        notes.append("a long bag: its states were thinned to about 100 Hz")
    if not _advances(stamp):
        stamp = arrival
        notes.append("the stamps do not advance: the times of recording were used")
    simulated = any("/mosaic_simulator/" in c.topic for c in reader.connections)
    torque = commanded if commanding else effort if joint in driven else np.zeros(len(stamp))
    return Samples(name, stamp, position, velocity, torque, notes, simulated)


def _row(state: Any, index: int) -> tuple[float, ...]:
    stamp = state.header.stamp
    fields = (getattr(state, name) for name in ("position", "velocity", "effort"))
    values = (field[index] if index < len(field) else np.nan for field in fields)
    return (stamp.sec + stamp.nanosec * 1e-9, *values)


def _advances(stamps: Floats) -> bool:
    return len(stamps) > 1 and bool(np.mean(np.diff(stamps) > 0) > 0.5)
