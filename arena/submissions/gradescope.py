"""Gradescope's submission_metadata.yml, which says whose each numbered folder is."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml
from msgspec import Struct

from arena.submissions.files import MAX_BYTES, File
from arena.submissions.people import Person

METADATA = "submission_metadata.yml"

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOP_KEY = re.compile(rb"\n(?=[^\s#])")
_DEEPEST = 100


class Record(Struct, frozen=True):
    people: list[Person]
    history: list[str]
    """The folders that their earlier submissions had."""


def read_metadata(file: File) -> dict[str, Record]:
    """By folder. A record that is damaged is left out, and costs no other."""
    records = {}
    for block in _blocks(file) if file.size <= MAX_BYTES else ():
        folder, history = "", []
        people: defaultdict[int, dict[str, str]] = defaultdict(dict)
        with suppress(yaml.YAMLError):
            for path, value in _scalars(block):
                match path:
                    case [str(folder), ":submitters", int(number), str(key)] if value:
                        people[number][key.lstrip(":")] = value
                    case [_, ":history", _, ":id"]:
                        history.append(f"submission_{value}")
        if people:
            records[folder] = Record([_person(fields) for fields in people.values()], history)
    return records


def _person(fields: dict[str, str]) -> Person:
    return Person(fields.get("name", ""), {k: fields[k] for k in ("sid", "email") if k in fields})


def _blocks(file: File) -> Iterator[bytes]:
    """One submission at a time, as the whole file holds every autograder's output."""
    block = bytearray()
    for chunk in file.chunks():
        first, *others = _TOP_KEY.split(bytes(block[-1:]) + chunk)
        block[-1:] = first
        for other in others:
            yield bytes(block)
            block = bytearray(other)
    yield bytes(block)


def _scalars(block: bytes) -> Iterator[tuple[list[Any], str]]:
    """Each value, as text, under its keys and positions. Ruby's tags and aliases are not built."""
    path: list[Any] = []  # None stands where a mapping's next key is awaited
    for event in yaml.parse(block, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            path.append(0 if isinstance(event, yaml.SequenceStartEvent) else None)
            if len(path) > _DEEPEST:
                return
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            path.pop()
        elif not isinstance(event, yaml.NodeEvent):
            continue
        value = event.value if isinstance(event, yaml.ScalarEvent) else ""
        if path and path[-1] is None:
            path[-1] = value
        elif path:
            yield path, value
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
