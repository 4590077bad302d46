"""How Sporadic Missile Fire is shown and encoded."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from arena.games.cards import UNSEEN
from arena.games.presentation import Group, Presentation, cards_in_words
from arena.games.smf import SmfRules, SmfState, SmfView
from arena.games.smf.sides import RANKS

_STARTER = '''\
from arena import Bot, SmfView


class $class_name(Bot):
    """Flips the card that beats most of what the opponent may hold, and stakes its lowest."""

    games = $games

    def choose(self, view: SmfView) -> str:
        # Return one of view.legal: the ranks in your hand, lowest first, out of 9TJQKA.
        # Also see view.hand, .reserve, .table, .opponent_cards, .opponent_table and .events.
        if view.decision == "stake":
            return view.legal[0]

        def wins(card: str) -> int:
            return sum(self.rules.beats(card, other) for other in view.opponent_may_hold)

        # Chance from self.rng is the same whenever the game is played again.
        return max(view.legal, key=lambda card: wins(card) + self.rng.random())
'''

_PLURALS = dict(zip(RANKS, ("9s", "10s", "Jacks", "Queens", "Kings", "Aces")))
_STEEPNESS = 3  # a small lead is a large one: 15 of the 24 cards score over 80%


class SmfPresentation(Presentation[SmfRules]):
    best_bots = ("nash",)
    simple_bots = ("highest",)
    starter = _STARTER

    def table(self, view: SmfView) -> Iterable[Group]:
        own, other = view.seat, 1 - view.seat
        may_hold, size = view.opponent_may_hold, view.opponent_hand_size
        if size in (0, len(may_hold)):
            yield Group("hand", other, may_hold[:size])
        else:
            yield Group("hand", other, may_hold, size=size)
        # What cannot be in the hand is in the reserve, unless a pickup in mid-war has emptied that.
        rest = "".join((Counter(view.opponent_cards) - Counter(may_hold)).elements())
        reserve = view.opponent_reserve_size
        yield Group("reserve", other, rest.ljust(reserve, UNSEEN) if reserve else "")
        yield Group("table", other, view.opponent_table, played=True)
        yield Group("table", own, view.table, played=True)
        yield Group("hand", own, view.hand)
        yield Group("reserve", own, view.reserve)
        yield from self.added_to(SmfView, view)

    def facts(self, view: SmfView, names: Sequence[str]) -> Iterable[tuple[str, str]]:
        if len(view.opponent_may_hold) != view.opponent_hand_size:
            yield f"all {names[1 - view.seat]} owns", cards_in_words(view.opponent_cards)
        yield from super().facts(view, names)

    def habits(self, view: SmfView) -> Mapping[str, Collection[str]]:
        does, legal = f"{view.decision}s", view.legal
        if not set(legal) <= set(RANKS):  # a decision that a subclass has added
            return super().habits(view)
        habits = {f"{does} {_PLURALS[card]}": [card] for card in legal}
        habits[f"{does} its highest card"] = [legal[-1]]
        habits[f"{does} its lowest card"] = [legal[0]]
        if view.decision == "flip":
            rivals = view.opponent_may_hold
            wins = {card: sum(map(rivals.count, self._beaten[card])) for card in legal}
            leads = {c: wins[c] - (len(rivals) - wins[c] - rivals.count(c)) for c in legal}
            for merit, habit in (
                (wins, "flips the card that beats most of the opponent's hand"),
                (leads, "flips the card with the best odds against the opponent's hand"),
            ):
                most = max(merit.values())
                habits[habit] = [card for card in legal if merit[card] == most]
            cheapest = next((card for card in legal if leads[card] > 0), legal[0])
            habits["flips the lowest card that is likely to win"] = [cheapest]
        return habits

    def worth(self, state: SmfState) -> Sequence[float]:
        """A card counts for more the more ranks it beats, and the better those are."""
        return [
            sum(map(self._worths.__getitem__, view.hand + view.reserve)) ** _STEEPNESS
            for view in map(state.view, (0, 1))
        ]

    @cached_property
    def _beaten(self) -> dict[str, list[str]]:
        return {a: [b for b in RANKS if self.rules.beats(a, b)] for a in RANKS}

    @cached_property
    def _worths(self) -> dict[str, float]:
        beaten = self._beaten
        return {a: 3 + sum(len(beaten[b]) + 1 for b in beaten[a]) for a in RANKS}

    def actions(self) -> Sequence[str]:
        return RANKS

    def encode(self, view: SmfView) -> Sequence[float]:
        """Trained weights depend on this layout, so it must never change."""
        rules = self.rules
        of_a_rank = 2 * rules.copies
        unseen = view.opponent_table.count(UNSEEN)
        sizes = view.opponent_hand_size, view.opponent_reserve_size, unseen
        places = (
            *(view.hand, view.reserve, view.table),
            *(view.opponent_may_hold, view.opponent_cards, view.opponent_table),
        )
        stakes_due = -len(view.table) % (rules.stakes + 1)
        return [
            view.decision == "flip",
            view.decision == "stake",
            view.round / rules.max_rounds,
            stakes_due / max(rules.stakes, 1),
            *[size / (of_a_rank * len(RANKS)) for size in sizes],
            *[place.count(rank) / of_a_rank for place in places for rank in RANKS],
        ]
