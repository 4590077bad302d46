from collections import Counter
from typing import Any

import full_game
import small_game
from opponent_model import Opponent

from arena import Bot, SmfRules, SmfView

FULL = SmfRules()
SMALL = SmfRules(copies=1, open_wars=True)

GUESSES = 8
"""How many of the opponent's possible hands a flip is weighed against."""
FLOAT = 0.02
"""The expected score that may be gambled before the opponent has given anything."""
SHARE = 0.6
"""How much of the purse one bet may risk. A purse that is emptied is slow to fill again."""
SUSPICION = 0.15
"""The weight of any card as an unseen stake, beside what good play would have staked."""


class Nash(Bot):
    """The exact equilibrium in smf-small; in smf a learned one, which also notices habits."""

    games = ("smf",)

    @classmethod
    def plays(cls, rules: SmfRules) -> bool:
        if type(rules) is not SmfRules:  # a subclass may change any rule
            return False
        # Its games end long before the usual round limit, so a later one changes nothing.
        return rules.max_rounds >= FULL.max_rounds and any(
            (rules.upsets, rules.stakes, rules.copies, rules.open_wars)
            == (known.upsets, known.stakes, known.copies, known.open_wars)
            for known in (FULL, SMALL)
        )

    def __init__(self) -> None:
        self.opponent = Opponent()
        self.war = (0, 0)
        """The round, and how many of our cards will be on the table when `plan` is done."""
        self.plan = ""
        self.contest: full_game.Contest | None = None
        """The game that `plan` is for, until its flip has been seen."""
        self.mix: Any = None
        self.purse = FLOAT
        """The expected score that we may risk. The opponent's mistakes add to it."""
        self.suspects: dict[str, float] = {}
        """How many of each rank it has probably staked unseen since it last picked up."""
        self.picked_up = False
        """Whether it has picked up since `plan` was made."""

    def choose(self, view: SmfView) -> str:
        due = -len(view.table) % 3  # the stakes before the next flip
        if self.rules.open_wars:
            return self.rng.choices(*small_game.mix(view, due))[0]

        self.watch(view)
        self.opponent.watch(view)
        if self.war != (view.round, len(view.table) + due + 1):
            # Face-down stakes tell neither seat anything, so a whole war is chosen at once.
            self.war = view.round, len(view.table) + due + 1
            guesses = self.opponent.weigh(self.guesses(view, 1 if due else GUESSES))
            self.contest = full_game.contest((view.hand, view.reserve), guesses, due)
            # The equilibrium forgives many mistakes. Gambling on more of them is safe so long as
            # only the opponent's gifts are risked (Ganzfried and Sandholm's safe exploitation).
            self.mix = self.contest.bet(SHARE * self.purse, self.opponent.forecast(guesses, due))
            self.plan = self.rng.choices(self.contest.plans, self.mix.clip(0).tolist())[0]
            self.picked_up = False
        return self.plan[-1 - due]

    def watch(self, view: SmfView) -> None:
        stakes = len(self.plan) - 1
        for at, event in enumerate(view.events):
            if event.kind == "pickup" and event.seat != view.seat:
                self.suspects, self.picked_up = {}, True
            elif event.kind == "flip" and self.contest:
                flipped, staked = str(event.cards[1 - view.seat]), None
                if stakes and event.seat == view.seat:  # the next event shows what we captured
                    staked = "".join(map(str, view.events[at + 1].cards[-1 - stakes : -1]))
                elif stakes and not self.picked_up:
                    for rank, copies in self.contest.likely_stakes(flipped).items():
                        self.suspects[rank] = self.suspects.get(rank, 0) + copies
                self.purse += self.contest.gain(self.mix, flipped, staked)
                self.contest = None

    def guesses(self, view: SmfView, count: int) -> full_game.Guesses:
        """Hands and reserves that the opponent may have, each with its probability."""
        if len(view.opponent_may_hold) == view.opponent_hand_size:
            count = 1
        drawn = Counter(self.guess(view) for _ in range(count))
        return tuple((side, times / count) for side, times in drawn.items())

    def guess(self, view: SmfView) -> full_game.Side:
        hand = list(view.opponent_may_hold)
        rest = list((Counter(view.opponent_cards) - Counter(hand)).elements())
        self.rng.shuffle(rest)
        suspects = dict(self.suspects)
        while len(hand) > view.opponent_hand_size:
            weights = [SUSPICION + max(suspects.get(c, 0), 0) / hand.count(c) for c in hand]
            card = self.rng.choices(hand, weights)[0]
            suspects[card] = suspects.get(card, 0) - 1
            hand.remove(card)
            rest.append(card)
        # What is left over after the reserve is filled lies face down on the table.
        return "".join(hand), "".join(sorted(rest[: view.opponent_reserve_size]))
