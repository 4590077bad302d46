"""A search over both piles as far as they are known, with each step solved as a matrix game.

docs/reference/strategy-starr.md says what it finds.
"""

from collections import Counter
from math import fsum  # unlike `sum`, it rounds alike in every version of Python

from arena import Bot, StarrRules, StarrView

RANKS = "23456789TJQKA"
HEIGHT = {card: height for height, card in enumerate(RANKS)}
# Rough weights, tried in self-play. An Ace is worth most because only a war can take it.
WORTH = dict(zip(RANKS, (0.0, 0.0, 0.0, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.2, 3.5, 7.0)))
FREEDOM = 0.8  # the worth of being allowed to draw from the bottom next
VICTORY = 100.0

Matrix = list[list[float]]
"""Our gain for each of our moves (a row) against each of theirs, in the order of `legal`."""


class Seer(Bot):
    """Remembers both piles, looks a few flips ahead, and surrenders the wars it would lose."""

    games = ("starr",)

    @classmethod
    def plays(cls, rules: StarrRules) -> bool:
        return type(rules) is StarrRules  # its search is a copy of these rules, and of no others

    def __init__(self, depth: int = 3) -> None:
        if not isinstance(depth, int) or depth < 1:
            raise ValueError(f"depth must be a whole number from 1, not {depth!r}")
        self.depth = depth
        self.free_draw: bool = self.rules.free_draw
        self.visited: set[tuple[str, str, str]] = set()
        self.unseen_count = -1  # when `worth` and `guesses` were last worked out

    def choose(self, view: StarrView) -> str:
        position = view.pile, view.opponent_pile, view.table
        if position in self.visited and view.decision == "draw" and not view.table:
            return self.rng.choice(view.legal)  # a cycle would end in a draw at the round limit
        self.visited.add(position)
        _, first_move = solve(self.payoffs(view))
        return view.legal[0 if self.rng.random() < first_move else 1]

    def payoffs(self, view: StarrView) -> Matrix:
        everything = view.pile + view.opponent_pile + view.table + view.opponent_table
        if everything.count("?") != self.unseen_count:
            self.unseen_count = everything.count("?")
            self.worth, self.guesses = guess_unseen(everything)
        search = self.war if view.decision == "war" else self.draw
        return search(
            view.pile,
            view.opponent_pile,
            view.may_draw_bottom,
            view.opponent_may_draw_bottom,
            view.table,
            view.opponent_table,
            self.depth,
        )

    def draw(
        self, own: str, other: str, free: bool, other_free: bool, laid: str, faced: str, depth: int
    ) -> Matrix:
        """Both seats flip. `laid` and `faced` are our table and theirs."""
        own_ends, other_ends = self.ends(own, free), self.ends(other, other_free)
        return [
            [
                self.flip(rest, other_rest, then, other_then, laid + a, faced + b, depth)
                for b, other_rest, other_then in other_ends
            ]
            for a, rest, then in own_ends
        ]

    def ends(self, pile: str, free: bool) -> list[tuple[str, str, bool]]:
        """For each legal end: its card, the rest of the pile, and whether `bottom` stays legal."""
        if free and len(pile) > 1:
            return [(pile[0], pile[1:], True), (pile[-1], pile[:-1], self.free_draw)]
        return [(pile[0], pile[1:], True)]

    def flip(
        self, own: str, other: str, free: bool, other_free: bool, laid: str, faced: str, depth: int
    ) -> float:
        a, b = laid[-1], faced[-1]
        if a == "?" or b == "?":
            wins, losses, gain = self.guesses[a, b]
            gain += wins * (self.total(faced[:-1]) if other else VICTORY)
            gain -= losses * (self.total(laid[:-1]) if own else VICTORY)
            return gain + FREEDOM * (free - other_free)
        if a == b:
            if len(own) < 2 or len(other) < 2:
                return short_war(own, other)
            laid, faced = laid + own[:2], faced + other[:2]
            return solve(self.war(own[2:], other[2:], free, other_free, laid, faced, depth))[0]
        if HEIGHT[a] > HEIGHT[b]:
            own += a + b if len(laid) == 1 else self.picked_up(laid, faced)
            gain = self.worth[b] if len(laid) == 1 else self.total(faced)
        else:
            other += b + a if len(laid) == 1 else self.picked_up(faced, laid)
            gain = -self.worth[a] if len(laid) == 1 else -self.total(laid)
        return gain + self.outlook(own, other, free, other_free, depth - 1)

    def war(
        self, own: str, other: str, free: bool, other_free: bool, laid: str, faced: str, depth: int
    ) -> Matrix:
        """Both seats fight or surrender."""
        if len(own) < 2 or len(other) < 2:
            fight = short_war(own, other)
        else:
            staked = laid + own[0], faced + other[0]
            fight = solve(self.draw(own[1:], other[1:], free, other_free, *staked, depth))[0]
        won, lost = own + self.picked_up(laid, faced), other + self.picked_up(faced, laid)
        take = self.outlook(won, other, free, other_free, depth - 1) + self.total(faced)
        give = self.outlook(own, lost, free, other_free, depth - 1) - self.total(laid)
        return [[fight, take], [give, (take + give) / 2]]

    def outlook(self, own: str, other: str, free: bool, other_free: bool, depth: int) -> float:
        """What we stand to gain in the next `depth` rounds."""
        if not (own and other):
            return VICTORY if own else -VICTORY
        if depth <= 0:
            return FREEDOM * (free - other_free)
        return solve(self.draw(own, other, free, other_free, "", "", depth))[0]

    def total(self, cards: str) -> float:
        return fsum(map(self.worth.__getitem__, cards))

    def picked_up(self, takers: str, givers: str) -> str:
        """A war's table in the order that it goes under the pile."""
        if self.rules.open_wars:
            return "".join(sorted(takers + givers, key="AKQJT98?765432".index))
        pairs = [a + b for a, b in zip(takers, givers)]
        return "".join(pairs[::4] + [pair for index, pair in enumerate(pairs) if index % 4])


def short_war(own: str, other: str) -> float:
    """A war that some seat cannot finish is lost by the shorter pile."""
    return VICTORY * ((len(own) > len(other)) - (len(own) < len(other)))


def solve(matrix: Matrix) -> tuple[float, float]:
    """A zero-sum game of up to two moves a side: its value, and how often to play the first row."""
    first, last = matrix[0], matrix[-1]
    a, b, c, d = first[0], first[-1], last[0], last[-1]
    sure_first, sure_last = a if a < b else b, c if c < d else d
    if (a > c and b < d and a > b and c < d) or (a < c and b > d and a < b and c > d):
        share = (d - c) / (a - b - c + d)
        return share * a + (1 - share) * c, share
    if sure_first == sure_last:
        return sure_first, float(a + b >= c + d)
    return (sure_first, 1.0) if sure_first > sure_last else (sure_last, 0.0)


def guess_unseen(
    cards: str,
) -> tuple[dict[str, float], dict[tuple[str, str], tuple[float, float, float]]]:
    """Each card's worth, `?` included; and for each flip with a `?` in it, the chance to win, the
    chance to lose and the mean gain."""
    unseen = Counter(RANKS * 4) - Counter(cards) or Counter(RANKS)  # a `start` may exceed a deck
    odds = {card: count / unseen.total() for card, count in unseen.items()}
    guesses = {("?", "?"): (0.5, 0.5, 0.0)}
    for card in RANKS:
        lower = [other for other in odds if HEIGHT[other] < HEIGHT[card]]
        wins = fsum([odds[other] for other in lower])
        losses = 1 - wins - odds.get(card, 0)
        gain = fsum([odds[other] * WORTH[other] for other in lower]) - losses * WORTH[card]
        guesses[card, "?"], guesses["?", card] = (wins, losses, gain), (losses, wins, -gain)
    return WORTH | {"?": fsum([p * WORTH[card] for card, p in odds.items()])}, guesses
