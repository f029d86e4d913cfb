"""The manual names code that exists, and its examples run."""

import re
from pathlib import Path

import pytest

from mosaic_mr_ros.cli import main
from mosaic_mr_ros.core.angles import wrap

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def example(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1]


@pytest.mark.parametrize(("page", "least"), [("equations.md", 40), ("architecture.md", 15)])
def test_each_named_function_exists(page, least):
    entries = re.findall(r"`([\w/]+\.py):(\w+)`", (ROOT / "docs" / page).read_text())
    assert len(entries) > least
    for file, name in entries:
        source = (ROOT / "mosaic_mr_ros" / file).read_text()
        assert re.search(rf"(def|class) {name}\b", source), f"{file}:{name}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_python_example_swings_up():
    names = {}
    exec(example("python"), names)
    assert abs(wrap(names["reading"].angle)) < 0.05


def test_the_gymnasium_example_learns():
    pytest.importorskip("gymnasium")
    page = (ROOT / "docs/python.md").read_text()
    names = {}
    exec(re.findall("```python\n(.*?)```", page, re.S)[-1], names)
    assert names["earned"] > 6.5


def test_the_training_example_is_accepted(tmp_path, capsys):
    (tmp_path / "train.yaml").write_text(example("yaml"))
    assert main(["train", str(tmp_path / "train.yaml"), "--out", str(tmp_path / "a.npz")]) == 0
    assert "2 reward, 2 forward and 4 RL" in capsys.readouterr().out
