"""States behave alike, compiled or not. CI runs the whole suite both ways."""

import copy
import enum
import inspect
import os
import pickle
import shutil
import subprocess
import sys
import weakref
from random import Random

import msgspec
import numpy as np
import pytest
from support import ROOT, play, write_bot

import arena
from arena.compiled import SWITCH, build_folder, compiled, why_uncompiled
from arena.games.packing import Packer, Unpacker
from arena.games.smf import SmfState
from arena.games.smf.sides import size_of, spelled
from arena.sandbox.faults import from_exception

both = pytest.mark.parametrize("rules", [arena.SmfRules(), arena.StarrRules()], ids=type)
if_compiled = pytest.mark.skipif(bool(why_uncompiled()), reason=why_uncompiled())


def played(state, steps=10**6, seed=1):
    """Every view of the next steps."""
    rng, views = Random(seed), []
    while state.places is None and len(views) < 2 * steps:
        views += state.view(0), state.view(1)
        state.step([rng.choice(state.legal(seat)) for seat in (0, 1)])
    return views


def under_way(rules):
    state = rules.new_game(Random(3))
    played(state, 14)
    assert state.places is None
    return state


def python(script, *, folder=ROOT, given=b"", **variables):
    env = {**os.environ, SWITCH: "", **variables}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, input=given, env=env, cwd=folder, stdout=-1, check=True).stdout


@both
@pytest.mark.parametrize(
    "duplicate",
    [
        lambda state: state.copy(),
        copy.deepcopy,
        lambda state: pickle.loads(pickle.dumps(state)),
        lambda state: pickle.loads(pickle.dumps(state, 2)),
    ],
)
def test_a_copy_plays_on_alike_and_keeps_a_bots_notes(rules, duplicate):
    state = under_way(rules)
    state.visits = 7
    twin = duplicate(state)
    assert type(twin) is type(state) and twin.visits == 7
    assert played(twin) == played(state)


@both
def test_a_state_is_an_ordinary_object(rules):
    state = under_way(rules)
    assert isinstance(state, arena.State) and weakref.ref(state)() is state
    assert isinstance(state, arena.PileState) == (rules.game == "starr")
    assert vars(state)["round"] == copy.copy(state).round == state.round > 1
    assert list(inspect.signature(state.step).parameters) == ["moves"]


@both
def test_a_state_can_be_copied_and_changed_through_its_dict(rules):
    state = under_way(rules)
    twin = type(state).__new__(type(state))
    twin.__dict__.update(copy.deepcopy(state.__dict__))
    assert played(twin) == played(state)
    vars(twin)["round"] = vars(twin)["visits"] = 7
    assert twin.round == twin.visits == 7


@both
def test_a_view_made_by_hand_may_hold_lists_and_enums(rules):
    state = rules.new_game(Random(3))
    while state.decision in ("flip", "draw"):
        state.step([state.legal(seat)[0] for seat in (0, 1)])
    view = state.view(0)
    decision = enum.StrEnum("Decision", [view.decision])(view.decision)
    own = msgspec.structs.replace(
        view, decision=decision, legal=list(view.legal), events=list(view.events)
    )
    assert played(rules.sample(own, Random(1))) == played(rules.sample(view, Random(1)))


@both
@pytest.mark.parametrize(
    "call",
    ["step(1, 2)", "step()", "legal()", "view()", "view(0, 1)", "view(me=0)", "legal(0, seat=0)"],
)
def test_a_wrong_call_is_the_same_fault_compiled_or_not(rules, call):
    state = under_way(rules)
    plain = object.__new__(type("Plain", (type(state),), {}))

    def fault(state):
        with pytest.raises(TypeError) as raised:
            eval(f"state.{call}")
        return from_exception(raised.value, "")

    assert fault(state) == fault(plain)


def test_a_pile_game_ranks_cards_by_the_rules_that_it_has_now():
    class Reversed(arena.StarrRules, frozen=True, kw_only=True):
        def beats(self, a, b):
            return super().beats(b, a)

    state = arena.StarrRules().position("A3,24")
    state.rules = Reversed()
    state.step(["top", "top"])
    assert state.held() == (1, 3)


def test_a_pile_state_may_set_out_its_own_piles():
    class Own(arena.PileState):
        def __init__(self):
            arena.State.__init__(self, arena.WarRules(), arena.Chance(b""))
            self.piles, self.tables = ["2", "A"], ["", ""]

    assert Own().flip() == 1


@both
def test_what_lay_out_does_to_its_state_stands(rules):
    class Brief(type(rules), frozen=True, kw_only=True):
        def lay_out(self, deal, chance):
            state = super().lay_out(deal, chance)
            state.held = lambda: (1, 0)
            return state

    state = Brief().new_game(Random(1))
    played(state)
    assert (state.places, state.round) == ((1, 2), 1)


def test_an_event_that_a_plugin_adds_to_smf_reaches_a_host(tmp_path):
    class Tossed(arena.SmfRules, frozen=True, kw_only=True):
        def begin(self, deal, chance, *, record=False):
            state = super().begin(deal, chance, record=record)
            state.tell(arena.Event("coin", 1, note="heads"))
            return state

    bot = write_bot(tmp_path / "a.py", "assert view.round > 1 or view.table or view.events[0].note")
    run = play(tmp_path / "run", [str(bot), "random"], variants=[Tossed(max_rounds=3)], deals=1)
    assert [game.faults for game in run.games()] == [(), ()]


def test_a_bad_deal_for_a_compiled_game_is_called_a_bug_in_the_game():
    class Jokers(arena.StarrRules, frozen=True, kw_only=True):
        def deal(self, chance):
            return "**", "23"

    with pytest.raises(arena.ArenaError, match="the game starr has a bug"):
        arena.play(Jokers(), ["random", "random"], isolation="none")


@both
def test_a_move_may_be_numpys_string_in_any_sequence(rules):
    state, twin = under_way(rules), under_way(rules)
    moves = [state.legal(seat)[-1] for seat in (0, 1)]
    state.step(moves)
    twin.step(np.array(moves))
    assert played(twin) == played(state)


@both
def test_what_a_subclass_overrides_is_called(rules):
    state, told = rules.new_game(Random(3)), []

    class Telling(type(state)):
        def tell(self, event, seen=()):
            told.append(event.kind)
            super().tell(event, seen)

    mine = object.__new__(Telling)
    vars(mine).update(vars(state.copy()))
    assert played(mine) == played(state)
    assert told.count("flip") >= state.round and told[-1] == "out"


@if_compiled
@both
def test_a_compiled_pickle_plays_the_same_uncompiled(rules):
    script = """if True:
        import sys, pickle, msgspec
        state = pickle.load(sys.stdin.buffer)
        assert not any("_compiled" in name for name in sys.modules)
        while state.places is None:
            state.step([state.legal(0)[0], state.legal(1)[-1]])
        sys.stdout.buffer.write(msgspec.json.encode(state.view(0)))
    """
    state = under_way(rules)
    there = python(script, given=pickle.dumps(state), **{SWITCH: "1"})
    while state.places is None:
        state.step([state.legal(0)[0], state.legal(1)[-1]])
    assert there == msgspec.json.encode(state.view(0))


@if_compiled
def test_an_edit_runs_at_once_and_the_version_says_why_it_is_uncompiled(tmp_path):
    shutil.copytree(ROOT / "arena", tmp_path / "arena")
    script = """if True:
        import arena.cli, random
        print(arena.SmfRules().new_game(random.Random(1)).decision)
        arena.cli.app(["--version"])
    """
    assert python(script, folder=tmp_path).split()[::3] == [b"flip", b"(compiled)"]
    rules = tmp_path / "arena/games/smf/__init__.py"
    rules.write_text(rules.read_text().replace('self.offer("flip")', 'self.offer("flop")'))
    said = python(script, folder=tmp_path)
    assert said.startswith(b"flop") and b"uncompiled: its source has changed" in said


@if_compiled
@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:20_000]),
        lambda file: file.write_bytes(file.read_bytes()[:9000].ljust(file.stat().st_size, b"x")),
        lambda file: file.unlink(),
    ],
    ids=["emptied", "cut short", "overwritten", "deleted"],
)
def test_the_plain_python_plays_when_a_compiled_file_is_damaged(tmp_path, damage):
    shutil.copytree(ROOT / "arena", tmp_path / "arena")
    shutil.copytree(ROOT / "bots", tmp_path / "bots")
    damage(next((tmp_path / "arena/_compiled" / build_folder().name).glob("sides.*")))
    script = """if True:
        import arena.cli
        print(arena.play("smf", ["random", "sniper"], seed=1, isolation="process").moves)
        arena.cli.app(["--version"])
    """
    moves, version = python(script, folder=tmp_path).decode().splitlines()
    assert moves == str(arena.play("smf", ["random", "sniper"], seed=1).moves)
    assert "(uncompiled: its compiled files are damaged" in version


@pytest.mark.parametrize(
    "rules",
    [
        arena.SmfRules(),
        arena.SmfRules(copies=4, stakes=3),
        arena.SmfRules(copies=1, open_wars=True),
        arena.SmfRules(stakes=0, upsets=()),
        arena.StarrRules(),
        arena.StarrRules(open_wars=True, free_draw=True),
        arena.StarrRules(start=("2" * 300 + "A", "2" * 300 + "K")),
    ],
)
def test_a_packed_view_unpacks_as_the_view(rules):
    rules, rng = msgspec.structs.replace(rules, max_rounds=10**6), Random(1)
    views, packed = ([], []), (compiled(Packer)(), compiled(Packer)())
    for game in range(30):
        state = rules.new_game(rng)
        state.round += game * 30_000
        for _ in range(60):
            if state.places is not None:
                break
            for seat in 0, 1:
                views[seat].append(state.view(seat))
                packed[seat].add(state, seat)
            state.step([rng.choice(state.legal(seat)) for seat in (0, 1)])
    for seat in 0, 1:
        data = packed[seat].packed()
        for unpacker in Unpacker, compiled(Unpacker):
            assert list(unpacker(rules.view_type).read(data)) == views[seat]
        assert packed[seat].packed() == b""


@if_compiled
@both
@pytest.mark.parametrize("part", [lambda view: view, lambda view: view.events[-1:]])
def test_what_a_bot_keeps_of_a_view_is_never_filled_again(rules, part):
    rng, kept = Random(3), []
    state = rules.new_game(rng)
    packer, unpack = state._packer(), rules.view_type._unpacker()
    for _ in range(300):
        state = state if state.places is None else rules.new_game(rng)
        packer.add(state, 0)
        for view in state.view(0), *unpack(packer.packed()):
            if rng.random() < 0.3:
                kept.append((part(view), repr(part(view))))
        state.step([rng.choice(legal) for legal in state.choices])
    assert len(kept) > 100 and all(repr(own) == then for own, then in kept)


@if_compiled
def test_every_handful_of_cards_is_spelled_and_counted_alike_in_c():
    state = arena.SmfRules().new_game(Random(1))
    for cards in *range(0, 9**6, 7), 9**6 - 1:
        state.sides[0].reserve = cards
        assert state.view(0).reserve == spelled(cards)
        assert state.view(1).opponent_reserve_size == size_of(cards)


def test_a_subclass_that_changes_the_view_is_not_packed():
    class Blinkered(SmfState):
        def view(self, seat):
            return msgspec.structs.replace(super().view(seat), reserve="")

    state = under_way(arena.SmfRules())
    assert Blinkered(state.rules, *state.sides, state.chance)._packer() is None
    assert (state._packer() is None) == bool(why_uncompiled())


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))])
def test_a_copy_of_more_war_plays_on_alike(duplicate):
    rules = arena.MoreWarRules(players=3, extras=("wheel",), max_rounds=500, at_limit="most_cards")
    state = rules.new_game(Random(1))
    games = state, duplicate(state)
    assert state.decision == "wheel"
    for game in games:
        while game.places is None:
            game.step([legal[0] if legal else None for legal in game.choices])
    assert games[0].view(0) == games[1].view(0)
