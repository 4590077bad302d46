"""What a study found. This is the shape of its JSON."""

from typing import Any

from msgspec import Struct

from arena.ratings.estimates import Estimate
from arena.reports.study.histogram import Bin


class SkillScore(Struct, frozen=True):
    bot: str
    against: str
    deals: int
    score: Estimate


class Findings(Struct, frozen=True):
    """One column of a study. Amounts are for one game, and shares and scores run from 0 to 1."""

    name: str
    game: str
    rules: dict[str, Any]
    bots: list[str]
    deals: int
    games: int
    rounds_median: Estimate
    rounds_mean: Estimate
    rounds_p95: Estimate
    rounds_ratio: Estimate | None
    """Its mean length over the first column's."""
    histogram: list[Bin]
    ends: dict[str, Estimate]
    draws: Estimate
    wars: Estimate | None
    """None, like the next two, in a game to which it does not apply."""
    upsets: Estimate | None
    lead_changes: Estimate | None
    choices: Estimate
    """For each seat."""
    seat_scores: list[Estimate]
    seat_points: list[Estimate | None]
    """Empty unless games ended on points."""
    best_vs_random: SkillScore | None
    best_vs_simple: SkillScore | None
    forfeits: dict[str, int]


class Study(Struct, frozen=True):
    seed: str
    rule_flags: list[str]
    variants: list[Findings]
    notes: list[str]
