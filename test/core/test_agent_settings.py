import subprocess
import sys

import pytest

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.errors import InputError


@pytest.mark.parametrize(
    "content",
    [
        b"torque_limit: 15\ntorque_cost: 0.005\n",
        b"torque_limit: 15.0\r\ntorque_cost: 5e-3  # as Python writes it\r\n",
        "\ufeff---\ntorque_limit: '15'\n\ntorque_cost: .005".encode(),
        "torque_limit: 15\ntorque_cost: 0.005\n".encode("utf-16"),
    ],
)
def test_yaml_as_people_save_it(tmp_path, content):
    (tmp_path / "a.yaml").write_bytes(content)
    assert Agent.from_yaml(tmp_path / "a.yaml").settings == (
        Agent(torque_limit=15.0, torque_cost=0.005).settings
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "torque_limit is required"),
        ("torque_limit: 1\nmax_sped: 3", "unknown key max_sped .did you mean max_speed"),
        ("torque_limit: -1", "torque_limit: .*greater than 0"),
        ("torque_limit: .nan", "torque_limit"),
        ("torque_limit: yes", "torque_limit: true or false"),
        ("torque_limit: 1,5", "torque_limit: .*'1,5'"),
        ("torque_limit: 1\ntorque_limit: 9", "line 2 repeats"),
        ("torque_limit: 1\nmethod: best", "method: .*'default'"),
        ("torque_limit: 1\ntravel: [2, 1]", "travel: .*lower < upper"),
        ("torque_limit: 1\ntravel: [0, 360]", "travel: .*6 turns"),
        ("- 1", "expected `key: value`"),
        pytest.param("a: " + "[" * 5000, "nested deeper", id="deep"),
        pytest.param("#" * 300_000, "larger than", id="large"),
    ],
)
def test_bad_settings_are_refused_by_name(tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=f"a.yaml.*{cause}"):
        Agent.from_yaml(tmp_path / "a.yaml")


def test_the_torque_cost_scales_with_the_limit():
    assert Agent(torque_limit=15).settings.cost == pytest.approx(0.005)
    assert Agent(torque_limit=1.5).settings.cost == pytest.approx(0.5)


def test_the_agent_needs_no_ros():
    script = "import sys; from mosaic_mr_ros import Agent; sys.exit('rclpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_no_break_spaces_count_as_spaces(tmp_path):
    path = tmp_path / "pasted.yaml"
    path.write_text("torque_limit:\u00a04\u00a0\nseed: 3\u00a0# pasted\n", encoding="utf-8")
    assert Agent.from_yaml(path).settings == Agent(torque_limit=4, seed=3).settings
