"""The manual names what exists, and leaves no public name out."""

import re
import xml.etree.ElementTree as ElementTree
from importlib.metadata import version

import pytest
from pages import PAGES, ROOT, prose, read
from typed_commands import PACKAGE, launch_arguments, services, topics

from mosaic_mr_ros.apps.configuration import SCHEMAS
from mosaic_mr_ros.apps.reference import reference
from mosaic_mr_ros.cli import COMMANDS

each_page = pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)


def test_the_parameter_tables_are_current():
    assert read("docs/parameters.md") == reference(), "a schema has changed: run `make docs`"


@each_page
def test_each_named_file_and_function_exists(page):
    for file, name in re.findall(r"`(\w+/[\w/]+\.py):?(\w*)`", prose(page)):
        source = read(file if file.startswith("test/") else f"{PACKAGE}/{file}")
        assert re.search(rf"(def|class) {name}\b", source), f"{file}:{name}"


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_links_every_page():
    assert set(re.findall(r"\(docs/(\w+\.md)", read("README.md"))) == {p.name for p in PAGES[1:]}


def test_the_source_points_to_pages_that_exist():
    files = [*ROOT.glob(f"{PACKAGE}/**/*.py"), *ROOT.glob("config/**/*.yaml"), "package.xml"]
    named = {page for file in files for page in re.findall(r"docs/(\w+\.md)", read(file))}
    assert "rig.md" in named and named <= {page.name for page in PAGES}


def test_every_command_topic_service_and_launch_argument_is_named():
    launched = [file.name for file in (ROOT / "launch").glob("*.launch.py")]
    public = [
        *(f"mosaic-mr {command}" for command in COMMANDS),
        *topics(),
        *(f"{node}/{service}" for node in SCHEMAS for service in services(node)),
        *launched,
        *(f"{name}:=" for file in launched for name in launch_arguments(file)),
    ]
    manual = "".join(map(read, PAGES))
    assert [name for name in public if name not in manual] == []


def test_ros_and_pip_see_one_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == version("mosaic_mr_ros")
