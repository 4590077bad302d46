from math import fsum  # unlike `sum`, it rounds alike in every version of Python

from arena import Bot, SmfRules, SmfView

RANKS = "9TJQKA"


class Tracker(Bot):
    """Learns which cards the opponent flips ahead of which, and plays to beat its favourite."""

    games = ("smf",)

    @classmethod
    def plays(cls, rules: SmfRules) -> bool:
        return type(rules).beats is SmfRules.beats  # it counts on the usual order of the cards

    def __init__(self) -> None:
        # preferred[a][b] counts the flips of `a` when `b` was also to hand; old ones fade.
        self.preferred = {a: dict.fromkeys(RANKS, 0.5) for a in RANKS}
        self.could_flip = ""

    def choose(self, view: SmfView) -> str:
        self.learn(view)
        self.could_flip = view.opponent_may_hold if view.decision == "flip" else ""
        odds = {card: self.liking(card, view) for card in dict.fromkeys(view.opponent_may_hold)}
        beats = self.rules.beats

        def margin(card: str) -> float:
            return fsum(p * (beats(card, other) - beats(other, card)) for other, p in odds.items())

        return max(view.legal, key=margin) if view.decision == "flip" else view.legal[0]

    def learn(self, view: SmfView) -> None:
        # Only the first event answers the last view: any later flip was one we were forced into.
        answers = [event.cards[1 - self.seat] for event in view.events[:1] if event.kind == "flip"]
        for flipped in filter(None, answers):
            for passed_over in set(self.could_flip) - {flipped}:
                self.preferred[flipped][passed_over] += 1
                self.preferred[passed_over][flipped] *= 0.8

    def liking(self, card: str, view: SmfView) -> float:
        """How likely `card` is to be chosen ahead of every other that the opponent may hold."""
        liking = 1.0
        for other in dict.fromkeys(view.opponent_may_hold.replace(card, "")):
            ahead, behind = self.preferred[card][other], self.preferred[other][card]
            liking *= ahead / (ahead + behind)
        return liking
