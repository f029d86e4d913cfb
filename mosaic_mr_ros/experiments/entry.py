"""A protocol file as it was typed: every value is text, and knows its line."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema, compose_yaml

_NO = ("", "~", "null", "none", "no", "false", "off")
_YES = ("yes", "true", "on")


class LineError(InputError):
    """An error that names its line already."""


@dataclass(frozen=True, eq=False)
class Entry:
    """YAML would read `no` as false, `010` as 8 and `1e-3` as text. Here a schema decides."""

    value: "str | list[Entry] | dict[str, Entry]"
    file: Path
    line: int  # of its key, if it has one
    quoted: bool = False

    @classmethod
    def read(cls, file: Path) -> "Entry":
        return cls._of(compose_yaml(file), file, 1)

    @classmethod
    def _of(cls, node: yaml.Node | None, file: Path, line: int) -> "Entry":
        if isinstance(node, yaml.SequenceNode):
            items = [cls._of(item, file, item.start_mark.line + 1) for item in node.value]
            return cls(items, file, line)
        if isinstance(node, yaml.MappingNode):
            members: dict[str, Entry] = {}
            shared: dict[str, Entry] = {}
            for key, value in node.value:
                entry = cls._of(value, file, key.start_mark.line + 1)
                if not isinstance(key, yaml.ScalarNode):
                    raise entry.error("a key must be a word")
                if key.value != "<<":
                    members[key.value] = entry
                    continue
                for merged in entry.value if isinstance(entry.value, list) else [entry]:
                    shared = merged.members() | shared
            return cls(shared | members, file, line)
        return cls(node.value if node else "", file, line, bool(getattr(node, "style", None)))

    @property
    def says_no(self) -> bool:
        return not self.value or (isinstance(self.value, str) and self.value.lower() in _NO)

    @property
    def says_yes(self) -> bool:
        return isinstance(self.value, str) and self.value.lower() in _YES

    def members(self, valid: Collection[str] | None = None) -> dict[str, "Entry"]:
        if not isinstance(self.value, dict):
            raise self.error(f"expected `key: value` lines, found {self.text()!r:.60}")
        for key, entry in self.value.items():
            if valid is not None and key not in valid:
                close = difflib.get_close_matches(key.lower()[:60], valid, n=1)
                hint = f"did you mean {close[0]}? " if close else ""
                raise entry.error(f"unknown key {key:.60} ({hint}valid: {', '.join(valid)})")
        return self.value

    def text(self) -> Any:
        """As plain lists and mappings of text."""
        return self._plain(lambda entry: entry.value)

    def typed(self) -> Any:
        """The same with decimal numbers, true and false, for a reader that has no one schema."""
        return self._plain(lambda entry: entry.value if entry.quoted else _typed(entry.value))

    def parse[T: Schema](self, schema: type[T], defaults: Mapping[str, Any] | None = None) -> T:
        members = self.members(schema.model_fields)
        with self.blamed():
            return schema.parse({**(defaults or {}), **{k: v.text() for k, v in members.items()}})

    def error(self, cause: str) -> LineError:
        return LineError(f"{self.file}, line {self.line}: {cause}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give an error the line of the key that it names, or else this entry's."""
        try:
            yield
        except LineError:
            raise
        except InputError as error:
            raise self._named(re.findall(r"\w+", str(error))).error(str(error)) from None

    def _named(self, words: list[str]) -> "Entry":
        members = self.value if isinstance(self.value, dict) else {}
        for i, word in enumerate(words):
            if word in members:
                return members[word]._named(words[i + 1 :])
        return self

    def _plain(self, scalar: Any) -> Any:
        if isinstance(self.value, dict):
            return {key: entry._plain(scalar) for key, entry in self.value.items()}
        if isinstance(self.value, list):
            return [entry._plain(scalar) for entry in self.value]
        return scalar(self)


def _typed(text: str) -> object:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False, "": None}.get(text.lower(), text)
