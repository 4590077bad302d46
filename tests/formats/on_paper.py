"""Formats walked with made-up results."""

from hashlib import blake2b
from random import Random

from arena.formats.base import Field


def names(count):
    return [f"b{number:02}" for number in range(count)]


def by_name(seating, rotation, deal):
    """The bot with the earlier name always wins."""
    return tuple(sorted(seating).index(bot) + 1 for bot in seating)


def all_drawn(seating, rotation, deal):
    return (1,) * len(seating)


def by_luck(seating, rotation, deal):
    """Earlier names are a little stronger, and the rest is a fixed kind of luck."""
    luck = blake2b(repr((seating, deal)).encode()).digest()
    merit = [luck[seat] - 8 * int(bot[1:]) for seat, bot in enumerate(seating)]
    return tuple(1 + sum(other > own for other in merit) for own in merit)


def walk(
    format, bots, places=by_luck, *, seats=2, deals=4, seed=1, entered=(), variant="", points=None
):
    """Every round of pairings, and the outcome."""
    field = Field(
        bots,
        seats,
        deals,
        Random(seed),
        adaptive=format.adaptive,
        places=places,
        entered=entered,
        variant=variant,
        game_points=points,
    )
    format.check(field)
    rounds = [list(pairings) for pairings in format.schedule(field)]
    if format.adaptive:
        dealt = [deal for pairing in flat(rounds) for deal in pairing.deals]
        assert dealt == list(range(len(dealt)))
        assert len(dealt) <= format.most_deals(field)
    return rounds, field.outcome


def flat(rounds):
    return [pairing for pairings in rounds for pairing in pairings]
