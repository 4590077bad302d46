"""Walking a format's rounds against the games that a run already has."""

from collections.abc import Iterator, Sequence
from functools import partial
from random import Random

from msgspec import Struct

from arena.errors import ArenaError
from arena.formats.base import Field, Format, Outcome, Pairing
from arena.games.chance import derive
from arena.runs.folder import RunFolder
from arena.runs.ledger import FreshLedger, Ledger
from arena.runs.manifest import BY_HAND, Manifest, VariantEntry
from arena.runs.reopen import format_of


class Gap(Struct, frozen=True):
    """A scheduled game that has not been played."""

    bots: tuple[str, ...]
    rotation: int
    deal: int


class Progress(Struct):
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


def empty_ledger(format: Format | None) -> Ledger:
    return FreshLedger() if format is not None and format.adaptive else Ledger()


def new_ledger(folder: RunFolder) -> Ledger:
    return empty_ledger(format_of(folder))


def field_of(manifest: Manifest, variant: VariantEntry, format: Format, ledger: Ledger) -> Field:
    rng = Random(int.from_bytes(derive(manifest.seed, "format", variant.name), "big"))
    places = partial(ledger.places, variant.name)
    deals, entered = manifest.config.deals, [bot.name for bot in manifest.bots]
    return Field(
        variant.bots,
        variant.seats,
        deals,
        rng,
        adaptive=format.adaptive,
        places=places,
        entered=entered,
    )


def rounds(format: Format, field: Field) -> Iterator[Sequence[Pairing]]:
    """The format's rounds. Shared deals do not depend on results, so they make one round."""
    try:
        if format.adaptive:
            yield from map(list, format.schedule(field))
            return
        longest: dict[tuple[str, ...], Pairing] = {}
        for pairings in format.schedule(field):
            for pairing in pairings:
                if len(pairing.deals) > len(longest.setdefault(pairing.bots, pairing).deals):
                    longest[pairing.bots] = pairing
        yield list(longest.values())
    except Exception as error:
        raise ArenaError(f"the format {format.name} failed: {error!r}") from error


def walk(manifest: Manifest, variant: VariantEntry, format: Format, ledger: Ledger) -> Progress:
    field = field_of(manifest, variant, format, ledger)
    progress = Progress(field.outcome)
    for pairings in rounds(format, field):
        for pairing in pairings:
            for rotation in range(variant.seats):
                seating = pairing.seating(rotation)
                for deals in blocks(pairing.deals, 10_000):
                    missing = ledger.missing(variant.name, seating, rotation, deals)
                    progress.found += len(deals) - len(missing)
                    progress.missing += len(missing)
                    if missing and progress.first_missing is None:
                        progress.first_missing = Gap(seating, rotation, missing[0])
        if progress.missing:
            break
    progress.outcome = field.outcome
    return progress


def blocks(deals: range, size: int) -> Iterator[range]:
    return (deals[start : start + size] for start in range(0, len(deals), size))


def outcomes(folder: RunFolder, ledger: Ledger) -> dict[str, Progress]:
    """How far each variant has got."""
    manifest, format = folder.manifest, format_of(folder)
    if format is None:
        name = manifest.config.format.get("use")
        notes = [] if name == BY_HAND else [f"The format {name} is not installed here."]
        return {variant.name: Progress(Outcome(notes=notes)) for variant in manifest.variants}
    return {variant.name: walk(manifest, variant, format, ledger) for variant in manifest.variants}
