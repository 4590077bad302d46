"""Verdicts on milestones, and how they follow from games.

An attempt is one bot's games against one target in one variant. It is a run folder of its own,
and serves every milestone with that target.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from arena.config.keys import FEWEST_FOR_A_VERDICT
from arena.config.milestones import Milestone
from arena.errors import InputError
from arena.formats.base import in_whole_matches
from arena.games.chance import derive
from arena.results.log import Result
from arena.stats import half_points, reaches, score_range
from arena.submissions.files import NOT_IN_WASM

MILESTONES, VERDICTS = "milestones", "milestones.json"
ENTRY = "entry"
"""Every bot's name in its attempts. Luck depends on names, so a bot's own must play no part."""

RETRY_DEALS = 3
"""After a miss, other code gets this many times the deals, so that new luck buys little."""

_FIRST_LOOK, _LONGEST_STEP = 50, 1000
_MOST_SPOILT = 0.01
"""The share of deals that a target may forfeit. Leaving them out moves a score by at most this."""
_ERRORS, _NEAR = 3.3, 0.05
"""For points: the standard errors that a verdict takes, and the deviations that count as near."""
_UNPLAYED, _SPOILT, _FORFEITED = 255, 254, 253


class Status(StrEnum):
    MET = "met"
    CLOSE = "close"
    """Too close to tell after every deal, so the bot has the benefit of the doubt."""
    MISSED = "missed"
    ABSENT = "absent"
    """The bot does not play the variant."""
    SPOILT = "spoilt"
    """The target forfeited too often for any verdict."""
    WAITING = "waiting"


class Verdict(Struct, frozen=True):
    """How one bot did at one milestone. The figures are those of its whole attempt."""

    milestone: str
    status: Status
    points: float = 0.0
    """What it earned."""
    score: float = 0.0
    """A share of the games, or mean points if the milestone is `by_points`."""
    low: float = 0.0
    high: float = 1.0
    """With `low`, the 95% range of the score."""
    deals: int = 0
    forfeits: int = 0
    """Games that the bot forfeited. Each scored 0."""
    spoilt: int = 0
    """Deals that do not count, as the target forfeited in them."""
    attempt: Annotated[str, Meta(pattern="^[0-9a-f]*$")] = ""
    """The name of the folder with its games."""
    excuse: str = ""
    """If it missed, and forfeited for what the wasm sandbox lacks, that fault."""

    @property
    def is_met(self) -> bool:
        return self.status in (Status.MET, Status.CLOSE)

    @property
    def is_settled(self) -> bool:
        """False if no mark can rest on it yet."""
        return self.status not in (Status.SPOILT, Status.WAITING)


Verdicts = dict[str, list[Verdict]]
"""By bot, in the order of the milestones."""


def earned(verdicts: Iterable[Verdict]) -> float:
    return round(sum(verdict.points for verdict in verdicts), 9)


def excuse_in(verdicts: Iterable[Verdict]) -> str:
    """Why no mark may rest on these verdicts, if a miss was not the bot's fault."""
    return next((verdict.excuse for verdict in verdicts if verdict.excuse), "")


def attempt_seed(secret: str, milestone: Milestone) -> str:
    """The seed of every bot's games against that target. No bot's own code plays a part in it."""
    return derive(secret, MILESTONES, milestone.variant, milestone.hash, milestone.beat).hex()


def own_hash(seated: str) -> str:
    """A bot's hash, from the one that it has in an attempt, where a plugin's ends in its name."""
    return seated.partition("-")[0]


def is_target(use: str, hash: str, milestones: Iterable[Milestone]) -> bool:
    """Whether a bot is itself one to beat, and so is not judged."""
    return any((use, hash) == (milestone.use, milestone.hash) for milestone in milestones)


def looks(most: int) -> Iterator[int]:
    """The numbers of deals after which the test is made."""
    deals = 0
    while deals < most:
        step = min(max(_FIRST_LOOK, deals // 3), _LONGEST_STEP - deals % _LONGEST_STEP)
        deals = min(most, deals + step)
        yield deals


def mean_range(means: Sequence[float]) -> tuple[float, float, float]:
    """The mean of deals' points, and a range that is wide enough to look at again and again."""
    mean = fmean(means or [0])
    reach = _ERRORS * _deviation(means) / math.sqrt(len(means) or 1)
    return mean, mean - reach, mean + reach


def _deviation(means: Sequence[float]) -> float:
    mean = fmean(means or [0])
    return math.sqrt(fmean([(each - mean) ** 2 for each in means] or [0]))


def mean_reaches(means: Sequence[float], threshold: float) -> bool | None:
    """Like `stats.reaches`, for points. They have no known bounds, so it goes by their spread."""
    _, low, high = (round(figure, 9) for figure in mean_range(means))
    if high < threshold:
        return False
    return True if low >= threshold - _NEAR * _deviation(means) else None


class Scores:
    """What the entry scored in each game of an attempt, in whatever order they came."""

    def __init__(
        self, seats: int, games: Iterable[Result] = (), match: int = 1, isolation: str = ""
    ) -> None:
        self._seats, self._match, self._in_wasm = seats, match, isolation == "wasm"
        self._excuses: dict[int, str] = {}
        """By the index of `_codes`."""
        self._codes = bytearray()
        """By deal and then rotation: half points, or one of the three codes."""
        self._points: dict[int, float] = {}
        """By the same index, the game's own points."""
        self.add(games)

    def add(self, games: Iterable[Result]) -> None:
        for game in games:
            seat, at = game.bots.index(ENTRY), game.deal * self._seats + game.rotation
            code = half_points(game.places, seat)
            if game.faults:
                code = _FORFEITED if any(f.seat == seat for f in game.faults) else _SPOILT
            for fault in game.faults if self._in_wasm else ():
                if fault.seat == seat and NOT_IN_WASM in fault.message:
                    self._excuses[at] = str(fault)
            self._codes = self._codes.ljust(at + 1, bytes([_UNPLAYED]))
            self._codes[at], self._points[at] = code, game.points[seat]

    def missing(self, deals: range) -> list[list[int]]:
        """For each rotation, which of `deals` it lacks."""
        codes = self._first(deals.stop)
        return [
            [deal for deal in deals if codes[deal * self._seats + rotation] == _UNPLAYED]
            for rotation in range(self._seats)
        ]

    def wanted(self, milestones: Iterable[Milestone]) -> int:
        """How many deals the next test needs. 0 if every milestone has its verdict."""
        tests = map(self._test, milestones)
        return min((deals for status, deals in tests if status is Status.WAITING), default=0)

    def verdicts(self, milestones: Sequence[Milestone], attempt: str) -> list[Verdict]:
        tests = list(map(self._test, milestones))
        deals = max(0 if status is Status.WAITING else deals for status, deals in tests)
        counts = self._counts(deals)
        score = sum(share * times for share, times in counts.items()) / max(counts.total(), 1)
        figures = {False: (score, *score_range(counts)), True: mean_range(self._means(deals))}
        excuses = (text for at, text in self._excuses.items() if at < deals * self._seats)
        found, excuse = [], min(excuses, default="")
        for milestone, (status, _) in zip(milestones, tests):
            mean, low, high = (round(figure, 6) for figure in figures[milestone.by_points])
            verdict = Verdict(
                milestone.name,
                status,
                points=milestone.points if status in (Status.MET, Status.CLOSE) else 0.0,
                score=mean,
                low=low,
                high=high,
                deals=deals,
                forfeits=self._first(deals).count(_FORFEITED),
                spoilt=deals - counts.total() * self._match,
                attempt=attempt,
                excuse=excuse if status is Status.MISSED else "",
            )
            found.append(verdict)
        return found

    def _test(self, milestone: Milestone) -> tuple[Status, int]:
        """The status, and the number of deals that gives it or that it waits for."""
        for look in looks(milestone.deals):
            deals = in_whole_matches(look, self._match)
            if _UNPLAYED in self._first(deals):
                return Status.WAITING, deals
            counts = self._counts(deals)
            spoilt = deals - counts.total() * self._match
            if spoilt > _MOST_SPOILT * milestone.deals:
                return Status.SPOILT, deals
            if not milestone.by_points:
                found = reaches(counts, milestone.score)
            elif deals >= FEWEST_FOR_A_VERDICT * self._match:  # fewer say little of the spread
                found = mean_reaches(self._means(deals), milestone.score)
            else:
                continue
            if found is not None and spoilt <= _MOST_SPOILT * deals:
                return Status.MET if found else Status.MISSED, deals
        return Status.CLOSE, deals

    def _first(self, deals: int) -> bytes:
        size = deals * self._seats
        return bytes(self._codes[:size]).ljust(size, bytes([_UNPLAYED]))

    def _counts(self, deals: int) -> Counter[float]:
        """How many of the first `deals` gave each score, without those that the target spoilt.

        The deals of a match count as one.
        """
        codes, games = self._first(deals), self._seats * self._match
        counts = Counter[float]()
        for deal, times in Counter(zip(*(codes[game::games] for game in range(games)))).items():
            if _SPOILT not in deal:
                halves = sum(code for code in deal if code != _FORFEITED)
                counts[halves / (2 * (self._seats - 1) * games)] += times
        return counts

    def _means(self, deals: int) -> list[float]:
        """The mean points of each that `_counts` counts."""
        codes, games = self._first(deals), self._seats * self._match
        whole = (at for at in range(0, len(codes), games) if _SPOILT not in codes[at : at + games])
        return [fmean(self._points[at + game] for game in range(games)) for at in whole]


def read_verdicts(folder: Path) -> Verdicts:
    """Those of a finished run. Empty if it has none."""
    path = folder / VERDICTS
    if not path.is_file():
        return {}
    try:
        return msgspec.json.decode(path.read_bytes(), type=Verdicts)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def spoilt_remarks(
    milestones: Sequence[Milestone], verdicts: Mapping[str, list[Verdict]]
) -> list[str]:
    """A sentence for each milestone whose target forfeited."""
    said = []
    for milestone, column in zip(milestones, zip(*verdicts.values())):
        if unjudged := sum(verdict.status is Status.SPOILT for verdict in column):
            said.append(
                f"{milestone.beat} forfeits too often, so {unjudged:,} of the bots have no verdict "
                f"on {milestone.name!r}; mend it"
            )
        elif any(verdict.spoilt for verdict in column):
            said.append(f"{milestone.beat} forfeited in a few deals, which count for no milestone")
    return list(dict.fromkeys(said))
