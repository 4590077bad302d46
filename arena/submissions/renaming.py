"""Knowing an entrant again in another run, where it had another name.

Version 0.1.0 named it after its file, and a namesake's arrival adds an id to both names.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from arena.submissions.people import MOODLE
from arena.submissions.systems import upload_at

_Clue = tuple[int, str]
"""The lower the number, the surer."""

_FILE, _OWNER, _NAME = range(3)


def earlier_names(now: Mapping[str, str], earlier: Mapping[str, str]) -> dict[str, str]:
    """For each bot that only seems new, its earlier name. Both give each bot's `source` by name."""
    new, old = _by_clue(now, is_earlier=False), _by_clue(earlier, is_earlier=True)
    found: dict[str, str] = {}
    taken = set(now)
    for clue in sorted(new.keys() & old.keys()):
        (name, *namesakes), before = new[clue], old[clue]
        if namesakes or (clue[0] == _NAME and len(before) > 1):
            continue
        latest = max(before, key=lambda bot: _order(earlier[bot]))
        if not (name in earlier or name in found or latest in taken):
            found[name] = latest
            taken.add(latest)
    return found


def file_of(source: str) -> str:
    return source.rpartition("/")[2]


def _by_clue(sources: Mapping[str, str], *, is_earlier: bool) -> dict[_Clue, list[str]]:
    bots = defaultdict(list)
    for name, source in sources.items():
        for clue in set(_clues(name, source, is_earlier)):
            bots[clue].append(name)
    return bots


def _clues(name: str, source: str, is_earlier: bool) -> Iterator[_Clue]:
    file = file_of(source)
    upload = upload_at(source)
    if upload or not is_earlier or name in file:  # but not a bot that a config gave its name
        yield _FILE, file
    if upload:
        yield _OWNER, f"{upload.system} {upload.owner}"
        yield _NAME if upload.system == MOODLE else _OWNER, upload.entrant
    elif is_earlier and name == file:  # perhaps a repository called ASSIGNMENT-LOGIN
        yield from ((_NAME, file[at + 1 :]) for at, letter in enumerate(file) if letter == "-")
    if file.endswith(f"-{name}"):
        yield _NAME, name


def _order(source: str) -> int:
    return upload.order if (upload := upload_at(source)) else 0
