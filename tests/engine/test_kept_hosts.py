"""A host outlives its batch only where there is no deal to hide, and nothing to remember."""

import os
import signal

import psutil
import pytest
from support import entrant, is_alive, lines, needs_linux, play, variant, wait_for, write_bot

import arena
from arena.engine.hosts import MOST_HOSTS, hides_nothing
from arena.engine.referee import Referee, SeatedBatch
from arena.results.manifest import Finding
from arena.sandbox.choice import choose_isolation

pytestmark = needs_linux

SAY_PID = "print(os.getpid())"
PATIENT = arena.Limits(move_seconds=30, game_seconds=60)


@pytest.fixture(scope="module")
def referee():
    with Referee(choose_isolation(None), PATIENT) as referee:
        yield referee


def sit(referee, bot, game="smf-small", seat=0, reuse=True, **findings):
    """The host that played, and its games."""
    players = [entrant("random")] * 2
    players[seat] = entrant(bot)
    played = referee.play(
        SeatedBatch(variant(game), players, "s", 0, findings, reuse=reuse), range(2)
    )
    return int(played.usage[seat].output.split()[0]), played.games


def test_a_kept_host_plays_as_a_new_one_does_in_either_seat(referee, tmp_path):
    bot = write_bot(tmp_path / "a.py", "assert self.seat == view.seat", init=SAY_PID)
    hosts, games = zip(*(sit(referee, bot, seat=seat) for seat in (0, 1, 0)))
    assert len(set(hosts)) == 1
    new_host, new_games = sit(referee, bot, seat=1, reuse=False)
    assert new_host != hosts[0] and new_games == games[1] and games[0] == games[2]


def test_each_batch_has_its_own_output_after_what_the_bot_printed_as_it_loaded(referee, tmp_path):
    players = [entrant(write_bot(tmp_path / "a.py", init="print('game')", top="print('loaded')"))]
    batch = SeatedBatch(variant("smf-small"), [*players, entrant("random")], "s", reuse=True)
    first, second = (referee.play(batch, [0]).usage[0] for _ in range(2))
    assert first.output == second.output == "loaded\ngame\n" and first.startup > second.startup == 0


def test_a_host_never_sees_a_shuffled_deal_twice(referee, tmp_path):
    bot = write_bot(tmp_path / "a.py", init=SAY_PID)
    first, second = (sit(referee, bot, "starr", seat)[0] for seat in (0, 1))
    assert first != second


def test_a_game_that_wrongly_says_it_has_no_shuffle_is_found_out():
    class Shuffled(arena.StarrRules, frozen=True, kw_only=True):
        shuffles = property(lambda self: False)

    assert hides_nothing(arena.SmfRules()) and not hides_nothing(Shuffled())


def test_the_trial_games_ask_for_no_view_that_a_bot_would_not_be_sent():
    class Turns(arena.State):
        def start_round(self):
            self.decision, self.choices = "call", (("heads", "tails"), ())

        def play(self, moves):
            self.finish("called")

        def view(self, seat):
            assert seat == 0
            return arena.View(seat, "call", self.choices[seat], 1, ())

    class Solo(arena.Rules, frozen=True, kw_only=True):
        shuffles = property(lambda self: False)

        def deal(self, chance):
            return "", ""

        def lay_out(self, deal, chance):
            return Turns(self, chance)

    assert hides_nothing(Solo())


TRACES = {
    "a-list": ("N.append(1)", "N = []"),
    "a-key": ("N[max(N) + 1] = N.pop(max(N))", "N = {0: 0}"),
    "a-global": ("global N; N += 1", "N = 0"),
    "the-class": ("MyBot.n = getattr(self, 'n', 0) + 1", ""),
    "the-base-class": ("arena.Bot.n = 1", ""),
    "a-library": ("sys.n = 1", ""),
    "a-closure": ("N()", "N = (lambda seen: lambda: seen.append(1))([])"),
    "an-object": ("N.n += 1", "class _N: pass\nN = _N(); N.n = 0"),
    "a-counter": ("next(N)", "import itertools; N = itertools.count()"),
    "a-cache": ("N(1)", "import functools; N = functools.cache(lambda n: n)"),
    "a-generator": ("N.random()", "import random; N = random.Random(1)"),
    "a-buffer": ("N[0] += 1", "N = bytearray(1)"),
    "a-variable": ("os.environ['N'] = '1'", ""),
    "a-scratch-file": ("open(os.environ['TMPDIR'] + '/n', 'w').close()", ""),
    "an-open-file": ("os.open(__file__, os.O_RDONLY)", ""),
    "a-thread": ("_thread.start_new_thread(time.sleep, (20,))", "import _thread"),
    "a-timer": ("", "import ctypes; ctypes.CDLL(None).timer_create(1, None, bytes(8))"),
    "a-fault": ("1 / 0", ""),
}


@pytest.mark.parametrize("name", TRACES)
def test_a_host_that_shows_any_trace_of_its_games_is_not_kept(referee, tmp_path, name):
    init, top = TRACES[name]
    bot = write_bot(tmp_path / "a.py", init=f"{SAY_PID}\n{init}", top=top)
    assert not psutil.pid_exists(sit(referee, bot)[0])


def test_tables_and_the_usual_imports_do_not_keep_a_host_from_being_kept(referee, tmp_path):
    top = """
        import collections, dataclasses, enum, re, typing
        from random import Random, choice
        TABLE = {(n, str(n)): [n] for n in range(1000)}
        WORD, Pair = re.compile('a'), collections.namedtuple('Pair', 'a b')
        Hand = list[str] | None
        class _Kind(enum.Enum): LOW = 1
        @dataclasses.dataclass
        class _Plan: cards: typing.Optional[str] = None
        PLAN = _Plan('A')
    """
    init = f"{SAY_PID}\nself.plan = _Plan(PLAN.cards), TABLE[1, '1'], Pair(1, _Kind.LOW)"
    bot = write_bot(tmp_path / "a.py", init=init, top=top)
    assert sit(referee, bot)[0] == sit(referee, bot)[0]


def test_looking_through_a_large_table_takes_no_bot_past_its_memory(tmp_path):
    bot = entrant(write_bot(tmp_path / "a.py", top="TABLE = [[] for _ in range(900_000)]"))
    with Referee(choose_isolation(None), arena.Limits(memory_mb=90)) as referee:
        assert referee.describe(bot, [variant("smf")]).plays == [True]


def test_a_bot_that_the_probe_found_fault_with_is_not_kept(referee, tmp_path):
    bot = write_bot(tmp_path / "a.py", init=SAY_PID, top="# found out")
    assert not psutil.pid_exists(sit(referee, bot, a=Finding(one_by_one="notes"))[0])


def test_a_kept_host_is_stopped_and_its_death_costs_no_game(referee, tmp_path):
    bot = write_bot(tmp_path / "a.py", init=SAY_PID, top="# killed")
    pid, games = sit(referee, bot)
    host = psutil.Process(pid)
    assert host.status() == psutil.STATUS_STOPPED
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not is_alive(host))
    assert sit(referee, bot)[1] == games


def test_few_hosts_are_kept_and_a_slow_one_longest(tmp_path):
    slow = write_bot(tmp_path / "slow.py", init=SAY_PID, top="time.sleep(0.4)")
    quick = [write_bot(tmp_path / f"{n}.py", init=SAY_PID, top=f"# {n}") for n in range(12)]
    with Referee(choose_isolation(None), PATIENT) as referee:
        hosts = [sit(referee, bot)[0] for bot in (slow, *quick, slow)]
        assert hosts[0] == hosts[-1]
        assert sum(map(psutil.pid_exists, set(hosts))) == MOST_HOSTS - 1  # and `random`
    assert not any(map(psutil.pid_exists, hosts))


def test_loading_one_bot_again_and_again_keeps_no_more_hosts(tmp_path):
    bot, before = entrant(write_bot(tmp_path / "a.py")), set(psutil.Process().children(True))
    with Referee(choose_isolation(None), PATIENT) as referee:
        for _ in range(MOST_HOSTS + 4):
            referee.describe(bot, [variant("smf")])
        started = set(psutil.Process().children(True)) - before
        assert sum(one.status() == psutil.STATUS_STOPPED for one in started) == 1


def test_the_caller_gets_its_cores_back(referee, tmp_path):
    before = os.sched_getaffinity(0)
    think = "if view.round == 1: time.sleep(0.3); print(len(os.sched_getaffinity(0)))"
    players = [entrant(write_bot(tmp_path / "a.py", think)), entrant("random")]
    played = referee.play(SeatedBatch(variant("smf-small"), players, "s"), [0])
    assert int(played.usage[0].output.split()[0]) == len(before)  # as does a bot that is slow
    assert os.sched_getaffinity(0) == before


@pytest.mark.slow
def test_notes_that_slip_the_probe_give_the_same_lines_on_any_workers(tmp_path):
    late = "if next(N) > 400: return view.legal[0]"
    notes = write_bot(tmp_path / "notes.py", late, top="import itertools; N = itertools.count()")
    bots = [str(notes), "random", "highest", "sniper"]
    for workers in 1, 2:
        run = play(tmp_path / str(workers), bots, deals=10, workers=workers)
        assert not run.manifest.variants[0].probe
    assert lines(tmp_path / "1") == lines(tmp_path / "2")


@pytest.mark.slow
def test_a_slow_import_is_paid_once_in_a_round_robin(tmp_path):
    top = f"time.sleep(0.4); open({str(tmp_path / 'loads')!r}, 'a').write('x')"
    bots = [write_bot(tmp_path / f"b{n}.py", top=f"# {n}") for n in range(10)]
    bots.insert(0, write_bot(tmp_path / "slow.py", top=top))
    play(tmp_path / "run", list(map(str, bots)), deals=1, isolation="process")
    assert (tmp_path / "loads").read_text() == "x"
