"""Prints the tables of docs/reference/strategy-smf.md: `python -m training.guide`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import cast

import numba
import numpy as np
from tabulate import tabulate

from arena.games.cards import show_card
from arena.games.smf.sides import RANKS
from arena.lab.solver.matrix import equilibrium
from arena.lab.solver.network import Network, estimate, nash_network
from arena.lab.solver.positions import (
    COLUMNS,
    FULL,
    HAND,
    ONE,
    OTHER_HAND,
    OTHER_RESERVE,
    RESERVE,
    SMALL,
    STAGE,
    Floats,
    Indexes,
    Law,
    Positions,
    cards_in,
    counts,
    draw_moves,
    mirrored,
    opening,
)
from arena.lab.solver.solutions import answer, exact_scores, solution
from arena.lab.solver.steps import F, equilibria, pick_up, settle, step, successors

CARDS = [show_card(rank) for rank in RANKS]
GAMES = 4000
WARS = 4000

Scorer = Callable[[Positions], Floats]


def uncached(function: F) -> F:
    """`function` as machine code. A cache of it would not notice a change in the solver."""
    return cast(F, numba.njit(function))


@uncached
def war_plans(hand: int, reserve: int, stakes: int) -> Indexes:
    """The distinct ways through a war, as rows of: the hand left, the reserve left, the flip, and
    the first row that leaves the same cards."""
    plans = np.empty((6 ** (stakes + 1), 4), np.int64)
    used = 0
    for code in range(len(plans)):
        held, spare, move, digits = hand, reserve, 0, code
        for _ in range(stakes + 1):
            if not held:
                held, spare = spare, 0
            move, digits = digits % 6, digits // 6
            if not held >> 4 * move & 15:
                break
            held -= 1 << 4 * move
        else:
            twin = used
            for other in range(used):
                if plans[other, 0] == held and plans[other, 1] == spare:
                    twin = plans[other, 3]
                    if plans[other, 2] == move:
                        break
            else:
                plans[used, 0], plans[used, 1] = held, spare
                plans[used, 2], plans[used, 3] = move, twin
                used += 1
    return plans[:used]


@uncached
def war_endings(law: Law, first: Indexes, second: Indexes) -> tuple[Positions, Indexes]:
    """The distinct positions that two seats' `war_plans` lead to, and which for each pair."""
    after = np.zeros((len(first) * len(second), COLUMNS), np.int32)
    links = np.empty((len(first), len(second)), np.int64)
    known = np.zeros((len(first), len(second), 3), np.int64)
    used = 0
    for i in range(len(first)):
        for j in range(len(second)):
            a, b = first[i, 2], second[j, 2]
            ending = first[i, 3], second[j, 3], 2 if a == b else law.beats >> 6 * a + b & 1
            if not known[ending]:
                row = after[used]
                row[HAND], row[RESERVE] = first[i, 0], first[i, 1]
                row[OTHER_HAND], row[OTHER_RESERVE] = second[j, 0], second[j, 1]
                settle(law, row, a, b)
                pick_up(row)
                used += 1
                known[ending] = used
            links[i, j] = known[ending] - 1
    return after[:used], links


def look_ahead(network: Network, law: Law, positions: Positions) -> tuple[Floats, Floats]:
    """Each position's score and both seats' mixes, from its matrix of estimates."""
    return equilibria(positions, estimate(network, successors(law, positions), both_ways=True))


def war_game(network: Network, law: Law, position: Positions) -> tuple[Indexes, Floats]:
    """The first seat's plans for a war that is about to start, and the payoff of each against each
    of the other's. Nothing is learned from face-down stakes, so the whole war is one choice."""
    plans = war_plans(position[HAND], position[RESERVE], law.stakes)
    others = war_plans(position[OTHER_HAND], position[OTHER_RESERVE], law.stakes)
    endings, links = war_endings(law, plans, others)
    return plans, estimate(network, endings, both_ways=True)[links]


def show(title: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    align = ["left"] + ["right"] * (len(headers) - 1)
    table = tabulate(list(rows), headers, "pipe", disable_numparse=True, colalign=align)
    print(f"## {title}\n\n{table}\n")


def percents(shares: Iterable[float], digits: int = 0) -> list[str]:
    return [f"{share:.{digits}%}" for share in shares]


def self_play(law: Law, mixes: Callable[[Positions], Floats]) -> Positions:
    """Every position of `GAMES` games in which both seats play `mixes`."""
    rng, positions = np.random.default_rng(0), opening(law, GAMES)
    met: list[Positions] = []
    while len(positions) and len(met) < FULL.max_rounds:
        met.append(positions)
        moves = [draw_moves(mixes(seat), rng) for seat in (positions, mirrored(positions))]
        positions = step(law, positions, moves[0], moves[1])
        positions = positions[positions[:, STAGE] >= 0]
    return rng.permutation(np.concatenate(met))


def round_starts(law: Law, positions: Positions) -> Positions:
    starts: Positions = positions[positions[:, :STAGE].sum(axis=1) == law.deck]
    return starts


def undecided(positions: Positions, score: Scorer) -> Positions:
    return positions[abs(score(positions) - 0.5) < 0.3]


def worth(positions: Positions, score: Scorer) -> list[str]:
    """The points gained when one card passes from the other seat's reserve to the first's."""
    gains = []
    for rank, held in zip(RANKS, counts(positions[:, OTHER_RESERVE]).T):
        before = positions[held > 0]
        after = before.copy()
        after[:, [RESERVE, OTHER_RESERVE]] += np.array([1, -1], np.int32) * ONE[rank]
        gains.append(f"{100 * (score(after) - score(before)).mean():.0f}")
    return gains


def first_flip(score: Scorer) -> None:
    rows = []
    for name, rules in (("smf", FULL), ("smf-small", SMALL)):
        start = answer(rules)
        rows.append([f"{name}: how often", *percents(start.mix.values())])
        rows.append([f"{name}: its score", *percents(start.move_scores.values(), 1)])
    show("The first flip", ["", *CARDS], rows)
    law = Law.of(FULL)
    after = score(successors(law, opening(law))).reshape(6, 6)
    rows = [[card, *percents(row)] for card, row in zip(CARDS, after)]
    show("Your score after the first flip", ["you / they", *CARDS], rows)


def material(starts: Positions, score: Scorer) -> None:
    starts = np.concatenate([starts, mirrored(starts)])
    scores, held = score(starts), counts(starts[:, [HAND, RESERVE]]).sum(axis=1)
    sizes = range(12, 21)
    row = percents(scores[held.sum(axis=1) == size].mean() for size in sizes)
    show("Cards held", ["cards", *map(str, sizes)], [["mean score", *row]])


def wars(network: Network, positions: Positions) -> None:
    """How a rank is used in wars that the hand can pay for with a card to spare."""
    law = Law.of(FULL)
    roomy = counts(positions[:, HAND]).sum(axis=1) > law.stakes + 1
    starts = positions[roomy & (positions[:, STAGE] == law.stakes)][:WARS]
    staked, flipped, gaps = np.zeros(6), np.zeros(6), []
    for position, shown in zip(starts, look_ahead(network, law, starts)[0]):
        plans, payoffs = war_game(network, law, position)
        value, mix, _ = equilibrium(payoffs)
        flips = np.eye(6)[plans[:, 2]]
        flipped += mix @ flips
        staked += mix @ (counts(position[HAND] - plans[:, 0]) - flips)
        gaps.append(value - shown)
    held = counts(starts[:, HAND]).sum(axis=0)
    uses = {"staked": staked, "flipped": flipped, "kept": held - staked - flipped}
    rows = [[name, *percents(times / held)] for name, times in uses.items()]
    show("What becomes of a card in a war", ["", *CARDS], rows)
    print(f"Hiding the stakes moves a war's score by {100 * np.abs(gaps).mean():.1f} points.\n")


def first_war(network: Network) -> None:
    law, rows = Law.of(FULL), []
    for move, card in enumerate(CARDS):
        position = step(law, opening(law), np.array([move]), np.array([move]))[0]
        plans, payoffs = war_game(network, law, position)
        mix, stakes = np.array(equilibrium(payoffs)[1]), Counter[str]()
        for (hand, _, flip, _), weight in zip(plans.tolist(), mix):
            laid = cards_in(int(position[HAND]) - hand - ONE[RANKS[flip]])
            stakes[" ".join(map(show_card, laid))] += weight
        usual = ", ".join(f"{pair} ({p:.0%})" for pair, p in stakes.most_common(2) if p > 0.005)
        rows.append([card, usual, *percents(np.bincount(plans[:, 2], mix, 6))])
    show("A tie on the first flip", ["tied", "usual stakes", *[f"flip {c}" for c in CARDS]], rows)


def main() -> None:
    network, full, small = nash_network(), Law.of(FULL), Law.of(SMALL)
    table = solution(SMALL, everything=True, say=lambda text: print(text, file=sys.stderr))

    def estimated(positions: Positions) -> Floats:
        return estimate(network, positions, both_ways=True)

    def exact(positions: Positions) -> Floats:
        return exact_scores(table, positions)

    first_flip(estimated)
    games = self_play(full, lambda positions: look_ahead(network, full, positions)[1][:, 0])
    small_games = self_play(small, lambda positions: table.mixes[table.rows(positions)])
    starts, small_starts = round_starts(full, games), round_starts(small, small_games)
    print(f"Rounds a game: {len(starts) / GAMES:.0f}; small: {len(small_starts) / GAMES:.0f}.\n")
    rows = [
        ["smf", *worth(undecided(starts, estimated), estimated)],
        ["smf-small", *worth(undecided(small_starts, exact), exact)],
    ]
    show("Points for one more card", ["", *CARDS], rows)
    material(starts, estimated)
    wars(network, undecided(games, estimated))
    first_war(network)


if __name__ == "__main__":
    main()
