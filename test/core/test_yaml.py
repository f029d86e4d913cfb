"""The one reader of YAML, and the goals that files can hold."""

import time

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import read_yaml
from mosaic_mr_ros.studies.train import TrainSettings
from mosaic_mr_ros.world.plugins.people import Partner


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("yaml") / "a.yaml"

    def read(text):
        path.write_text(text, encoding="utf-8")
        return read_yaml(path)

    return read


def chain(first, form, width, levels=12):
    """Each anchor holds the one before, `width` times."""
    rest = (f"a{k}: &a{k} {form % ', '.join([f'*a{k - 1}'] * width)}" for k in range(1, levels))
    return "\n".join([f"a0: &a0 {first}", *rest])


REFUSED = {
    "lists": (chain("[x, x]", "[%s]", 9), "aliases expand"),
    "empty lists": (chain("[]", "[%s]", 9), "aliases expand"),
    "merges": (chain("{k: 1}", "{<<: [%s]}", 9), "aliases expand"),
    "long text": (chain("x" * 50_000, "[%s]", 9, 2), "aliases expand"),
    "depth": (chain("[x]", "[%s]", 1, 2000), "nested deeper"),
    "recursion": ("a: &a [*a]", "inside its own anchor"),
    "recursive merge": ("a: &a {b: {<<: *a}}", "inside its own anchor"),
    "no anchor": ("a: *b", "undefined alias"),
    "date": ("seed: 1\nday: 2026-02-30", "line 2: '2026-02-30' is not a valid timestamp"),
    "date as key": ("2026-13-01: 1", "not a valid timestamp"),
    "time zone": ("a: 2026-01-01 10:00:00 +99:00", "not a valid timestamp"),
    "digits": ("a: " + "9" * 5000, "not a valid int"),
    "hexadecimal": ("a: 0x" + "f" * 5000, "not a valid int"),
    "sexagesimal": ("a: " + "1:" * 500 + "1.5", "not a valid float"),
    "escape": ('a: "\\UFFFFFFFF"', "a.yaml"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_quickly_and_with_the_cause(read, case):
    text, cause = REFUSED[case]
    start = time.process_time()
    with pytest.raises(InputError, match=cause):
        read(text)
    assert time.process_time() - start < 1


def test_aliases_and_merges_in_moderation_are_read(read):
    text = "c: &c {k: 0, j: [2]}\na: {x: &b {<<: *c, k: 1}}\nd: {<<: *b, i: *c}"
    assert read(text) == yaml.safe_load(text)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from([tag for tag in yaml.SafeLoader.yaml_constructors if tag]),
    st.sampled_from(
        ["", "x", "[1]", "{a: 1}", "{=: []}", "[[1]]", "-", "0b_", "é", "1:", "{[]: 1}"]
    ),
)
def test_any_tag_on_any_value_is_read_or_refused(read, tag, value):
    try:
        assert list(read(f"a: !<{tag}> {value}")) == ["a"]
    except InputError as error:
        assert "a.yaml" in str(error)


@pytest.mark.parametrize(("schema", "key"), [(TrainSettings, "goals"), (Partner.Settings, "goal")])
def test_goals_in_degrees_are_refused(schema, key):
    assert getattr(schema.parse({key: [1, -6.28]}), key) == (1, -6.28)
    with pytest.raises(InputError, match=f"{key}: must be in radians, not degrees"):
        schema.parse({key: [0, -45]})
