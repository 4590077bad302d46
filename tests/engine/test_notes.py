"""A bot makes the moves that it would make alone, wherever it keeps its notes."""

import inspect
import json

import pytest
from seated import at_one_table
from support import entrant, games, invoke, play, read_json, variant, write, write_bot

import arena
from arena.engine.notes import KEEPS_NOTES
from arena.engine.probe import probe
from arena.engine.referee import Referee
from arena.results.manifest import Finding

pytestmark = pytest.mark.filterwarnings("ignore:a is slower to play")

COUNT = "{0}.append(1)\nreturn view.legal[len({0}) // 3 % len(view.legal)]"
LOGGER = "logging.getLogger('notes').__dict__.setdefault('n', [])"
UNSEEN = "vars(sys.modules['gc']).setdefault('__n__', [])"
FILE = "open(os.environ['TMPDIR'] + '/n', 'a')"
PLACES = {
    "a-global": (COUNT.format("N"), "N = []"),
    "the-class": (COUNT.format("MyBot.n"), "MyBot.n = []"),
    "a-closure": (COUNT.format("N()"), "N = (lambda n: lambda: n)([])"),
    "a-cached-list": (COUNT.format("N()"), "import functools; N = functools.cache(lambda: [])"),
    "a-logger": (COUNT.format(LOGGER), "import logging"),
    "out-of-sight": (COUNT.format(UNSEEN), ""),
    "a-file": (
        f"with {FILE} as f: f.write('x'); n = f.tell()\n"
        "return view.legal[n // 3 % len(view.legal)]",
        "",
    ),
}


def moves(bot, out="run", **options):
    play(out, [str(bot), "random"], **{"variants": ["smf-small"], **options})
    return {(game["deal"], game["rotation"]): game["moves"] for game in games(out)}


@pytest.mark.parametrize(
    ("place", "isolation"),
    [
        *((place, None) for place in PLACES),
        *((place, "none") for place in ("a-global", "the-class", "a-cached-list")),
    ],
)
def test_a_bot_plays_as_one_with_its_notes_on_self(here, place, isolation):
    choose, top = PLACES[place]
    own = moves(
        write_bot("1/a.py", COUNT.format("self.n"), init="self.n = []"), "own", isolation="none"
    )
    assert moves(write_bot("2/a.py", choose, top=top), isolation=isolation) == own
    assert read_json("run", "run.json")["variants"][0]["probe"]["a"]["one_by_one"] == KEEPS_NOTES


class Planned(arena.Bot):
    def __init__(self, plan):
        self.plan = plan

    def choose(self, view):
        return view.legal[self.plan.pop() % len(view.legal) if self.plan else 0]


@pytest.mark.parametrize("use", ["2/a.py", Planned], ids=["a-file", "a-class"])
def test_a_bot_that_uses_up_a_param_has_it_whole_in_each_game_and_in_the_record(here, use):
    source = f"import arena\n{inspect.getsource(Planned)}"
    write("1/a.py", source.replace("= plan", "= plan[:]"))
    write("2/a.py", source)
    for out, code in ("own", "1/a.py"), ("run", use):
        bot = {"use": code, "name": "a", "params": {"plan": [1, 2, 1]}}
        play(out, [bot, "random"], variants=["smf-small"], isolation="none")
        assert read_json(out, "run.json")["bots"][0]["params"] == {"plan": [1, 2, 1]}
    own, shared = (
        {(g["deal"], g["rotation"]): g["moves"] for g in games(o)} for o in ("own", "run")
    )
    assert shared == own


def sit(players, isolation, deals, **options):
    with Referee(isolation) as referee:
        return referee.play(at_one_table(variant("smf-small"), players, "s", deals, **options))


@pytest.mark.parametrize("failure", ["1 / 0", "return None", "sys.exit()"])
def test_notes_forfeit_no_game_at_a_line_that_also_has_a_plain_bug(tmp_path, failure):
    init = "N.append(1); self.fails = self.rng.random() < 0.3"
    choose = f"if self.fails: {failure}"
    plain = write_bot(tmp_path / "1/a.py", choose, init=init, top="N = []")
    noting = write_bot(tmp_path / "2/a.py", choose, init=f"{init} or len(N) > 9", top="N = []")
    own, shared = (
        [game.faults for game in sit([entrant(bot), entrant("random")], "process", range(16)).games]
        for bot in (plain, noting)
    )
    assert any(own[:9]) and not all(own[9:]) and shared == own


def test_a_bot_in_two_seats_has_its_notes_apart_without_isolation(tmp_path):
    choose = "N.append(self.rng.randrange(9))\nreturn view.legal[sum(N) % len(view.legal)]"
    players = [entrant(write_bot(tmp_path / "a.py", choose, top="N = []"))] * 2
    hosted, here = (sit(players, isolation, [0]).games for isolation in ("process", "none"))
    assert here == hosted


def test_asking_the_time_in_only_some_games_is_not_taken_for_notes(tmp_path):
    init = "self.rng.random() < 0.3 and self.move_seconds_left()"
    players = [entrant(write_bot(tmp_path / "a.py", init=init)), entrant("random")]
    played = sit(players, "process", range(8), checked="all")
    assert played.usage[0].asks_the_time and not played.usage[0].keeps_notes


def test_notes_that_last_through_a_match_draw_no_remark(here):
    write_bot("a.py", COUNT.format("N"), top="N = []")
    checked = invoke("check", "a.py", "--variant", "smf-small", "--deals", 2, "--match", 2)
    assert checked.exit_code == 0 and "afresh" not in checked.output
    play("run", ["a.py", "random"], variants=[{"game": "smf", "match": 2}], deals=2)
    assert not read_json("run", "run.json")["variants"][0]["probe"]


@pytest.mark.parametrize("init", ["pass", "N.clear()"])
def test_the_check_passes_such_a_bot_with_the_score_of_its_twin(here, init):
    write_bot("1/a.py", COUNT.format("self.n"), init="self.n = []")
    write_bot("2/a.py", COUNT.format("N"), init=init, top="N = []")
    flags = "--variant", "smf-small", "--deals", 6, "--format", "json"
    own, shared = (json.loads(invoke("check", f"{n}/a.py", *flags).stdout) for n in (1, 2))
    [own_row], [shared_row] = own["bots"][0]["variants"], shared["bots"][0]["variants"]
    assert own["passed"] and shared["passed"] and own_row["score"] == shared_row["score"]
    assert (own_row["leaks"], shared_row["leaks"]) == (False, True)


LATE = "if len({0}) > 20: return view.legal[0]"
ONCE = "if self.n == 37: return view.legal[0]"
SUBTLE = {
    "late": (LATE.format("N"), "N.append(1)", "N = []"),
    "late-and-out-of-sight": (LATE.format(UNSEEN), f"{UNSEEN}.append(1)", ""),
    "once": (ONCE, "self.n = next(N)", "import itertools; N = itertools.count()"),
    "once-on-a-logger": (ONCE, f"{LOGGER}.append(1); self.n = len({LOGGER})", "import logging"),
    "seldom": (
        "if self.n and self.rng.getstate()[1][1] % 16 == 0: return view.legal[0]",
        "self.n = MyBot.warm; MyBot.warm = True",
        "MyBot.warm = False",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("name", SUBTLE)
def test_notes_that_matter_late_or_seldom_change_no_game(here, name, workers):
    choose, init, top = SUBTLE[name]
    plain = moves(write_bot("1/a.py"), "plain", deals=60, isolation="none")
    bot = write_bot("2/a.py", choose, init=init, top=top)
    assert moves(bot, deals=60, workers=workers) == plain


def test_a_program_that_keeps_notes_gets_a_process_for_each_game(here):
    script = """
        import json, sys
        turns = 0
        for view in map(json.loads, sys.stdin):
            turns = 1 if {} and view["new_game"] else turns + 1
            print(json.dumps(view["legal"][turns // 3 % len(view["legal"])]))
    """
    for forgets in True, False:
        write(f"{forgets}/a/bot.yaml", "command: python -S main.py")
        write(f"{forgets}/a/main.py", script.format(forgets))
    assert moves("True/a", "own", deals=2) == moves("False/a", deals=2)


CACHES = {
    "a-dict": ("N.setdefault(view.hand, len(view.hand))", "N = {}"),
    "functools": ("F(view.round)", "import functools; F = functools.cache(str)"),
    "a-dict-and-a-bug": ("N[view.hand] = 1; assert self.rng.random() < 0.9", "N = {}"),
    "a-dead-proxy": ("", "import weakref; N = [weakref.proxy(MyBot())]"),
    "a-late-import": ("import colorsys, copy; copy.copy(self)", ""),
}


@pytest.mark.parametrize("isolation", ["process", "none"])
@pytest.mark.parametrize("name", CACHES)
def test_a_harmless_cache_is_not_taken_for_notes(tmp_path, name, isolation):
    choose, top = CACHES[name]
    bot = entrant(write_bot(tmp_path / "a.py", choose, top=top))
    with Referee(isolation) as referee:
        assert probe(referee, bot, variant("smf-small")).finding == Finding()


def test_tables_and_the_usual_imports_leave_no_trace(here):
    top = f"""
        import collections, dataclasses, enum, functools, math, re, typing
        from random import Random, choice
        TABLE = {{(n, str(n)): [n] for n in range(1000)}}
        WORD, Pair = re.compile('a'), collections.namedtuple('Pair', 'a b')
        class _Kind(enum.Enum): LOW = 1
        @dataclasses.dataclass
        class _Plan: cards: typing.Optional[str] = None
        PLAN, F = _Plan('A'), functools.cache(str)
        open({str(here / "loads")!r}, 'a').write('x')
    """
    init = "self.plan = _Plan(PLAN.cards), TABLE[1, '1'], Pair(1, _Kind.LOW), F(self.rng.random())"
    moves(write_bot("a.py", "print(view.round)", init=init, top=top), isolation="process")
    assert (here / "loads").read_text() == "xx"  # to play, and to check its moves
