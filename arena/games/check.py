"""The properties that every game must have, tried on seeded random play."""

import sys
import traceback
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, pairwise
from random import Random
from typing import Any, NamedTuple, NoReturn

import msgspec
from msgspec.structs import astuple

from arena.errors import InputError
from arena.games.cards import Rules, State
from arena.games.chance import Chance, derive
from arena.games.core import Deal, GameRules, GameState, View, copy_of
from arena.games.presentation import Presentation, presentation_of

_STEPS_IN_A_ROUND = 10_000
_GAMES_FOR_A_RESULT = 100  # played only while all have ended as if by accident
_VIEWS_SAMPLED = 20
_CARD_SWAPS = 12
_MOVE_CHANGES = 3  # for each kind of decision
_OPENING_STEPS = 100
_UNREPEATABLE = (
    "the same seed gave another game; take all luck from `self.chance`, and make the state's lists "
    "and dicts in __init__, as those of its class are shared by every game"
)


def check_game(rules: GameRules | type[GameRules], *, games: int = 20, seed: int | str = 0) -> None:
    """Play `games` random games, and raise AssertionError at the first property that breaks."""
    if games < 1:
        raise ValueError(f"games must be 1 or more, not {games}")
    if isinstance(rules, type):
        rules = rules()
    if not isinstance(rules, GameRules):
        raise InputError(f"check_game needs a Rules object or class, not {rules!r}")
    endings: list[GameState[Any]] = []
    for number in range(max(games, _GAMES_FOR_A_RESULT)):
        if number >= games and not _accident(endings):
            return
        game = _RandomGame(rules, str(seed), number)
        try:
            endings.append(game.play())
            if number < games:
                game.check()
        except _Broken as broken:
            raise AssertionError(game.report(str(broken))) from broken.__cause__
        except Exception as error:
            missing = isinstance(error, NotImplementedError) and lacks(rules)
            raise AssertionError(missing or game.report(f"the game raised {error!r}")) from error
    if accident := _accident(endings):
        raise AssertionError(f"{_name(rules)}: each of {len(endings)} random games {accident}")


def _accident(endings: Sequence[GameState[Any]]) -> str:
    """How all of these finished games ended, if that is a way that no designer means."""
    rules = endings[0].rules
    if any(state.final_points and state.still_in() for state in endings) or not rules.has_choices:
        return ""
    if all(s.end == "all_cards" and (s.round == 1 or not s.still_in()) for s in endings):
        return (
            "ended by accident, as end_round() puts out a seat that holds no cards. Call finish() "
            "or deal again before it; or, if the game has no cards, extend GameRules and GameState"
        )
    if isinstance(rules, Rules) or any(set(state.places or ()) != {1} for state in endings):
        return ""
    if any(state.end != "round_limit" for state in endings):
        return "was a draw. Say who wins: call win(), or give finish() the points"
    if rules.max_rounds == GameRules().max_rounds:
        return "ran into the round limit. End it with finish(), or set max_rounds if that is meant"
    return ""


def _name(rules: GameRules) -> str:
    return getattr(rules, "game", type(rules).__name__)


def lacks(rules: GameRules) -> str:
    """Say what in a game would stop or spoil a run, or be blamed on a bot; empty if nothing.

    It plays only the opening of one deal, so it is quick enough to go before every run.
    """
    problem = ""
    try:
        _check_deal(deal := rules.deal(Chance(b"")))
        if not rules.has_choices:
            rules.lay_out(copy_of(deal), Chance(b"")).held()
        elif _opening(rules) != _opening(rules):
            _fail(_UNREPEATABLE)
    except _Broken as broken:
        problem = str(broken)
    except NotImplementedError as error:
        method = traceback.extract_tb(error.__traceback__)[-1].name
        owner = "Rules" if hasattr(Rules, method) else "State"
        problem = f"its {owner} class has no {method}()"
    except Exception:  # a bug rather than a lack, and `check_game` is what finds those
        pass
    file = getattr(sys.modules.get(type(rules).__module__), "__file__", None)
    game = f"the game {_name(rules)}" + (f" in {file}" if file else "")
    return problem and f"{game} cannot be played: {problem}"


def _opening(rules: GameRules) -> list[object]:
    """The first views of a seeded random game, each checked, and any result."""
    rng, views = Random(0), []
    state = rules.new_game(rng)
    for _ in range(_OPENING_STEPS):
        if state.places is not None:
            break
        _check_choices(state)
        for view in map(state.view, _asked(state)):
            _check_sent(view, rules.view_type)
            views.append(view)
        out_in = state.out_in[:]
        state.step([rng.choice(legal) if legal else None for legal in state.choices])
        _check_outs(out_in, state)
    return [*views, state.places, state.final_points]


class _Broken(Exception):
    pass


class _Turn(NamedTuple):
    """One seat's part in a step."""

    view: View
    move: str


class _RandomGame:
    """One random game, and the replays and copies that are compared with it."""

    def __init__(self, rules: GameRules, seed: str, number: int) -> None:
        self.rules, self.seed, self.number = rules, seed, number
        self.rng = Random(derive(seed, "moves", number))
        self.key = derive(seed, "chance", number)
        self.doing = "dealing"
        self.state: GameState[Any] | None = None  # the latest one touched, for the report
        self.steps: list[dict[int, _Turn]] = []

    def report(self, problem: str) -> str:
        where = f"seed {self.seed}, game {self.number + 1}, round {getattr(self.state, 'round', 1)}"
        return f"{_name(self.rules)}: {problem} (while {self.doing}; {where})"

    def play(self) -> GameState[Any]:
        self.deal = self.dealt("deal")
        _check_deal(self.deal)
        if self.dealt("deal") != self.deal:
            _fail("the same seed gave another deal; take all luck from `chance`")
        self.doing = "playing a random game"
        state = self.state = self.rules.lay_out(copy_of(self.deal), Chance(self.key))
        if not isinstance(state, State):
            state.story = []
        state.start_round()
        self.moves = self.play_out(state, chain(*self.deal))
        closed = [scene.event.round for scene in state.story or () if scene.closes_round]
        if len(set(closed)) < len(closed):
            _fail("the game ended twice, and the first result was lost; return after finish()")
        self.outcome = _outcome(state)
        return state

    def check(self) -> None:
        self.check_replays()
        if self.steps:
            if not self.rules.has_choices:
                _fail("a seat was asked for a move, but has_choices is False")
            self.check_copies()
            if isinstance(self.rules, Rules) or self.rules.has_sample:
                self.check_samples()
            self.check_forfeits()
            self.check_secrets()
            self.check_presentation()

    def dealt(self, label: str) -> Deal:
        return self.rules.deal(Chance(derive(self.seed, label, self.number)))

    def begin(self, *, record: bool = False) -> GameState[Any]:
        self.state = self.rules.begin(self.deal, Chance(self.key), record=record)
        return self.state

    def play_out(self, state: GameState[Any], cards: Iterable[str]) -> list[dict[int, str]]:
        """Finish the game at random, and return the moves that were chosen.

        Forced steps are played here too, so that an endless game is reported, not waited for.
        """
        self.state = state
        expected = sorted(cards)
        chosen: list[dict[int, str]] = []
        this_round, steps = state.round, 0
        while True:
            if isinstance(state, State) and (found := sorted(state.cards())) != expected:
                lost, gained = _less(expected, found), _less(found, expected)
                _fail(f"cards are not conserved: cards() has lost {lost} and gained {gained}")
            if state.round > self.rules.max_rounds:
                _fail("the game went on past max_rounds; close each round with end_round()")
            if state.places is not None:
                _check_ending(state)
                return chosen
            steps = steps + 1 if state.round == this_round else 0
            this_round = state.round
            if steps > _STEPS_IN_A_ROUND:
                _fail(f"the game does not end: one round has taken {_STEPS_IN_A_ROUND:,} steps")
            _check_choices(state)
            state._choose_for_absent()
            moves = [self.rng.choice(legal) if legal else "" for legal in state.choices]
            if asked := _asked(state):
                chosen.append({seat: moves[seat] for seat in asked})
            out_in = state.out_in[:]
            state.play(moves)
            _check_outs(out_in, state)

    def follow(self, state: GameState[Any], problem: str, first: int = 0) -> None:
        """Play the game's moves from step `first`, expecting the same views and the same end."""
        self.state = state
        for number, moves in enumerate(self.moves[first:], first):
            if _asked(state) != list(moves) or any(
                m not in state.legal(s) for s, m in moves.items()
            ):
                _fail(f"{problem}: the legal moves differ")
            step = {seat: _Turn(state.view(seat), move) for seat, move in moves.items()}
            if number == len(self.steps):
                for seat, turn in step.items():
                    _check_view(state, seat, turn.view)
                self.steps.append(step)
            for seat, turn in step.items():
                if turn != (known := self.steps[number][seat]):
                    _fail(f"{problem}: {_difference(known.view, turn.view)}")
            state.step(moves)
        if _outcome(state) != self.outcome:
            _fail(f"{problem}: it ended with {_outcome(state)}, not {self.outcome}")

    def reach(self, step: int) -> GameState[Any]:
        state = self.begin()
        for moves in self.moves[:step]:
            state.step(moves)
        return state

    def check_replays(self) -> None:
        self.doing = "replaying the same moves"
        self.follow(self.begin(), _UNREPEATABLE)
        self.follow(self.begin(), _UNREPEATABLE)
        self.doing = "replaying with record=True"
        recorded = self.begin(record=True)
        self.follow(recorded, "recording changed the game")
        self.scenes = [scene for scene in recorded.story or () if not scene.closes_round]
        if any(0 < len(scene.seen) < self.rules.seats for scene in self.scenes):
            _fail("tell(event, seen) needs a version for every seat")

    def check_copies(self) -> None:
        self.doing = "playing on from copy()"
        step = self.rng.randrange(len(self.steps))
        original = self.reach(step)
        self.follow(original.copy(), "a copy did not play on alike", step)
        stray = original.copy()
        self.follow(original, "playing a copy disturbed the original", step)
        self.follow(stray, "playing the original disturbed its copy", step)

    def check_samples(self) -> None:
        self.doing = "sampling a state from a view"
        views = [turn.view for step in self.steps for turn in step.values()]
        views = self.rng.sample(views, min(len(views), _VIEWS_SAMPLED))
        for view in views:
            state = self.state = self.rules.public().sample(view, self.rng)
            if (seen := state.view(view.seat)) != view:
                _fail(f"a sampled state disagrees with its view: {_difference(view, seen)}")
        self.doing = "playing on from sample()"
        self.play_out(state, state.cards() if isinstance(state, State) else ())

    def check_forfeits(self) -> None:
        step = self.rng.randrange(len(self.steps))
        asked = list(self.steps[step])
        seats = self.rng.sample(asked, self.rng.randint(1, len(asked)))
        self.doing = f"playing on after forfeit({seats})"
        state = self.reach(step)
        others = [seat for seat in state.still_in() if seat not in seats]
        state.forfeit(seats)
        self.play_out(state, chain(*self.deal))
        if len(others) < 2 and state.end != "forfeit":
            _fail("a forfeit that left no contest did not end the game as `forfeit`")
        assert state.places is not None
        if any(state.places[seat] < state.places[other] for seat in seats for other in others):
            _fail(f"a seat that forfeited is ahead of one that played on: places {state.places}")

    def check_presentation(self) -> None:
        self.doing = "showing the game with its Presentation"
        shown, names = presentation_of(self.rules), [f"bot-{n}" for n in range(self.rules.seats)]
        events = (event for scene in self.scenes for event in (scene.event, *scene.seen))
        if not all(isinstance(shown.describe(event, names), str) for event in events):
            _fail("describe() must return a sentence for every event")
        sizes = set()
        for view, _ in (turn for step in self.steps[:_VIEWS_SAMPLED] for turn in step.values()):
            list(shown.facts(view, names))
            for grid in filter(None, (group.grid for group in shown.table(view))):
                widths = {*map(len, grid.cells), len(grid.columns or grid.cells[0])}
                if len(widths) > 1 or len(grid.rows) not in (0, len(grid.cells)):
                    _fail("a Grid's rows must be alike in length, with a label for all or none")
            if type(shown).encode is not Presentation.encode:
                sizes.add(len(numbers := shown.encode(view)))
                if len(sizes) > 1 or not all(0 <= number <= 1 for number in numbers):
                    _fail("encode() must give numbers from 0 to 1, and always as many")

    def check_secrets(self) -> None:
        """Change one thing that a seat may not have seen, and watch for a change in its views."""
        seats = range(self.rules.seats)
        turns = [[step[seat] for step in self.steps if seat in step] for seat in seats]
        self.doing = "replaying with other shuffles and coins"
        self.watch(turns, seats, self.deal, self.rng.randbytes(16))

        other_deal = self.dealt("other deal")
        if self.rules.blind or other_deal != self.deal:  # everyone knows a deal that never varies
            undealt = _less(chain(*other_deal), chain(*self.deal))
            piles = range(len(self.deal) + 1)  # the seats', any stock, and the cards not dealt
            hidden = [[pile for pile in piles if self.rules.blind or pile != s] for s in seats]
            for _ in range(_CARD_SWAPS):
                seat = self.rng.choice(seats)
                self.doing = f"replaying with two cards swapped that seat {seat} was not shown"
                deal = _mixed(self.deal, undealt, hidden[seat], self.rng, 2)
                self.watch(turns, [seat], deal, self.key)
            # A swap seldom moves the one card that leaks, and a shuffle nearly always does.
            for seat in seats:
                self.doing = f"replaying with the cards shuffled that seat {seat} was not shown"
                for mixed in hidden[seat], piles[len(seats) :]:
                    deal = _mixed(self.deal, undealt, mixed, self.rng)
                    if deal != list(self.deal):
                        self.watch(turns, [seat], deal, self.key)

        by_decision: dict[str, list[tuple[int, int]]] = {}
        for seat in seats:
            for number, turn in enumerate(turns[seat]):
                by_decision.setdefault(turn.view.decision, []).append((seat, number))
        for decision, moments in by_decision.items():
            for seat, number in self.rng.choices(moments, k=_MOVE_CHANGES):
                self.doing = f"replaying with another `{decision}` move by seat {seat}"
                view, move = turns[seat][number]
                changed = [own[:] for own in turns]
                move = self.rng.choice([other for other in view.legal if other != move])
                changed[seat][number] = _Turn(view, move)
                self.watch(changed, set(seats) - {seat}, self.deal, self.key)

    def watch(self, turns: list[list[_Turn]], seats: Iterable[int], deal: Deal, key: bytes) -> None:
        """Replay `turns` on another deal or key. Until one of `seats` sees something else happen,
        its views must be those of the first game."""
        state = self.state = self.rules.begin(deal, Chance(key))
        watched, scripts = set(seats), [iter(own) for own in turns]
        while watched and state.places is None:
            moves = {}
            for seat in _asked(state):
                turn, view = next(scripts[seat], None), state.view(seat)
                if turn is None or _witnessed(view) != _witnessed(turn.view):
                    watched.discard(seat)
                elif seat in watched and view != turn.view:
                    _fail(
                        f"a view leaks what is hidden from seat {seat}: it has seen the same "
                        f"events, yet {_difference(turn.view, view)}. If the seat may know this, "
                        "tell() it an event, or list the field in the view's face_up"
                    )
                legal = state.legal(seat)
                moves[seat] = turn.move if turn and turn.move in legal else self.rng.choice(legal)
            state.step(moves)


def _fail(problem: str) -> NoReturn:
    raise _Broken(problem)


def _asked(state: GameState[Any]) -> list[int]:
    return [seat for seat, legal in enumerate(state.choices) if len(legal) > 1]


def _less(cards: Iterable[str], others: Iterable[str]) -> list[str]:
    return list((Counter(cards) - Counter(others)).elements())


def _outcome(state: GameState[Any]) -> str:
    held = f", holding {[*state.held()]}" if isinstance(state, State) else ""
    points = f", with points {state.final_points}" if state.final_points else ""
    return f"places {state.places} by {state.end} in round {state.round}{held}{points}"


def _witnessed(view: View) -> list[object]:
    return [view.events, *(getattr(view, field) for field in view.face_up)]


def _difference(expected: View, found: View) -> str:
    for field in expected.__struct_fields__:
        if (was := getattr(expected, field)) != (now := getattr(found, field, None)):
            return f"view.{field} is {now!r:.200}, not {was!r:.200}"
    return f"the view is a {type(found).__name__}, not a {type(expected).__name__}"


def _mixed(
    deal: Deal, undealt: list[str], piles: Sequence[int], rng: Random, most: int | None = None
) -> Deal:
    """`deal` with the cards of `piles`, or `most` of them, moved round. `undealt` is the last."""
    hands = [*map(list, deal), undealt[:]]
    spots = [(pile, index) for pile in piles for index in range(len(hands[pile]))]
    rng.shuffle(spots)
    for (a, i), (b, j) in pairwise(spots[:most]):
        hands[a][i], hands[b][j] = hands[b][j], hands[a][i]
    return ["".join(new) if isinstance(old, str) else new for old, new in zip(deal, hands)]


def _check_deal(deal: Deal) -> None:
    try:
        msgspec.json.decode(msgspec.json.encode(deal), type=list[str | list[str]])
    except (TypeError, msgspec.MsgspecError):
        _fail(f"deal() must give a list of lists of strings, for the log, not {deal!r:.200}")


def _check_choices(state: GameState[Any]) -> None:
    choices, seats = state.choices, state.rules.seats
    if len(choices) != seats or not all(isinstance(legal, Collection) for legal in choices):
        _fail(f"choices must have a tuple of moves for each of the {seats} seats: {choices!r:.200}")


def _check_outs(before: Sequence[int | None], state: GameState[Any]) -> None:
    for seat, (was, now) in enumerate(zip(before, state.out_in)):
        if was is not None and now is not None and now > was:
            _fail(
                f"seat {seat} was put out again, which would raise its place; "
                "give knock_out() only seats that are still_in()"
            )


def _check_ending(state: GameState[Any]) -> None:
    places = state.places or ()
    ranked = [1 + sum(other < place for other in places) for place in places]
    if len(places) != state.rules.seats or list(places) != ranked:
        _fail(f"places {places} are not valid: one a seat, from 1, and ties share the better")
    if not state.end:
        _fail("the game has places but is not over; end it with finish() or knock_out()")
    if any(state.choices):
        _fail("the game went on after it had ended; return as soon as `self.places` is set")


def _check_view(state: GameState[Any], seat: int, view: View) -> None:
    kind = state.rules.view_type
    if type(view) is not kind:
        _fail(f"view() gave a {type(view).__name__}, but view_type is {kind.__name__}")
    basics = {"seat": seat, "round": state.round, "legal": state.legal(seat)}
    for field, value in basics.items():
        if getattr(view, field) != value:
            _fail(f"view.{field} is {getattr(view, field)!r}, not {value!r}")
    if len(set(view.legal)) < len(view.legal):
        _fail(f"view.legal lists a move twice: {view.legal}")
    _check_sent(view, kind)


def _check_sent(view: View, kind: type[View]) -> None:
    """Fail unless a bot gets the same view wherever it runs."""
    if view.__struct_fields__ != kind.__struct_fields__:
        name = type(view).__name__
        _fail(
            f"its views are of class {name}, but bots would be sent a {kind.__name__}; "
            f"add `view_type = {name}` to its Rules class"
        )
    try:
        hash(view)
    except TypeError as error:
        raise _Broken(
            f"a view must be immutable: frozen, with tuples for lists ({error})"
        ) from None
    try:
        received = msgspec.msgpack.decode(msgspec.msgpack.encode(view), type=kind)
    except (TypeError, OverflowError, msgspec.MsgspecError) as error:
        raise _Broken(f"a view cannot be sent to a bot as a {kind.__name__}: {error}") from None
    if astuple(received) != astuple(view):
        _fail(f"a view changes on its way to a bot: {_difference(view, received)}")
