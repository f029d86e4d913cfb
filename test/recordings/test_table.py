import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded import csv_text, swings

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.recordings.recording import join
from mosaic_mr_ros.recordings.table import read_table

TABLE = swings()[:, :300]
CLEAN = csv_text(TABLE)
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "swing.csv"

    def read(text, **chosen):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        found = join([read_table(path, chosen)])
        return np.array([found.time, found.position, found.velocity, found.torque])

    return read


FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"([^,\n]+)", r'"\1"', CLEAN).replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", "\n  "),
    "padded": CLEAN.replace(",", " , "),
    "title": "Time, position, torque\n12 May, run 3\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank lines": CLEAN.replace("\n", "\n\n,,,\n"),
    "numpy": "# " + CLEAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,1,2,3\n",
    "heading repeated": CLEAN.replace("\n0.500", f"\n{HEADER}\n0.500"),
    "comment": CLEAN.replace("\n0.500", "\n# pushed, here\n0.500"),
    "units row": f"{HEADER}\ns,rad,rad/s,Nm\n{BODY}",
    "minus sign": CLEAN.replace("-", "−"),
    "newest first": csv_text(TABLE[:, ::-1]),
    "other order": csv_text(TABLE[::-1], "Effort (N·m),Angular velocity,Angle,t"),
    "wished for too": csv_text(TABLE[[0, 3, 1, 2, 1, 3]], "time,des_pos,meas_pos,vel,des_tau,tau"),
    "units": csv_text(
        TABLE * [[1e3], [180 / math.pi], [60 / math.tau], [1e3]],
        "time_ms,theta (°),speed [rpm],torque_mNm",
    ),
    "dates": re.sub(r"\n(\d)\.", r"\n2026-03-01T12:00:0\1.", CLEAN),
    "clock": re.sub(r"\n(\d)\.", r"\n12:00:0\1.", CLEAN),
}


@pytest.mark.parametrize("form", FORMS)
def test_reads_as_people_save(read, form):
    np.testing.assert_allclose(read(FORMS[form]), TABLE, atol=1e-7)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!"])
def test_a_first_row_without_a_time_is_left_out(read, cell):
    np.testing.assert_allclose(read(f"{HEADER}\n{cell},1,2,3\n{BODY}"), TABLE, atol=1e-7)


def test_the_controllers_log(read):
    lines = [
        "time,angle,velocity,commanded_torque,applied_torque,effort,partner_torque,trip,reward_0"
    ]
    for k, (time, angle, velocity, _) in enumerate(TABLE.T):
        trip = '"overspeed, 13 rad/s"' if k >= 250 else ""
        lines.append(f"{time},{angle},{velocity},9,{TABLE[3, k - 1]},,0,{trip},1")
    np.testing.assert_allclose(read("\n".join(lines)), TABLE[:, :249], atol=1e-7)


@pytest.mark.parametrize("autostart", [True, False])
def test_a_log_of_a_simulation_is_known_as_one(tmp_path, autostart):
    (tmp_path / "log.yaml").write_text(f"autostart: {autostart}")
    (tmp_path / "log.csv").write_text("time,angle,commanded_torque,applied_torque,trip\n0,0,0,0,")
    assert read_table(tmp_path / "log.csv", {}).simulated == autostart


def test_columns_can_be_named_with_a_unit(read):
    text = csv_text(TABLE * [[1], [180 / math.pi], [1], [1]], "time,Winkel,velocity,M")
    np.testing.assert_allclose(read(text, position="winkel [deg]", torque="M"), TABLE, atol=1e-7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no heading for time"),
        (BODY, "no heading"),
        (HEADER + "\n", "no rows of numbers"),
        (CLEAN.replace("torque", "current"), "no heading for torque among"),
        (CLEAN.replace("velocity", "position"), "could each be the position"),
        (CLEAN.replace("torque", "torque [A]"), "unknown unit of torque"),
        (CLEAN.replace("\n0.500000000,", "\n0.500000000,x"), "line 102: 'position' is 'x"),
        (CLEAN.replace(".", ","), "line 2 has more cells"),
        (CLEAN.replace(",", ";").replace("0.5", "0,5"), "one decimal mark"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (f"{HEADER}\n0,(1),(2),(3)\n{BODY}", "line 2: 'position' .* not a number"),
        ("x," * 2000, "limit of 1000"),
    ],
    ids=range(12),
)
def test_refuses_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.integers(0, 400), st.text('0.,;"\n-e#:x \t', max_size=12), st.integers(0, 30))
def test_damage_is_survived_or_refused(read, at, damage, lost):
    try:
        table = read(CLEAN[:at] + damage + CLEAN[at + lost :])
    except InputError as error:
        assert "swing.csv" in str(error)
    else:
        assert np.isfinite(table).all()
