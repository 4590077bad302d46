"""How each course system lays out its download, and so whose each file is."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise, takewhile
from typing import Any

import yaml
from msgspec import Struct

from arena.submissions.files import (
    CODE,
    MAX_BYTES,
    File,
    Item,
    Unusable,
    blame,
    has_code,
    is_litter,
    may_be_code,
    visible,
)
from arena.submissions.people import CANVAS, GITHUB, MOODLE, Person, squashed
from arena.submissions.zips import InZip
from arena.text import printable

METADATA = "submission_metadata.yml"

BLACKBOARD, BRIGHTSPACE, GRADESCOPE = "blackboard", "brightspace", "gradescope"

_CANVAS = re.compile(
    r"(?:(?P<name>[^A-Z\s.]*?)_)??(?:(?P<late>LATE|late)_)?"
    r"(?P<id>(?<=_)[1-9]\d{0,19}|anon_[A-Za-z\d]{5})_"
    r"(?:(?P<upload>[1-9]\d{0,19})_(?P<file>.+)|(?:text|link)\.html)",
    re.S,
)
_MOODLE = re.compile(
    r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_(?P<kind>[a-z]+)_?(?P<file>.*)", re.S
)
# The word before the time is "attempt", in the course's language.
_BLACKBOARD = re.compile(
    r"(?P<owner>[^_]*_.+?)_[^_]+_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))", re.S
)
_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (?P<date>(?:[^-]{0,20}\d{4}[^-\d]{0,4}|[\d-]{10})) "
    r"(?P<hour>\d\d?)[ h_.]{0,3}(?P<minute>\d\d)(?: ?(?P<half>[AaPp])\.? ?[Mm]\.?)?"
    r"(?: ?- (?P<file>.+))?",
    re.S,
)
# How each month starts in English, French, Spanish, Portuguese, Dutch and German.
_MONTHS = """ja|ene f mar|maa|mrt ap|av|ab may|mai|mei jun|juin jul|juil au|ao|ag
    s o n d[eiz]""".split()  # noqa: SIM905
_LONGEST = 1_000

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOP_KEY = re.compile(rb"\n(?=[^\s#])")
_DEEPEST = 100


class Upload(Struct, kw_only=True):
    """One file or folder of a download, and whose it is."""

    system: str
    owner: str
    """The same for all that one person, or one group, handed in."""
    entrant: str
    people: list[Person]
    item: Item
    name: str | None = ""
    """Its original name; empty for a folder of their files; None if it is no uploaded file."""
    attempt: str = ""
    order: int = 0
    """Larger for a later one."""
    download: str = ""
    """The zip or folder that it came in, with a final `/`, if that is within the one read."""

    @property
    def source(self) -> str:
        return self.download + self.item.name


def recognise(folder: str, items: Sequence[Item]) -> tuple[list[Upload], list[Item]]:
    """The uploads among the `items` of a folder of that name, and the other items."""
    items = [item for item in items if not item.name.startswith("._")]
    named = [item for item in items if len(item.name) < _LONGEST]
    readers = _gradescope, _moodle, _blackboard, _brightspace, _canvas, partial(_github, folder)
    systems = [list(reader(named)) for reader in readers]
    # A file's own name could look like another system's, so the commonest system goes first.
    claimed: dict[Item, Upload] = {}
    for uploads in sorted(systems, key=len, reverse=True):
        for upload in uploads:
            claimed.setdefault(upload.item, upload)
    return list(claimed.values()), [item for item in items if item not in claimed]


def people_named_by(source: str) -> list[Person]:
    """Whose a file is, as far as its path alone says."""
    *_, folder, name = "", *source.split("/")
    uploads, _ = recognise(folder, [InZip(name, {})])
    return uploads[0].people if uploads else []


def is_repository(folder: Item) -> bool:
    with suppress(Unusable), blame():
        return any(child.name == ".git" for child in folder.children())
    return False


def tidy(name: str) -> str:
    """A name as it can be shown and compared, whichever system wrote it."""
    return printable(unicodedata.normalize("NFC", name))


def _canvas(items: Sequence[Item]) -> Iterator[Upload]:
    matches = {item: match for item in items if (match := _CANVAS.fullmatch(item.name))}
    if _could_be_chance(matches, items):
        return
    for item, match in matches.items():
        name = tidy(match["name"] or "")
        yield Upload(
            system=CANVAS,
            owner=match["id"],
            entrant=f"{name}_{match['id']}".lstrip("_"),
            people=[Person(name=name, ids={CANVAS: match["id"]}, late=bool(match["late"]))],
            item=item,
            name=match["file"],
            attempt=match["late"] or "",
            order=int(match["upload"] or 0),
        )


def _could_be_chance(matches: dict[Item, re.Match[str]], items: Sequence[Item]) -> bool:
    """Whether names only look like Canvas's, as `mcts_100_2_fast.py` does.

    Canvas gives each file of a whole school a number of its own.
    """
    for match in matches.values():
        is_small = match["upload"] and int(match["upload"]) < 1_000
        if not is_small or match["late"] or match["file"].partition(".")[0] == "bot":
            return False
    numbers = {match["upload"] for match in matches.values()}
    others = [item for item in visible(items) if item not in matches and may_be_code(item)]
    return bool(others) or len(numbers) < max(2, len(matches))


def _moodle(items: Sequence[Item]) -> Iterator[Upload]:
    for item in items:
        if match := _MOODLE.fullmatch(item.name):
            name, file = tidy(match["name"]), match["file"]
            if not item.is_folder and file.lower() in {"", *CODE}:
                file = f"bot{file}"
            yield Upload(
                system=MOODLE,
                owner=f"{name}_{match['id']}",
                entrant=name,  # the number differs from one assignment to the next
                people=[Person(name=name, ids={MOODLE: match["id"]} if match["id"] else {})],
                item=item,
                name=file if match["kind"] == "file" else None,
            )


def _blackboard(items: Sequence[Item]) -> Iterator[Upload]:
    matches = {item: match for item in items if (match := _BLACKBOARD.fullmatch(item.name))}
    people, originals = {}, {}
    for item, match in matches.items():
        if not match["file"]:
            lines = _receipt(item)
            # The assignment's title can hold a `_`, and so can a username; the receipt tells.
            said = re.search(r"[:：] ?(.*) \(([^()]+)\)\s*$", lines[0][:_LONGEST])
            if said and match["owner"].endswith(f"_{said[2]}"):
                people[match["owner"]] = Person(name=tidy(said[1]), ids={BLACKBOARD: tidy(said[2])})
            values = [line.partition(": ")[2].strip() for line in lines if line[:1].isspace()]
            for original, stored in pairwise(values):
                if stored.startswith(match["owner"]):
                    originals[stored] = re.split(r"[/\\:\0]", original)[-1]
    for item, match in matches.items():
        owner = match["owner"]
        person = people.get(owner) or Person(ids={BLACKBOARD: tidy(owner.rpartition("_")[2])})
        yield Upload(
            system=BLACKBOARD,
            owner=owner,
            entrant=person.ids[BLACKBOARD],
            people=[person],
            item=item,
            name=match["file"] and (originals.get(item.name) or match["file"]),
            attempt=match["time"],
            order=int(match["time"].replace("-", "")),
        )


def _brightspace(items: Sequence[Item]) -> Iterator[Upload]:
    for item in items:
        if match := _BRIGHTSPACE.fullmatch(item.name):
            name, order = tidy(match["name"]), _minute_of(match)
            yield Upload(
                system=BRIGHTSPACE,
                owner=match["id"],
                entrant=name,
                people=[Person(name=name, ids={BRIGHTSPACE: match["id"]})],
                item=item,
                name=match["file"] or "",
                attempt=str(order),
                order=order,
            )


def _minute_of(match: re.Match[str]) -> int:
    """A number that grows with the time in one of Brightspace's names."""
    numbers = [int(number) for number in re.findall(r"\d+", match["date"])]
    word = squashed(max(re.findall(r"[^\W\d]+", match["date"]), key=len, default=""))
    month = next((n for n, start in enumerate(_MONTHS, 1) if re.match(start, word)), 0)
    *rest, day = [number for number in numbers if number < 100] or [0]
    year, hour = max(numbers, default=0), int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] in "Pp")
    return int(f"{year}{month or sum(rest):02}{day:02}{hour:02}{match['minute']}")


def _receipt(item: Item) -> list[str]:
    with suppress(Unusable), blame():
        if not item.is_folder and (file := item.files().get(item.name)):
            return file.head().decode(errors="replace").split("\n")
    return [""]


def _gradescope(items: Sequence[Item]) -> Iterator[Upload]:
    by_name = {item.name: item for item in items}
    submitters = {}
    with suppress(Unusable), blame():
        if METADATA in by_name and (file := by_name[METADATA].files().get(METADATA)):
            submitters = _submitters(file)
    for folder, people in submitters.items():
        item = by_name.get(folder) or InZip(folder, {})
        yield Upload(
            system=GRADESCOPE,
            owner=" ".join(sorted(str(person) for person in people)),
            entrant=tidy(" & ".join(p.name or p.ids.get("email", folder) for p in people)),
            people=people,
            item=item,
            name="" if item.is_folder else item.name,
            attempt=folder,
            order=int(re.sub(r"\D", "", folder)[:20] or 0),
        )


def _submitters(metadata: File) -> dict[str, list[Person]]:
    """Who handed in each of Gradescope's folders. A damaged record costs no other."""
    found = {}
    for block in _blocks(metadata) if metadata.size <= MAX_BYTES else ():
        folder = ""
        people: defaultdict[int, dict[str, str]] = defaultdict(dict)
        with suppress(yaml.YAMLError):
            for path, value in _scalars(block):
                match path:
                    case [str(folder), ":submitters", int(number), str(key)] if value:
                        people[number][key.lstrip(":")] = value
        if people:
            found[folder] = sorted(map(_person, people.values()), key=lambda person: person.name)
    return found


def _person(fields: dict[str, str]) -> Person:
    ids: dict[str, str] = {kind: fields[kind] for kind in ("sid", "email") if kind in fields}
    return Person(name=fields.get("name", ""), ids=ids)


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


def _github(folder: str, items: Sequence[Item]) -> Iterator[Upload]:
    """Classroom calls a repository ASSIGNMENT-LOGIN, and clones into ASSIGNMENT-submissions."""
    folders = [item for item in items if item.is_folder and not is_litter(item.name)]
    prefix = folder.removesuffix("submissions") if folder.endswith("-submissions") else None
    repositories = [item for item in folders if prefix and item.name.startswith(prefix)]
    if prefix is None or not repositories:
        repositories = [item for item in folders if is_repository(item)]
        if len(repositories) < 2:
            return
        names = [item.name for item in repositories if "-" in item.name]
        words = zip(*(name.split("-")[:-1] for name in names))
        shared = takewhile(lambda column: len(set(column)) == 1, words)
        prefix = "".join(f"{column[0]}-" for column in shared if 2 * len(names) > len(repositories))
    logins = {tidy(item.name.removeprefix(prefix) or item.name): item for item in repositories}
    # Accepting an assignment again makes LOGIN-1. Only a roster can say that it is another login.
    again = {login: login[:-2] for login in logins if re.fullmatch(r".+-\d", login)}
    again = {new: old for new, old in again.items() if old in logins and not has_code(logins[old])}
    for login, item in logins.items():
        first = again.get(login, login)
        yield Upload(
            system=GITHUB,
            owner=first,
            entrant=first,
            people=[Person(other_ids=(login,) * (login in again), ids={GITHUB: first})],
            item=item,
            attempt=login,
            order=int(login[-1]) if login in again else 0,
        )
