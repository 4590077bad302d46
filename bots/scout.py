from math import fsum  # unlike `sum`, it rounds alike in every version of Python

from arena import Bot, SmfView


class Scout(Bot):
    """Notes what the opponent flips in each situation through a match, and plays to beat that."""

    games = ("smf",)

    def __init__(self, remembers: bool = True) -> None:
        self.flips = self.match_memory if remembers else {}
        """By situation, how often the opponent has flipped each card."""
        self.waiting: list[tuple[str, ...]] = []
        """The situations of the flip that we have not seen yet."""

    def choose(self, view: SmfView) -> str:
        self.learn(view)
        if view.decision != "flip":
            return view.legal[0]
        theirs, ours = view.opponent_may_hold, view.hand
        ranks = "".join(dict.fromkeys(theirs))
        # From the broadest to the most exact. Each corrects the one before, as far as it is known.
        self.waiting = [(), (ranks,), (ranks, "".join(view.legal)), (theirs, ours, "exactly")]
        odds = dict.fromkeys(ranks, 1 / len(ranks))
        for situation in self.waiting:
            seen = self.flips.get(situation, {})
            total = 1 + sum(seen.get(card, 0) for card in ranks)
            odds = {card: (seen.get(card, 0) + odds[card]) / total for card in ranks}
        beats = self.rules.beats

        def margin(card: str) -> float:
            return fsum(p * (beats(card, other) - beats(other, card)) for other, p in odds.items())

        best = max(map(margin, view.legal))
        return self.rng.choice([card for card in view.legal if margin(card) >= best - 0.05])

    def on_game_end(self, view: SmfView) -> None:
        self.learn(view)

    def learn(self, view: SmfView) -> None:
        # Only the first event answers our last flip: any later one we were forced into.
        for event in view.events[:1]:
            for situation in self.waiting if event.kind == "flip" else ():
                seen = self.flips.setdefault(situation, {})
                card = event.cards[1 - self.seat]
                seen[card] = seen.get(card, 0) + 1
        self.waiting = []
