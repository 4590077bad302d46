"""From the `milestones` of a config to the scores that earn points, and the bots to beat."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from msgspec import Struct, json, structs

from arena.config.catalog import Catalog
from arena.config.entries import WrittenAt, claim_name, enter_named, find_bots
from arena.config.keys import FEWEST_FOR_A_VERDICT, BotSpec, MilestoneSpec
from arena.config.plugins import Entrant, Variant
from arena.errors import InputError, spelled
from arena.settings import Setting
from arena.text import listed


class Milestone(Struct, frozen=True):
    """Scoring at least `score` against the bot `beat` earns `points`."""

    name: str
    beat: str
    variant: str
    score: float
    points: float
    deals: int
    """The most that its test may take."""
    use: str
    """The name or absolute path of the bot to beat."""
    hash: str
    params: str
    """Those of the bot to beat, as JSON."""
    by_points: bool = False
    """Whether `score` is the mean of the game's own points, and not a share of the games."""
    game_has_points: bool = False
    """Whether its variant is ranked by points."""

    @property
    def goal(self) -> str:
        least = f"{self.score:g} points a game" if self.by_points else f"{100 * self.score:g}%"
        return f"{least} against {self.beat}"


Milestones = dict[Milestone, Entrant]
"""Each with its target, the bot to beat, in the config's order."""


def read_milestones(
    catalog: Catalog,
    specs: Sequence[MilestoneSpec],
    written: Setting,
    variants: Sequence[Variant],
    named: Sequence[Entrant],
    base: Path,
    file: Path | None,
) -> tuple[Milestones, WrittenAt]:
    """`named` are the bots that the config names one by one, whose names `beat` may use."""
    milestones: Milestones = {}
    places: WrittenAt = {}
    for spec, setting in zip(specs, written.items()):
        with setting.get("beat").blamed():
            target = _target(catalog, spec.beat, named, base, file)
        with setting.get("variant").blamed():
            variant = _variant(spec.variant, variants)
        has_points = variant.rank_by == "points"
        with setting.get("score").blamed():
            score, by_points = _score(str(spec.score), has_points)
        if spec.deals < (least := FEWEST_FOR_A_VERDICT * variant.match):
            raise setting.error(
                f"a verdict may need {FEWEST_FOR_A_VERDICT} matches, and those of {variant.name} "
                f"have {variant.match} deals. Give this milestone `deals: {least}`, or shorten the "
                "matches"
            )
        terms = variant.name, score, spec.points, spec.deals
        code = target.use, target.hash, json.encode(target.params, order="sorted").decode()
        unnamed = Milestone("", target.name, *terms, *code, by_points, has_points)
        name = spec.name or unnamed.goal + f" in {variant.name}" * (len(variants) > 1)
        claim_name(places, "milestone", name, setting, limited=bool(spec.name))
        milestones[structs.replace(unnamed, name=name)] = target
    return milestones, places


def _target(
    catalog: Catalog, beat: str | BotSpec, named: Sequence[Entrant], base: Path, file: Path | None
) -> Entrant:
    for entrant in named:
        if entrant.name == beat:
            return entrant
    bot = BotSpec(beat) if isinstance(beat, str) else beat
    listings, many = find_bots(catalog, bot.use, base)
    if many:
        raise InputError(f"{bot.use} is a folder of bots; name one bot to beat")
    return enter_named(listings[0], bot.name, bot.params, file)


def _score(text: str, game_has_points: bool) -> tuple[float, bool]:
    """The score to reach, and whether it is in the game's own points."""
    found = re.fullmatch(
        r"(-?\d{1,9}(?:(?:\.|,(?!\d{3}\b))\d{1,9})?)\s*(points?)?", text.strip(), re.I
    )
    number = float(found[1].replace(",", ".")) if found else 0
    if found and found[2]:
        if not game_has_points:
            raise InputError("this variant is ranked by wins, so give a score such as 60%")
        return number, True
    if game_has_points and not (0 < number <= 1 or "%" in text):
        raise InputError(
            f"{text[:40]} is unclear, as this variant is ranked by points. Write a mean for a game "
            "as in `1250 points`, or a share of games won as in `60%`"
        )
    return _share(text), False


def _share(text: str) -> float:
    """`0.6`, `0,6`, `60%` and `60` are one score."""
    found = re.fullmatch(r"(\d{1,3}(?:[.,]\d{1,9})?|\.\d{1,9})\s*(%?)", text.strip())
    number = Decimal(found[1].replace(",", ".")) if found else Decimal()
    if found and not found[2] and 1 < number < 2:
        raise InputError(
            f"{text} is unclear: a score is at most 1, so write {text}% if you mean it"
        )
    if found and (found[2] or number > 1):
        number /= 100
    if not 0 < number <= 1:
        raise InputError(
            f"give a score above 0 and up to 100%, as in 0.6 or 60%, not {text[:40]!r}"
        )
    return float(number)


def _variant(asked: str | None, variants: Sequence[Variant]) -> Variant:
    names = [variant.name for variant in variants]
    if asked is None and len(names) > 1:
        raise InputError(f"say which variant this milestone is in: {listed(names, 'or')}")
    return variants[names.index(spelled("variant", asked or names[0], names))]
