"""Walking a format's rounds against the games that a run already has."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

import msgspec
from msgspec import Struct

from arena.config.plugins import file_of
from arena.errors import ArenaError
from arena.formats.base import Field, Format, Outcome, Pairing
from arena.games.chance import derive
from arena.results.log import FreshLedger, Ledger, game_id
from arena.results.manifest import Manifest, VariantEntry


class Gap(Struct, frozen=True):
    """A scheduled game that has not been played."""

    bots: tuple[str, ...]
    rotation: int
    deal: int


class Walk(Struct):
    """How much of a schedule has been played."""

    outcome: Outcome
    """As far as the games go."""
    found: int = 0
    """How many scheduled games have been played."""
    missing: int = 0
    """How many have not, in the first round that is incomplete."""
    first_missing: Gap | None = None

    @property
    def finished(self) -> bool:
        return not self.missing


Walker = Callable[[VariantEntry, Ledger], Walk]
"""Says how far a variant has got, given the games that the run has."""


def seating_secret(seed: str) -> str:
    """What `seated` mixes a table's order with, in a run of this seed."""
    return derive(seed, "seats").hex()


def field_of(manifest: Manifest, variant: VariantEntry, format: Format, ledger: Ledger) -> Field:
    rng = Random(int.from_bytes(derive(manifest.seed, "format", variant.name), "big"))
    places = partial(ledger.places, variant.name)
    points = None
    if variant.rank_by == "points" and isinstance(ledger, FreshLedger) and ledger.with_points:
        points = partial(ledger.points, variant.name)
    deals, entered = manifest.config.deals, [bot.name for bot in manifest.bots]
    return Field(
        variant.bots,
        variant.seats,
        deals,
        rng,
        adaptive=format.adaptive,
        places=places,
        game_points=points,
        entered=entered,
        variant=variant.name,
        match=variant.match,
        secret=seating_secret(manifest.seed) if manifest.dealing_version > 1 else "",
    )


def rounds(format: Format, field: Field) -> Iterator[Sequence[Pairing]]:
    """The format's rounds. Shared deals do not depend on results, so they make one round."""
    try:
        longest: dict[tuple[str, ...], Pairing] = {}
        for pairings in map(list, format.schedule(field)):
            _check_round(pairings, field.outcome)
            if format.adaptive:
                yield pairings
                continue
            for pairing in pairings:
                if len(pairing.deals) > len(longest.setdefault(pairing.bots, pairing).deals):
                    longest[pairing.bots] = pairing
        _check_round([], field.outcome)
        if not format.adaptive:
            yield list(longest.values())
    except Exception as error:
        where = f"the format {format.name} ({file_of(type(format))})"
        cause = error if isinstance(error, ArenaError) else repr(error)
        raise ArenaError(f"{where} failed: {cause}") from error


_OUTCOME = {
    "places": (dict[str, float], "a dict from each bot's name to its place"),
    "columns": (dict[str, dict[str, float]], "a dict of headings, each with a number by bot"),
    "verdict": (str, "one sentence"),
    "notes": (list[str], "a list of sentences"),
    "details": (dict[str, Any], "a dict of plain data"),
}


def _check_round(pairings: Sequence[object], outcome: Outcome) -> None:
    if not all(isinstance(pairing, Pairing) for pairing in pairings):
        raise ArenaError("schedule() must yield lists of what field.pair() returns")
    for name, (kind, wanted) in _OUTCOME.items():
        value = getattr(outcome, name)
        try:
            # A ladder's details grow with every round, so they are gone through once, at the end.
            if value and not (pairings and name == "details"):
                msgspec.convert(msgspec.to_builtins(value), kind)
        except (TypeError, msgspec.ValidationError) as error:
            raise ArenaError(f"field.outcome.{name} must be {wanted}: {error}") from None


def walk(manifest: Manifest, variant: VariantEntry, format: Format, ledger: Ledger) -> Walk:
    field = field_of(manifest, variant, format, ledger)
    walked = Walk(field.outcome)
    for pairings in rounds(format, field):
        for pairing in pairings:
            for rotation in pairing.rotations:
                seating = pairing.seating(rotation)
                for deals in blocks(pairing.deals, 10_000):
                    missing = ledger.missing(variant.name, seating, rotation, deals)
                    walked.found += len(deals) - len(missing)
                    walked.missing += len(missing)
                    if missing and walked.first_missing is None:
                        walked.first_missing = Gap(seating, rotation, missing[0])
        if walked.missing:
            break
    walked.outcome = field.outcome
    return walked


def blocks(deals: range, size: int) -> Iterator[range]:
    return (deals[start : start + size] for start in range(0, len(deals), size))


def missing_game(manifest: Manifest, variant: str, walked: Walk) -> str:
    """Words for the first gap in the schedule."""
    gap, hashes = walked.first_missing, {bot.name: bot.hash for bot in manifest.bots}
    assert gap is not None
    lost = game_id(variant, gap.deal, gap.rotation, gap.bots, [hashes[bot] for bot in gap.bots])
    more = f", and {walked.missing - 1:,} more" if walked.missing > 1 else ""
    return f"game {lost} is missing: deal {gap.deal} of {variant}, {' v '.join(gap.bots)}{more}"


def hole_in_log(manifest: Manifest, format: Format, ledger: Ledger) -> str:
    """A missing game that later pairings rest on. No crash leaves one, and no resume fills it."""
    for variant in manifest.variants if format.adaptive else ():
        walked = walk(manifest, variant, format, ledger)
        if walked.missing and walked.found < ledger.sizes[variant.name]:
            return (
                f"{missing_game(manifest, variant.name, walked)}. Later games were paired from "
                "its result, so it was played and has been taken out of the log. Restore "
                "games.jsonl from a copy, or start a new run"
            )
    return ""
