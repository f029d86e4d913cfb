import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded import csv_text, swings

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.recordings.columns import scale
from mosaic_mr_ros.recordings.recording import join
from mosaic_mr_ros.recordings.table import read_table

TABLE = swings()[:, :300]
CLEAN = csv_text(TABLE)
HEADER, BODY = CLEAN.split("\n", 1)
MILLI = csv_text(TABLE * [[1], [1], [1], [1e3]], "")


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
    "units row with hyphens": f"{HEADER}\n(s),-,rad s-1,mN-m{MILLI}",
    "units row with numbers": f"{HEADER}\ns,1 rad,1 rad/s,0.001 Nm{MILLI}",
    "units above": f"s,rad,rad/s,mNm\n{HEADER}{MILLI}",
    "units in a comment": f"{HEADER}\n# units: s, rad, rad/s, mNm{MILLI}",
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


OUNCE_INCH, DEGREE = 0.00706155, math.pi / 180


@pytest.mark.parametrize(
    ("role", "factor", "headings"),
    [
        ("torque", 1, "torque|Torque (N·m)|tau_nm|torque in Nm|/rod/link/effort|M|torque_abs"),
        ("torque", 1, "Torque (measured)|torque [newton metres]|effort[0]|current_torque|tau2"),
        ("torque", 1e-3, "torque_mNm_meas|TORQUE_MNM|torque (mNm) filtered|tau/mNm|u [N mm]"),
        ("torque", 1e-3, "torque_milli_Nm|torque [1e-3 Nm]|torque {mN*m}|torque (cmd) [mNm]"),
        ("torque", OUNCE_INCH, "torque [oz-in]|torque_ozin_2|tau (in·ozf)|torque in oz in"),
        ("torque", 0.0980665, "torque [kg-cm]|torque_kgfcm|Torque (kgf.cm)|torqueKgCm"),
        ("torque", 1.355818, "torque [lb-ft]|torque_ftlbs|torque (foot pounds)"),
        ("position", 1, "angle(t)|/joint_states/rev1/position|pos_rad|m1_pos|pos_rod|position.0"),
        ("position", DEGREE, "angle_deg_meas|θ°|Angle in degrees|Winkel_deg|pos [°] 2"),
        ("position", math.tau, "pos_rev|pos (turns)|position [revolutions]"),
        ("position", 1e-3, "pos_mrad|pos [mrad]"),
        ("velocity", 1, "vel_rad_s|omega [rad s⁻¹]|speed rads/sec|velRadPerSec|theta_dot"),
        ("velocity", DEGREE, "vel_deg_s_filt|vel [°/s]|vel_dps|speed (degrees per second)"),
        ("velocity", math.tau / 60, "speed_RPM_actual|speed [r/min]|vel (rev/min)"),
        ("time", 1, "__time|seconds|elapsed_time_s|timestamp|time [sec]"),
        ("time", 1e-3, "time_ms_ros|t [msec]|time_millis|elapsed milliseconds"),
        ("time", 1e-6, "time [µs]|t_us"),
        ("time", 60, "time_min"),
    ],
)
def test_a_unit_is_converted_wherever_it_stands(role, factor, headings):
    for heading in headings.split("|"):
        assert scale(heading, role) == pytest.approx(factor, rel=1e-6), heading


@pytest.mark.parametrize(
    ("role", "headings"),
    [
        ("torque", "torque [%]|torque %|torque_pct_meas|torque_A|effort_mA_2|torque_amps|iq"),
        ("torque", "torque_counts|raw_torque|torque [Nm/A]|torque_kg|torque in N|torque_x100"),
        ("torque", "torque*1000|torque [0.1]|torque [Nm x 10]|torque_mNm [Nm]|mNm_torque|current"),
        ("torque", "torque_0.1Nm|torque (V) out|torque [0 Nm]|torque_oz|torque_Nm_100|tau [foo]"),
        ("position", "pos_counts|pos_ticks_raw|position_mm|angle [grad]|pos_deg_s|pos [V]"),
        ("velocity", "vel_m_s|speed_Hz|speed [1/s]|vel_deg|vel [rad/s^2]|speed_kmh|speed_erpm"),
        ("time", "time_ticks|time [samples]|time_10ms"),
    ],
)
def test_a_unit_that_cannot_be_converted_is_never_taken_for_si(role, headings):
    for heading in headings.split("|"):
        with pytest.raises(InputError, match=f"unknown unit of {role}"):
            pytest.fail(f"{heading} gave {scale(heading, role)}")


def test_a_motor_current_is_read_once_its_torque_is_given(read):
    text = csv_text(TABLE / [[1], [1], [1], [0.5]], "time,position,velocity,iq [A]")
    np.testing.assert_allclose(read(text, torque="iq [0.5 Nm]"), TABLE, atol=1e-7)


@pytest.mark.parametrize(("index", "first"), [("[0]", "99.8,"), (".0", "NaN,1")])
@pytest.mark.parametrize("every", [1, 40])
def test_a_plotjuggler_export(read, index, first, every):
    """One message to a row, with every field of every topic as a column."""
    series = f"""__time /a/covariance[0,1] /effort_controller/commands/data{index}
        /effort_controller/commands/layout/data_offset /imu/angular_velocity/x
        /joint_states/header/stamp /joint_states/theta/effort /joint_states/theta/position
        /joint_states/theta/velocity /torque_command/data{index}"""
    lines = [",".join(series.split()), first + "," * 8, "99.9" + "," * 9, "99.91,1,,,2,,,,,"]
    for k, (time, position, velocity, torque) in enumerate(TABLE.T):
        if k % every == 0:
            lines.append(f"{100 + time:.6f},,{torque:.9f},0,,,,,,")
        lines.append(f"{100 + time:.6f},,,,,{time},7,{position:.9f},{velocity:.9f},")
        lines.append(f"{100.001 + time:.6f},,,,3,,,,,9")
    np.testing.assert_allclose(read("\n".join(lines)), TABLE, atol=1e-6)


def test_a_command_between_two_states_counts_for_its_share(tmp_path):
    rows = "__time,pos,vel,tau|0,0,,|0,,0,|.5,,,2|1,1,,|1.25,,,6|2,2,,|4,,4,"
    (tmp_path / "a.csv").write_text(rows.replace("|", "\n"))
    found = read_table(tmp_path / "a.csv", {})
    np.testing.assert_allclose([found.velocity, found.torque], [[0, 1, 2], [math.nan, 5, 6]])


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
