"""Counts over many games, from the shared kinds of event. No game is kept."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from arena.ratings.estimates import Mean
from arena.ratings.scale import score
from arena.reports.commentary import Round, Story, with_new_leaders
from arena.runs.lines import Game


def happenings(rounds: Iterable[Round]) -> dict[str, int]:
    """How many of a game's rounds had a war, had an upset, and ended with a new leader."""
    wars = upsets = lead_changes = 0
    for played, new_leader in with_new_leaders(rounds):
        wars += played.has_war
        upsets += played.has_upset
        lead_changes += new_leader is not None
    return {"wars": wars, "upsets": upsets, "lead_changes": lead_changes}


class Counts:
    def __init__(self, seats: int) -> None:
        self.deals = 0
        self.draws = 0
        self.has_flips = self.has_lead = False
        self.points = [Mean() for _ in range(seats)]
        """By seat, over the deals with a game that ended on points."""
        self.lengths: Counter[int] = Counter()
        self.ends: Counter[str] = Counter()
        self.means: defaultdict[str, Mean] = defaultdict(Mean)
        self.seats: list[Counter[float]] = [Counter() for _ in range(seats)]

    def add(self, games: Sequence[Game], stories: Iterable[Story]) -> None:
        """One deal: its game for each seating."""
        totals: Counter[str] = Counter()
        points: defaultdict[int, list[float]] = defaultdict(list)
        for game, story in zip(games, stories):
            self.has_flips |= story.has_flips
            self.has_lead |= story.has_lead
            for seat, scored in enumerate(story.final_points or ()):
                if scored is not None:
                    points[seat].append(scored)
            self.lengths[game.rounds] += 1
            self.ends[game.end] += 1
            self.draws += game.winner is None
            totals.update(happenings(story.rounds()), rounds=game.rounds)
            # The log holds a move only where the seat had two or more to choose from.
            totals["choices"] += sum(map(len, game.moves or ()))
        self.deals += 1
        for seat, all_scored in points.items():
            self.points[seat].add(sum(all_scored) / len(all_scored))
        for name, total in totals.items():
            shared_by = len(self.seats) if name == "choices" else 1
            self.means[name].add(total / len(games) / shared_by)
        for seat, scores in enumerate(self.seats):
            scores[sum(score(game.places, seat) for game in games) / len(games)] += 1
