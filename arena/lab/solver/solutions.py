"""What `arena solve` says of a position: exact where the game is small, and estimated in smf.

A game with one copy of each rank and nothing hidden is solved position by position, and its table
is kept on disk between commands.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from itertools import combinations_with_replacement
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from arena.errors import ArenaError, InputError
from arena.games.core import GameRules
from arena.games.smf import SmfRules
from arena.games.smf.sides import RANKS
from arena.lab.solver.network import estimate, nash_network
from arena.lab.solver.positions import (
    FULL,
    HAND,
    OTHER_HAND,
    STAGE,
    Floats,
    Indexes,
    Law,
    Positions,
    bag,
    between_rounds,
    can_be_solved,
    cards_in,
    counts,
    final_scores,
    keys,
    mirrored,
    opening,
    plays_like,
    uniform,
)
from arena.lab.solver.steps import equilibria, move_scores, successors

SETTLED = 1e-10
"""A value that moves less than this in a sweep is left alone."""
MAX_SWEEPS = 3000
CHUNK = 50_000
FORMAT = 1
"""Raised when a table of the same rules would come out differently."""

Say = Callable[[str], None]


def every_layout() -> Positions:
    """Every way to share the twelve cards between rounds, whether or not play can lead to it."""
    two_cards = [np.bincount(p, minlength=4) for p in combinations_with_replacement(range(4), 2)]
    bags = np.zeros((1, 4), np.int32)
    for _ in range(6):
        bags = (bags[:, None] << 4 | np.array(two_cards, np.int32)).reshape(-1, 4)
    positions = between_rounds(bags)
    return positions[(positions[:, HAND] > 0) & (positions[:, OTHER_HAND] > 0)]


class Solution(NamedTuple):
    """The first seat's score and mix in each position, in the order of `keys`."""

    keys: Indexes
    scores: Floats
    mixes: Floats

    def holds(self, positions: Positions) -> bool:
        return bool(np.isin(keys(positions), self.keys).all())

    def rows(self, positions: Positions) -> Indexes:
        return self.keys.searchsorted(keys(positions))


class Graph:
    """Every position that play can lead to from `roots` or their mirror images."""

    def __init__(self, law: Law, roots: Positions) -> None:
        if law.deck != 0x222222:  # any other deck would overflow the keys, and fill the memory
            raise ValueError("only a game with one copy of each rank can be solved exactly")
        frontier = np.concatenate([roots, mirrored(roots)])
        self.keys = np.empty(0, np.int64)
        found = []
        while len(frontier):
            fresh, first = np.unique(keys(frontier), return_index=True)
            new = ~np.isin(fresh, self.keys, assume_unique=True)
            found.append(frontier[first[new]])
            self.keys = np.concatenate([self.keys, fresh[new]])
            frontier = np.concatenate([_distinct(successors(law, p)) for p in _chunks(found[-1])])
        self.positions = np.concatenate(found)[self.keys.argsort()]
        self.keys.sort()

        # Scores are kept behind three entries for lost, drawn and won.
        slots = np.concatenate([[-3, -2, -1], self.keys])
        self._links = np.concatenate(
            [
                slots.searchsorted(keys(successors(law, chunk))).astype(np.int32)
                for chunk in _chunks(self.positions)
            ]
        )
        self._sizes = (counts(self.positions[:, [HAND, OTHER_HAND]]) > 0).sum(axis=2).prod(axis=1)

    def rows(self, positions: Positions) -> Indexes:
        return self.keys.searchsorted(keys(positions))

    def solve(self) -> Solution:
        """Value iteration, with one matrix game a position."""
        mixes = uniform(self.positions[:, HAND])

        def back_up(rows: Indexes, payoffs: Floats, before: Floats) -> Floats:
            scores, both = equilibria(self.positions[rows], payoffs)
            # In a won position every move that keeps the win looks best, even one that goes round
            # in a circle. The mix that first raised the score to 1 wins soonest, so it is kept.
            fresh = (abs(scores - before) > SETTLED) | (abs(scores - 0.5) < 0.5 - SETTLED)
            mixes[rows[fresh]] = both[fresh, 0]
            return scores

        return Solution(self.keys, self._iterate(back_up), mixes)

    def best_reply(self, mixes: Floats) -> Floats:
        """In each position, the most that can be scored against a seat that plays `mixes`."""
        against = mixes[self.rows(mirrored(self.positions))]
        against /= against.sum(axis=1, keepdims=True)

        def back_up(rows: Indexes, payoffs: Floats, before: Floats) -> Floats:
            best: Floats = move_scores(self.positions[rows], payoffs, against[rows]).max(axis=1)
            return best

        return self._iterate(back_up)

    def _iterate(self, back_up: Callable[[Indexes, Floats, Floats], Floats]) -> Floats:
        """After n sweeps the scores are those of a game that is called a draw after n steps."""
        scores = np.concatenate([[0, 0.5, 1], np.full(len(self.keys), 0.5)])
        starts = self._sizes.cumsum() - self._sizes
        stale: NDArray[np.bool_] = np.ones(len(self.keys), bool)
        for _ in range(MAX_SWEEPS):
            rows = np.flatnonzero(stale)
            before = scores[rows + 3]
            after = back_up(rows, scores[self._links[stale.repeat(self._sizes)]], before)
            moved = np.zeros(len(scores), bool)
            moved[rows + 3] = changes = abs(after - before) > SETTLED
            if not changes.any():
                return scores[3:].clip(0, 1)
            scores[moved] = after[changes]
            stale = np.logical_or.reduceat(moved[self._links], starts)
        raise ArenaError(f"the scores had not settled after {MAX_SWEEPS:,} sweeps")


def _chunks(positions: Positions) -> list[Positions]:
    return np.array_split(positions, len(positions) // CHUNK + 1)


def _distinct(positions: Positions) -> Positions:
    """Each unfinished position once."""
    packed, first = np.unique(keys(positions), return_index=True)
    return positions[first[packed >= 0]]


def table_path(rules: SmfRules, *, everything: bool = False) -> Path:
    """Where the table for `rules` is cached."""
    usual = user_cache_path("war-arena", appauthor=False)
    folder = Path(os.environ.get("ARENA_CACHE_DIR") or usual).expanduser()
    name = hashlib.sha256(repr((FORMAT, rules.version, *Law.of(rules))).encode()).hexdigest()[:16]
    return folder / f"smf-{name}{'-all' if everything else ''}.npz"


def solution(
    rules: SmfRules, *, everything: bool = False, say: Say = lambda text: None
) -> Solution:
    """The table of the positions that can arise in play, or with `everything` of all layouts."""
    path = table_path(rules, everything=everything)
    try:
        return _read(path)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except Exception:  # a damaged archive can raise nearly anything
        say(f"The cached table {path} cannot be read, and will be rebuilt.")

    say(
        "No game leads to this position, so every layout is being solved. This is done once, and "
        "takes about a minute."
        if everything
        else "Solving the game. This is done once, and takes a few seconds."
    )
    law = Law.of(rules)
    solved = Graph(law, every_layout() if everything else opening(law)).solve()
    try:
        _write(path, solved)
    except OSError as error:
        say(
            f"The table was not kept in {path.parent}: {error.strerror}. "
            "Set ARENA_CACHE_DIR to a folder that can be written."
        )
    return solved


def _read(path: Path) -> Solution:
    """A cached table. The archive has checksums, so damage is noticed."""
    with np.load(path) as file:
        table = Solution(*[file[field] for field in Solution._fields])
    if not len(table.keys) or table.mixes.shape != (*table.scores.shape, 6):
        raise ValueError("not a table")
    return table


def _write(path: Path, table: Solution) -> None:
    """Cache a table. It appears all at once, as another command may be reading or writing it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        np.savez_compressed(draft, **table._asdict())
        draft.replace(path)


class BestPlay(NamedTuple):
    """The best play in one position."""

    position: str
    exact: bool
    score: float
    mix: dict[str, float]
    opponent_mix: dict[str, float]
    move_scores: dict[str, float]
    """What each of the first seat's moves scores against `opponent_mix`."""
    best_reply: float | None
    """If it was checked, the most that the first seat can score against the solved strategy. That
    search uses the table's mixes and none of its scores."""


def smf_rules(rules: GameRules, command: str) -> SmfRules:
    """`rules`, if they are smf's own. A subclass may play in ways that the solver cannot know."""
    if type(rules) is not SmfRules:
        name = f"its subclass {type(rules).__name__}" if isinstance(rules, SmfRules) else rules.game
        raise InputError(
            f"{command} knows only Sporadic Missile Fire, not {name}; use smf or smf-small"
        )
    return rules


def is_exact(rules: SmfRules) -> bool:
    """True if the game can be solved, and False if it can be estimated. Others are refused."""
    if rules.max_rounds < FULL.max_rounds:
        raise InputError(
            f"max_rounds: the solver ignores the round limit, so it must be {FULL.max_rounds} "
            f"or more, not {rules.max_rounds}"
        )
    if can_be_solved(rules):
        return True
    if plays_like(rules, FULL):
        return False
    raise InputError(
        "these house rules cannot be solved. An exact answer needs copies=1 and open_wars=true, "
        "as in smf-small, with any upsets and stakes. An estimate needs the usual upsets, stakes "
        "and copies of smf"
    )


def read_position(text: str, rules: SmfRules) -> Positions:
    state = rules.position(text)
    piles = [pile for view in map(state.view, (0, 1)) for pile in (view.hand, view.reserve)]
    return between_rounds(np.array([[bag(pile) for pile in piles]]))


def answer(
    rules: SmfRules, text: str | None = None, say: Say = lambda text: None, check: bool = False
) -> BestPlay:
    """The first seat's prospects in the position `text`, or else at the start of the game."""
    exact, law = is_exact(rules), Law.of(rules)
    if check and not exact:
        raise InputError("--check needs an exact solution; for smf, try: arena exploit nash")
    position = opening(law) if text is None else read_position(text, rules)
    after, reply = successors(law, position), None
    if exact:
        table = solution(rules, say=say)
        if not table.holds(position):
            table = solution(rules, everything=True, say=say)
        if check:
            say("Working out the best reply to the solved strategy.")
            graph = Graph(law, position)
            scores = graph.best_reply(table.mixes[table.rows(graph.positions)])
            reply = float(scores[graph.rows(position)[0]])
        payoffs = exact_scores(table, after)
        score = exact_scores(table, position)[0]
        mixes = table.mixes[table.rows(np.concatenate([position, mirrored(position)]))]
    else:
        payoffs = estimate(nash_network(), after, both_ways=True)
        (score,), (mixes,) = equilibria(position, payoffs)

    def by_card(figures: Floats, hand: str) -> dict[str, float]:
        return {r: abs(round(x, 9)) for r, x in zip(RANKS, figures.tolist()) if r in hand}

    hand, reserve, other_hand, other_reserve = [cards_in(b) for b in position[0, :STAGE].tolist()]
    return BestPlay(
        f"{hand}/{reserve},{other_hand}/{other_reserve}",
        exact,
        abs(round(float(score), 9)),
        by_card(mixes[0], hand),
        by_card(mixes[1], other_hand),
        by_card(move_scores(position, payoffs, mixes[1:])[0], hand),
        reply,
    )


def exact_scores(table: Solution, positions: Positions) -> Floats:
    """The first seat's score in each position, finished or not."""
    scores, going = final_scores(positions), positions[:, STAGE] >= 0
    scores[going] = table.scores[table.rows(positions[going])]
    return scores
