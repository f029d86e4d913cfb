import sys

import pytest

from mosaic_mr_ros.cli import main


@pytest.mark.parametrize(
    ("words", "absent", "extra"),
    [
        (["check"], "rclpy", "ros"),
        (["demo"], "rclpy", "ros"),
        (["monitor"], "rclpy", "ros"),
        (["bench", "step"], "gymnasium", "gym"),
        (["study", "realai", "--backend", "dask", "--out", "out"], "distributed", "cluster"),
    ],
)
def test_a_command_names_the_extra_that_it_lacks(
    words, absent, extra, monkeypatch, capsys, tmp_path
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, absent, None)  # as if it were not installed
    assert main(words) == 2
    assert f"pip install '.[{extra}]'" in capsys.readouterr().err


def test_training_too_short_for_its_method_writes_nothing(tmp_path, capsys):
    (tmp_path / "short.yaml").write_text("agent: {torque_limit: 15, method: paper}")
    assert main(["train", str(tmp_path / "short.yaml"), "--out", str(tmp_path / "a.npz")]) == 2
    assert "no RL module after 3 rounds" in capsys.readouterr().err
    assert not (tmp_path / "a.npz").exists()
