import numpy as np
import pytest
from recorded import swings
from rosbags import rosbag1
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.recordings.bag import read_bag

STORE = get_typestore(Stores.LATEST)
STATE, COMMAND = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"
TABLE = swings()[:, :400]


def write(
    path, table=TABLE, storage="MCAP", names=("rod",), commands=False, stamped=True, other=None
):
    make = STORE.types
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage]) as bag:
        states = bag.add_connection("/rig/joint_states", STATE, typestore=STORE)
        torques = bag.add_connection("/rig/effort_controller/commands", COMMAND, typestore=STORE)
        if other is not None:
            custom = bag.add_connection(
                "/lab", "lab/msg/Note", msgdef=other, rihs01="RIHS01_" + "0" * 64
            )
            bag.write(custom, 100 * 10**9, b"\xff")
        for k, (time, *values) in enumerate(table.T):
            now = round((100 + time) * 1e9)
            if commands:
                layout = make["std_msgs/msg/MultiArrayLayout"]([], 0)
                message = make[COMMAND](layout, np.array([values.pop()]))
                bag.write(torques, now - 1, STORE.serialize_cdr(message, COMMAND))
                values.append(np.nan)
            stamp = make["builtin_interfaces/msg/Time"](*divmod(now * stamped, 10**9))
            order = list(names[:: 1 if k % 2 else -1])
            fields = (np.array([x * (name == "rod") for name in order]) for x in values)
            message = make[STATE](make["std_msgs/msg/Header"](stamp, ""), order, *fields)
            bag.write(states, now, STORE.serialize_cdr(message, STATE))
    return path


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"storage": "SQLITE3"},
        {"commands": True},
        {"stamped": False},
        {"names": ("a", "rod")},
        *(
            {"storage": storage, "other": definition}
            for storage in ("MCAP", "SQLITE3")
            for definition in ("int32 a", "lab/Missing a", "no definition!")
        ),
    ],
    ids=str,
)
def test_reads_the_joint(tmp_path, options):
    found = read_bag(write(tmp_path / "bag", **options), None, "rod")
    table = [found.time - 100, found.position, found.velocity, found.torque]
    np.testing.assert_allclose(table, TABLE, atol=1e-7)


@pytest.mark.parametrize(
    ("storage", "pattern"), [("MCAP", "*.mcap"), ("SQLITE3", "*.db3"), ("MCAP", "*.yaml")]
)
def test_any_file_of_the_bag_will_do(tmp_path, storage, pattern):
    (file,) = write(tmp_path / "bag", storage=storage).glob(pattern)
    np.testing.assert_array_equal(read_bag(file, None, None).torque, TABLE[3])


@pytest.mark.parametrize("commands", [False, True])
def test_a_ros_1_bag(tmp_path, commands):
    store, number = get_typestore(Stores.ROS1_NOETIC), "std_msgs/msg/Float64"
    make, path = store.types, tmp_path / "swing.bag"
    with rosbag1.Writer(path) as bag:
        states = bag.add_connection("/joint_states", STATE, typestore=store)
        torques = bag.add_connection("/effort_controller/command", number, typestore=store)
        custom = bag.add_connection("/lab", "lab/msg/Note", msgdef="lab/Missing a", md5sum="0" * 32)
        for k, (time, *values) in enumerate(TABLE.T):
            now = round((100 + time) * 1e9)
            bag.write(custom, now - 2, b"\xff")
            if commands:
                bag.write(torques, now - 1, store.serialize_ros1(make[number](values[2]), number))
                values[2] = 0.0
            stamp = make["builtin_interfaces/msg/Time"](*divmod(now, 10**9))
            header = make["std_msgs/msg/Header"](k, stamp, "")
            message = make[STATE](header, ["rod"], *np.array(values)[:, None])
            bag.write(states, now, store.serialize_ros1(message, STATE))
    found = read_bag(path, None, None)
    table = [found.time - 100, found.position, found.velocity, found.torque]
    np.testing.assert_allclose(table, TABLE, atol=1e-7)


def test_a_long_bag_is_thinned(tmp_path, monkeypatch):
    monkeypatch.setattr("mosaic_mr_ros.recordings.bag._DECODE_ALL", 100)
    found = read_bag(write(tmp_path / "bag", commands=True), None, None)
    np.testing.assert_array_equal([found.position, found.torque], TABLE[[1, 3], ::2])


def test_refusals_name_the_choices(tmp_path):
    path = write(tmp_path / "bag", names=("a", "rod"))
    for topic, joint, cause in [
        (None, None, r"\['a', 'rod'\] with --joint"),
        (None, "arm", "no joint 'arm'"),
        ("/other", "rod", "/rig/joint_states"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_bag(path, topic, joint)
    (file,) = path.glob("*.mcap")
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a readable ROS 2 bag"):
        read_bag(path, None, "rod")
    with pytest.raises(InputError, match="no ROS 2 bag"):
        read_bag(tmp_path, None, None)
