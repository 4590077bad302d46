"""Classes and `Rules` objects work wherever a name does."""

import dataclasses
import enum
import functools
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Annotated, ClassVar

import msgspec
import numpy as np
import pytest
from support import games, invoke, lines, needs_sandbox, play, write, write_bot

import arena

FIRST = """
import arena
class First(arena.Bot):
    def choose(self, view): return view.legal[0]
"""


class Last(arena.Bot):
    def __init__(self, index=-1):
        self.index = index

    def choose(self, view):
        return view.legal[self.index]


class Short(arena.WarRules, frozen=True, kw_only=True):
    """War with an option of its own, a check, and a method that calls up."""

    game: ClassVar[str] = "short"
    cards: Annotated[int, msgspec.Meta(ge=1)] = 5

    def __post_init__(self):
        super().__post_init__()
        if self.cards > 26:
            raise ValueError("too many cards")

    def deal(self, chance):
        return [pile[: self.cards] for pile in super().deal(chance)]


class FewCards(arena.SmfRules, frozen=True, kw_only=True):
    def deal(self, chance):
        return "9TJA", "9QKA"


def test_one_game_is_the_first_of_a_run_with_that_seed(tmp_path):
    game = arena.play("smf", [Last, "random"], seed=1)
    run = play(tmp_path / "run", [Last, "random"], seed=1)
    [line] = [line for line in games(run) if (line["deal"], line["rotation"]) == (0, 0)]
    line["seat_points"] = line.pop("points")
    assert {key: json.loads(msgspec.json.encode(getattr(game, key))) for key in line} == line
    assert game.bots == ("last", "random") and game.moves[0][0] == "A"


def test_decisions_are_what_each_seat_saw_and_chose():
    seen = []

    class Spy(arena.Bot):
        def choose(self, view):
            seen.append((self.seat, view, move := self.rng.choice(view.legal)))
            return move

    game = arena.play(arena.StarrRules(max_rounds=30), [Spy, Spy], seed=2)
    assert (game.bots, game.variant) == (("spy", "spy-2"), "starr max_rounds=30")
    assert [(d.seat, d.view, d.move) for d in game.decisions()] == seen != []


@needs_sandbox
@pytest.mark.parametrize("isolation", [None, "sandbox"])
def test_a_class_runs_here_unless_an_isolation_is_named_and_a_file_never_does(tmp_path, isolation):
    class Where(arena.Bot):
        def __init__(self, pid):
            assert (os.getpid() == pid) == (isolation is None)

        def choose(self, view):
            return view.legal[0]

    stranger = write_bot(tmp_path / "a.py", init=f"assert os.getpid() != {os.getpid()}")
    bots = [{"use": Where, "params": {"pid": os.getpid()}}, stranger]
    assert not arena.play("smf", bots, isolation=isolation).faults
    run = play(tmp_path / "run", bots, isolation=isolation, workers=2)
    assert run.standings.games == 6 and not list(run.games(fault=True))


@pytest.mark.slow
def test_classes_play_the_same_games_in_any_isolation_and_on_any_workers(tmp_path):
    runs = [
        play(
            tmp_path / f"{isolation}-{workers}",
            [Last, {"use": Last, "name": "first", "params": {"index": 0}}, "random"],
            variants=[Short(cards=3), FewCards, "smf"],
            isolation=isolation,
            workers=workers,
        )
        for isolation, workers in [(None, 1), ("process", 2), ("none", 2)]
    ]
    assert lines(runs[0]) == lines(runs[1]) == lines(runs[2])
    assert list(runs[0].standings.variants) == ["short cards=3", "few-cards", "smf"]
    assert not list(runs[0].games(fault=True))
    assert next(runs[0].games(variant="few-cards")).start == ["9TJA", "9QKA"]


def test_a_run_of_a_rules_class_is_never_replayed_under_the_game_that_it_extends(tmp_path):
    path = play(tmp_path / "run", ["random", "highest"], variants=[FewCards()]).path
    assert arena.open_run(path).standings.games == 6
    assert "plugins=[FewCards]" in invoke("verify", path).stderr
    game = next(arena.open_run(path, plugins=[FewCards]).games())
    assert next(game.decisions()).view.hand == "9TJA"


def test_a_stored_run_has_the_filters_of_the_log(tmp_path):
    made = play(tmp_path / "run", ["random", "highest", "sniper"], deals=4)
    run = arena.open_run(made)
    assert type(run) is type(made) and run.standings == made.standings
    flags = "--bot", "sniper", "--opponent", "random", "--outcome", "win", "--format", "json"
    wanted = [game["id"] for game in json.loads(invoke("log", run.path, *flags).stdout)]
    assert [g.id for g in run.games(bot="Sniper", opponent="random", outcome="win")] == wanted != []
    assert run.game(wanted[0][:8]).id == wanted[0]
    for mistake, advice in ({"bot": "snipr"}, "sniper"), ({"outcome": "draws"}, "'draw'"):
        with pytest.raises(arena.InputError, match=advice):
            run.games(**mistake)


def test_games_decisions_and_standings_each_reach_pandas_in_one_line(tmp_path):
    pandas = pytest.importorskip("pandas")
    run = play(tmp_path / "run", ["random", "highest"], isolation="none")
    game = next(run.games())
    table = pandas.DataFrame(run.games()).rename(columns={"seat_points": "points"})
    assert sorted(table.columns) == sorted(games(run)[0])
    decisions = pandas.DataFrame(game.decisions())
    assert list(decisions[decisions.seat == 1].move) == list(game.moves[1])
    assert list(pandas.DataFrame(run.standings.rows()).games) == [6, 6]


def test_a_changed_class_is_a_changed_bot_on_resume(tmp_path):
    def made(index):
        class Mine(arena.Bot):
            def choose(self, view):
                return view.legal[index]

        return Mine

    def played(index, **flags):
        return len(lines(play(tmp_path / "run", [made(index), Last], **flags)))

    assert played(0) == played(0, resume=True) == 6
    with pytest.warns(UserWarning, match="mine has changed"):
        assert played(-1, resume=True) == 12


@pytest.mark.parametrize(
    ("variant", "bots", "words"),
    [
        ("smf", [Last(), "random"], "not an instance"),
        ("smf", [dict, "random"], "not a subclass of arena.Bot"),
        ("smf", [Last], "has 2 seats, and got 1 bot"),
        ("smf", [Last, "peek"], "peek does not play smf"),
        ("smff", [Last, Last], "did you mean 'smf'"),
        ("smf", [{"use": Last, "params": {"indx": 0}}, Last], "params do not fit"),
        ({"game": Short, "rules": {"cards": 27}}, [Last, Last], "too many cards"),
    ],
)
def test_a_mistake_is_named(variant, bots, words):
    with pytest.raises(arena.InputError, match=words):
        arena.play(variant, bots)


def test_a_class_that_cannot_be_copied_says_so_and_plays_here():
    class Locked(Last):
        lock = threading.Lock()

    with pytest.raises(arena.InputError, match="Locked cannot be copied"):
        arena.play("smf", [Locked, "random"], isolation="process")
    assert not arena.play("smf", [Locked, "random"]).faults


def test_a_bot_is_asked_for_its_move_in_a_chosen_position():
    state = arena.SmfRules().position("99TTJJ/QQKKAA,99TTJJQQKKAA/")
    assert (arena.ask(Last, state), arena.ask(Last, state, seat=1)) == ("J", "A")
    assert arena.ask("highest", state, isolation="process") == "J"
    with pytest.raises(IndexError):
        arena.ask({"use": Last, "params": {"index": 9}}, state)


THREE_BOTS = """
    import arena

    class Good(arena.Bot):
        def choose(self, view): return view.legal[0]

    class _Broken(arena.Bot):
        def choose(self, view): return None

    def factory(move):
        class Made(arena.Bot):
            def choose(self, view): return move
        return Made
"""


def script(text):
    done = subprocess.run([sys.executable, write("main.py", text)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.slow
def test_the_check_is_of_the_class_that_was_passed(here):
    write("mine.py", THREE_BOTS)
    write_bot("folder/bot.py", init="open('data.txt').close()")
    write("folder/data.txt", "")
    said = script("""
        import arena, mine
        from folder.bot import MyBot
        print("started")
        class One(mine.Good): ...
        class Two(arena.Bot):
            def choose(self, view): return 1 / 0
        for bot in mine.Good, mine._Broken, mine.factory("Z"), One, Two, MyBot:
            try:
                print(arena.check_bot(bot, variants="smf", deals=2)[0].bot, "passes")
            except AssertionError as error:
                print(error)
    """)
    expected = "started", "mine passes", "None", "'Z'", "one passes", "main.py:6", "folder passes"
    assert len(said) == len(expected) and all(map(str.__contains__, said, expected)), said


def test_a_script_with_no_main_guard_runs_once_on_several_workers(here):
    said = script("""
        from __future__ import annotations
        import arena
        print("started")
        class Mine(arena.Bot):
            def choose(self, view): return view.legal[-self.rules.end]
        class Rules(arena.SmfRules, frozen=True, kw_only=True):
            end: int = 1
        config = {"variants": [Rules()], "bots": [Mine, "random"], "deals": 3}
        run = arena.run(config, workers=2, isolation="process")
        print(run.standings.games, len(list(run.games(fault=True))))
    """)
    assert said == ["started", "6 0"]


@pytest.mark.slow
def test_a_jupyter_kernel_plays_two_classes_defined_in_a_cell(here):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cells = [
        "import arena\n"
        "class Low(arena.Bot):\n    def choose(self, view): return view.legal[0]\n"
        "class Any(arena.Bot):\n    def choose(self, view): return self.rng.choice(view.legal)\n"
        "class Brief(arena.SmfRules, frozen=True, kw_only=True):\n    max_rounds: int = 9",
        "arena.play('smf', [Low, Any], seed=1).bots",
        "run = arena.run({'variants': [Brief()], 'bots': [Low, Any, 'random'], 'deals': 2})\n"
        "run.standings.games, max(g.rounds for g in run.games()), list(run.games(fault=True))",
        "arena.check_bot(Low, variants=['smf'], deals=2)[0].passed",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, timeout=120, kernel_name="python3").execute()
    shown = [cell.outputs[-1]["data"]["text/plain"] for cell in notebook.cells[1:]]
    assert shown == ["('low', 'any')", "(12, 9, [])", "True"]


@needs_sandbox
def test_a_class_is_copied_with_its_caches():
    @functools.cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    class Remembers(arena.Bot):
        @functools.cached_property
        def index(self):
            return fibonacci(90) % 2

        @staticmethod
        @functools.lru_cache(maxsize=8)
        def pick(legal, index):
            return legal[index]

        def choose(self, view):
            return self.pick(view.legal, self.index)

    here, copied = (
        arena.play("smf", [Remembers, "random"], seed=1, isolation=isolation)
        for isolation in (None, "sandbox")
    )
    assert here == copied and not here.faults


@needs_sandbox
def test_rules_are_copied_with_options_of_any_type():
    class Mood(enum.Enum):
        CALM = "calm"
        WILD = "wild"

    @dataclasses.dataclass(frozen=True)
    class Bonus:
        size: int = 1

    class Moody(FewCards, frozen=True, kw_only=True):
        mood: Mood = Mood.CALM
        bonus: Bonus = Bonus()
        jokers: list[str] = msgspec.field(default_factory=list)

    here, copied = (
        arena.play(Moody(mood=Mood.WILD), [Last, "random"], seed=1, isolation=isolation)
        for isolation in (None, "sandbox")
    )
    assert here == copied and not here.faults and here.variant == "moody mood=wild"


def test_a_class_may_use_a_variable_that_is_set_later():
    class Early(arena.Bot):
        def choose(self, view):
            return view.legal[0] if view.round else game

    game = arena.play("smf", [Early, "random"], seed=1)
    assert not game.faults


@pytest.mark.parametrize("decorated", [property, functools.cached_property, functools.cache])
def test_a_change_to_a_decorated_method_makes_another_bot(decorated):
    hashes = {
        arena.play("smf", [type("B", (Last,), {"n": decorated(n)}), "random"], seed=1).hashes[0]
        for n in (lambda self: 1, lambda self: 1, lambda self: 2)
    }
    assert len(hashes) == 2


def test_a_run_is_filtered_by_the_classes_paths_and_rules_that_were_entered(tmp_path):
    file = write(tmp_path / "first.py", FIRST)
    config = {
        "variants": ["smf", FewCards, arena.SmfRules(stakes=1)],
        "bots": iter([{"use": Last, "name": "mine"}, file, "random"]),
        "limits": arena.Limits(move_seconds=5),
        "deals": 1,
    }
    run = arena.run(config, out=tmp_path / "run", workers=1, isolation="none")
    assert run.manifest.config.limits["move_seconds"] == 5
    for rules, name in zip(config["variants"][1:], ["few-cards", "smf stakes=1"]):
        found = list(run.games(bot=Last, opponent=file, variant=rules))
        assert [(game.variant, {*game.bots}) for game in found] == [(name, {"mine", "first"})] * 2
    with pytest.raises(arena.InputError, match="unknown variant"):
        run.games(variant=arena.SmfRules(stakes=0))


def test_a_class_can_be_the_challenger_of_a_gauntlet(tmp_path):
    format = {"use": "gauntlet", "challengers": [Last]}
    config = {"variants": "smf", "bots": ["random", "highest", Last], "format": format, "deals": 1}
    run = arena.run(config, out=tmp_path / "run", workers=1, isolation="none")
    assert ["last" in game.bots for game in run.games()] == [True] * 4


def test_one_game_takes_a_numpy_deal_a_dict_of_limits_and_a_lone_plugin():
    plugin = str(Path(__file__).parents[2] / "docs/examples/fifteen.py")
    game = arena.play(
        "fifteen", [Last, Last], deal=np.int64(2), limits={"move_seconds": 5}, plugins=plugin
    )
    assert (game.variant, game.deal) == ("fifteen", 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: arena.play("smf", [Last, Last], deal=-1), "deal: -1 is out of range"),
        (lambda: arena.play("smf", [Last, Last], limits={"move": 1}), "move_seconds"),
        (lambda: arena.play("smf", [Last, min]), "min is not a subclass of arena.Bot"),
        (lambda: arena.ask(Last, "9T/,JQ/"), "ask needs a state"),
        (lambda: arena.check_game("smf"), "needs a Rules object"),
    ],
)
def test_a_wrong_argument_is_an_input_error(call, message):
    with pytest.raises(arena.InputError, match=message):
        call()
