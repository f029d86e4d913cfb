"""`joints`, `mechanism.NAME.*` and the URDF that supplies what they leave unset."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.safety.gate import Gate
from mosaic_mr_ros.safety.interlock import GuardState, Interlock
from mosaic_mr_ros.safety.settings import GuardSettings
from mosaic_mr_ros.signals.limits import Limits

SLIDE = '<limit effort="10" velocity="3" lower="-0.4" upper="0.5"/>'
FREE = '<limit effort="0" velocity="20"/>'
CART = {"kind": "prismatic", "torque_limit": 10, "max_speed": 3, "travel": [-0.4, 0.5]}
BY_HAND = {"joints": ["cart", "pole"], "mechanism": {"cart": CART, "pole": {"max_speed": 20}}}


def joint(name, kind, parent, child, inside=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{inside}</joint>'


def cart_pole(cart=SLIDE, pole=FREE, more="", kind="continuous"):
    """Out of order, and with fixed joints between and beside those that move."""
    links = "".join(f'<link name="{name}"/>' for name in "abcdefg")
    parts = [
        joint("pole", kind, "d", "e", pole),
        joint("bearing", "fixed", "c", "d"),
        joint("cart", "prismatic", "b", "c", cart),
        joint("camera", "fixed", "a", "f"),
        joint("rail", "fixed", "a", "b"),
    ]
    return f'<robot name="rig">{links}{"".join(parts)}{more}</robot>'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("urdf") / "rig.urdf"

    def read(text, **values):
        path.write_text(text)
        return GuardSettings.parse({"urdf": str(path), **values})

    return read


def dumped(limits):
    return [(name, each.model_dump()) for name, each in limits.chain.items()]


def test_a_urdf_gives_what_the_parameters_would(read):
    assert dumped(read(cart_pole())) == dumped(Limits.parse(BY_HAND))


def test_a_parameter_wins_and_the_urdf_supplies_the_rest(read):
    mechanism = {"cart": {"torque_limit": 4}, "pole": {"travel": "continuous", "torque_limit": 0}}
    hinge = '<limit effort="9" velocity="20" lower="-1" upper="1"/>'
    cart, pole = read(cart_pole(pole=hinge, kind="revolute"), mechanism=mechanism).chain.values()
    assert (cart.torque_limit, cart.max_speed, cart.travel) == (4, 3, (-0.4, 0.5))
    assert (pole.torque_limit, pole.max_speed, pole.travel) == (0, 20, None)


@pytest.mark.parametrize(
    "motors",
    [
        '<transmission><joint name="cart"/></transmission>',
        '<ros2_control><joint name="cart"><command_interface name="effort"/></joint>'
        '<joint name="pole"><state_interface name="effort"/></joint></ros2_control>',
    ],
)
def test_a_joint_without_a_motor_is_passive_whatever_its_effort(read, motors):
    strong = '<limit effort="1000" velocity="20"/>'
    assert list(read(cart_pole(pole=strong, more=motors)).driven) == ["cart"]


def test_joints_picks_one_chain_out_of_a_tree(read):
    tree = cart_pole(more=joint("wheel", "continuous", "c", "g"))
    assert read(tree, joints=["cart", "pole"]).joints == ("cart", "pole")


@pytest.mark.parametrize(
    ("text", "values", "cause"),
    [
        (cart_pole(more=joint("twin", "continuous", "c", "g")), {}, "branch.*'pole' and 'twin'"),
        (cart_pole(more=joint("fan", "continuous", "f", "g")), {}, "branch.*follow the base"),
        (cart_pole(more=joint("strut", "fixed", "f", "e")), {}, "loop.*'pole' and 'strut'"),
        (cart_pole(more=joint("tie", "fixed", "e", "a")), {}, "loop: joint '.*' leads back"),
        (cart_pole(pole=""), {}, "'pole' has no torque_limit"),
        (cart_pole(pole='<limit effort="0" velocity="0"/>'), {}, "mechanism.pole.max_speed"),
        (cart_pole(cart='<limit effort="1" velocity="3"/>'), {}, "'cart' has no travel"),
        (cart_pole(cart=SLIDE.replace("10", "0")), {}, "no joint is driven"),
        (cart_pole(cart=SLIDE.replace("10", "nan")), {}, "effort limit of joint 'cart'"),
        (cart_pole(cart=SLIDE.replace("0.5", "-0.5")), {}, r"mechanism.cart: travel must"),
        (cart_pole(), {"joints": ["cart", "rod"]}, "no joint 'rod'; those that move are"),
        (cart_pole(), {"joints": ["rail"]}, "'rail' is fixed"),
        (cart_pole(), {"joints": ["pole", "cart"]}, "'cart' follows the base, not 'pole'"),
        (cart_pole(), {"mechanism": {"rod": {}}}, "mechanism.rod is none of the joints"),
        (cart_pole(kind="floating"), {}, "'pole' has the type 'floating'"),
        (cart_pole(pole=FREE + '<mimic joint="cart"/>'), {}, "'pole' mimics"),
        (cart_pole(more=joint("tip", "fixed", "e", "z")), {}, "child of joint 'tip' is 'z'"),
        (cart_pole(more=joint("cart", "fixed", "e", "g")), {}, "two joints are named 'cart'"),
        (cart_pole(cart=SLIDE.replace("10", "${force}")), {}, "xacro"),
        (cart_pole(more="<xacro:arm/>"), {}, "xacro"),
        ('<robot xmlns:x="http://www.ros.org/wiki/xacro"><x:arm/></robot>', {}, "xacro"),
        ("<robot/>", {}, "no joint that moves"),
        ("<mujoco/>", {}, "not a URDF"),
        ("<robot", {}, "not valid XML"),
        ("", {"urdf": "absent.urdf"}, "absent.urdf.*No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "<" not in value else "",
)
def test_a_urdf_that_cannot_serve_is_refused_with_the_cause(read, text, values, cause):
    with pytest.raises(InputError, match=cause):
        read(text, **values)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.integers(0, 4)), max_size=5))
def test_any_graph_of_links_gives_a_true_chain_or_an_error(read, edges):
    kinds = {True: "continuous", False: "fixed"}
    limit = '<limit effort="1" velocity="9"/>'
    parts = [joint(f"j{i}", kinds[moves], *ends, limit) for i, (moves, *ends) in enumerate(edges)]
    links = "".join(f'<link name="{name}"/>' for name in range(5))
    try:
        names = read(f"<robot>{links}{''.join(parts)}</robot>").joints
    except InputError as error:
        assert any(cause in str(error) for cause in ("a loop", "a branch", "no joint that moves"))
        return
    assert sorted(names) == [f"j{i}" for i, edge in enumerate(edges) if edge[0]]
    carrier, met, number = {edge[2]: i for i, edge in enumerate(edges)}, [], int(names[-1][1:])
    while number is not None:
        met += [f"j{number}"] * edges[number][0]
        number = carrier.get(edges[number][1])
    assert tuple(reversed(met)) == names


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"torque_limit": 1}, "torque_limit is for one joint alone"),
        ({"upright_position": 1}, "upright_position is for one joint alone"),
        ({"joints": []}, "mechanism needs `joints`"),
        ({"joints": "cart"}, "a list of names"),
        ({"joints": ["cart", "pole", "cart"]}, "'cart' twice"),
        ({"joints": ["cart", "pole", "a.b"]}, "'a.b' cannot be"),
        ({"mechanism": "cart_pole"}, "mechanism.NAME.KEY"),
        (
            {"mechanism": {"cart": {**CART, "travel": "continuous"}}},
            "cart: a prismatic joint needs",
        ),
        ({"mechanism": {"cart": {**CART, "kind": "screw"}}}, "cart.kind.*'revolute' or"),
        ({"mechanism": {"cart": {**CART, "max_sped": 1}}}, "unknown key mechanism.cart.max_sped"),
    ],
)
def test_bad_parameters_are_refused_by_name(change, cause):
    with pytest.raises(InputError, match=cause):
        GuardSettings.parse(BY_HAND | change)


def test_the_short_form_is_one_joint_that_hangs_at_pi():
    short = {"torque_limit": 2, "travel": [-1, 5], "direction": -1, "rms_torque_limit": 1}
    rod = short | {"zero_position": 0.3, "hanging_position": math.pi}
    assert dumped(GuardSettings(joint="rod", upright_position=0.3, **short)) == dumped(
        GuardSettings(joints=["rod"], mechanism={"rod": rod})
    )


def test_a_listener_needs_no_urdf_and_names_the_limit_that_differs(read):
    sent = Gate(read(cart_pole())).state().model_dump_json()
    assert "urdf" not in sent
    interlock = Interlock()
    interlock.hear(GuardState.model_validate_json(sent))
    assert not interlock.disagreement(Limits.parse(BY_HAND))
    slower = read(cart_pole(), mechanism={"pole": {"max_speed": 9}})
    assert interlock.disagreement(slower).startswith("mechanism.pole.max_speed is 9.0 here")
    assert interlock.disagreement(Limits(torque_limit=1)).startswith("joints is unset here")
