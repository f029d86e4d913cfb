"""The pages of the manual, and their fenced blocks."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    """The language and the text of each block, in order."""
    return [(language, textwrap.dedent(text)) for _, language, text in _FENCE.findall(read(page))]


def prose(page):
    return _FENCE.sub("", read(page))
