"""A bot can ask for its time, wherever it runs, and the answer is what it is charged by."""

import copy
import json
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass

import pytest
from seated import at_one_table
from support import entrant, needs_linux, needs_sandbox, variant, write, write_bot

import arena
from arena import Bot, Limits, SmfRules
from arena.engine.referee import Referee

START = SmfRules().position("99TTJJQQKKAA/,99TTJJQQKKAA/")
ISOLATIONS = [pytest.param("sandbox", marks=needs_sandbox), "process", "none"]
SAY = "print(self.move_seconds_left(), self.game_seconds_left(), file=sys.stderr)"


def sit(bot, deals=1, isolation="process", rounds=4, **limits):
    game = variant("smf", f"max_rounds={rounds}")
    with Referee(isolation, Limits(**limits)) as referee:
        return referee.play(
            at_one_table(game, [entrant(bot), entrant("highest")], "s", range(deals))
        )


def figures(text):
    return [[float(word) for word in line.split()] for line in text.splitlines()]


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_sleep_counts_from_init_on_and_each_move_starts_afresh(tmp_path, isolation, capsys):
    bot = write_bot(tmp_path / "a.py", f"time.sleep(0.02)\n{SAY}", init=f"time.sleep(0.1)\n{SAY}")
    played = sit(bot, isolation=isolation, move_seconds=5, game_seconds=20)
    at_init, first, *later = figures(played.usage[0].output + capsys.readouterr().err)
    assert 4 < first[0] <= at_init[0] - 0.02 <= 4.88
    assert 4.9 < max(move for move, _ in later) <= 4.98
    assert 18 < later[-1][1] <= 19.88 - 0.02 * len(later)


def test_a_game_pays_for_neither_the_other_games_of_its_host_nor_its_opponent(tmp_path):
    bot = write_bot(tmp_path / "a.py", f"{SAY}\ntime.sleep(0.02)")
    said = figures(sit(bot, deals=20, rounds=2).usage[0].output)
    assert len(said) >= 40 and min(game for _, game in said) > 9.7  # 0.8 s passed in all


def test_a_move_has_no_more_than_the_game_and_neither_goes_below_zero(tmp_path, capsys):
    sit(write_bot(tmp_path / "a.py", f"{SAY}\ntime.sleep(0.03)"), 1, "none", game_seconds=0.05)
    first, *_, last = figures(capsys.readouterr().err)
    assert 0 < first[0] <= 0.05 and last == [0, 0]


def test_the_work_of_other_threads_counts(tmp_path):
    work = """
    def work():
        while time.thread_time() < 0.05:
            hashlib.sha256(bytes(100_000))
    threads = [threading.Thread(target=work) for _ in range(3)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    """
    bot = write_bot(tmp_path / "a.py", SAY, init=work, top="import hashlib, threading")
    assert figures(sit(bot).usage[0].output)[0][0] <= 0.85


@needs_linux
def test_waiting_for_a_core_is_free():
    script = """
import os, subprocess, sys, time, arena
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
bot = arena.Bot()
bot.limits = arena.Limits(move_seconds=10)
spin = "import time; print(flush=True)\\nwhile time.process_time() < 0.3: pass"
with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as rival:
    rival.stdout.readline()
    began = time.monotonic()
    while bot.move_seconds_left() > 9.8:
        pass
    print(time.monotonic() - began)
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) > 0.3


def test_other_systems_count_all_the_time_that_passes():
    script = """
import sys, time
sys.platform, sys.modules["resource"] = "win32", None
from arena.clock import Clock
clock = Clock(5, 10)
time.sleep(0.05)
print(clock.move_left())
"""
    assert 4 < float(subprocess.check_output([sys.executable, "-c", script])) <= 4.95


@pytest.mark.parametrize("wait", ["pass", "time.sleep(0.002)"])
def test_a_bot_that_keeps_the_margin_does_not_forfeit(tmp_path, wait):
    bot = write_bot(tmp_path / "a.py", f"while self.move_seconds_left() > 0.05: {wait}")
    played = sit(bot, deals=2, rounds=30, move_seconds=0.1, game_seconds=0.3)
    assert not any(game.faults for game in played.games)
    assert played.usage[0].seconds > 0.45


def test_a_new_host_times_the_views_that_it_is_shown_again(tmp_path):
    choose = f"""
    if GAMES[1:] and view.round == 3:
        os._exit(1)
    time.sleep(0.02)
    if view.round == 3 and not GAMES[1:]:
        {SAY}
    """
    played = sit(write_bot(tmp_path / "a.py", choose, init="GAMES.append(0)", top="GAMES = []"), 2)
    said = [line for line in played.usage[0].output.splitlines() if line[:1].isdigit()]
    assert not any(game.faults for game in played.games)
    assert said and all(9 < game <= 9.94 for _, game in figures("\n".join(said)))


def test_a_helper_that_is_imported_late_can_ask(tmp_path):
    write_bot(tmp_path / "a/bot.py", "time.sleep(0.05); import helper; helper.say(self)")
    write(tmp_path / "a/helper.py", f"import sys\ndef say(self): {SAY}")
    assert figures(sit(tmp_path / "a", rounds=1).usage[0].output)[0][0] <= 0.95


def left(bot):
    return bot.move_seconds_left(), bot.game_seconds_left()


@pytest.mark.parametrize(
    "use",
    [
        lambda bot: arena.ask(bot, START),
        lambda bot: arena.play(SmfRules(max_rounds=1), [bot, "random"]),
    ],
)
def test_a_class_can_ask_through_a_function(use):
    seen = []

    @dataclass(frozen=True, slots=True)
    class Asks(Bot):
        def choose(self, view):
            time.sleep(0.05)
            seen.append(left(self))
            return view.legal[0]

    use(Asks)
    assert 0.5 < seen[0][0] <= 0.95 and 9.5 < seen[0][1] <= 9.95


def test_a_bots_copy_of_itself_shares_its_clock():
    class Copies(Bot):
        def choose(self, view):
            twin = copy.deepcopy(self)
            time.sleep(0.05)
            return "A" if twin.move_seconds_left() <= 0.95 else "9"

    assert arena.ask(Copies, START) == "A"


def test_a_bot_made_by_hand_gets_a_new_move_with_each_call():
    class Asks(Bot):
        def choose(self, view):
            at_first = left(self)
            while self.move_seconds_left() > 0.01:
                pass
            return at_first

    assert left(Asks()) == pytest.approx((1, 10), abs=0.02)
    bot = Asks()
    bot.limits = Limits(move_seconds=0.05, game_seconds=2)
    bot.choose(None)
    time.sleep(0.1)
    assert bot.choose(None) == pytest.approx((0.05, 1.96), abs=0.02)


def test_a_bot_that_never_asks_is_timed_in_its_first_game_only(tmp_path):
    choose = "if sys._getframe(1).f_code.co_name == 'timed': print(self.tag)"
    bot = write_bot(tmp_path / "a.py", choose, init="self.tag = self.rng.random()")
    assert len(set(sit(bot, deals=20).usage[0].output.split())) == 1


HIDDEN = "print(*(getattr(self, f'{w}_seconds' + '_left')() for w in ['move', 'game']), flush=True)"


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_a_bot_is_timed_however_it_reaches_the_clock(tmp_path, isolation, capsys):
    bot = write_bot(tmp_path / "a.py", f"time.sleep(0.02)\n{HIDDEN}")
    played = sit(bot, deals=3, isolation=isolation, rounds=1)
    said = figures(played.usage[0].output + capsys.readouterr().out)
    assert len(said) >= 3 and max(move for move, _ in said) <= 0.98
    assert played.usage[0].asks_the_time


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("chance", [0.4, 1])
@pytest.mark.slow
def test_a_bot_that_asks_late_or_seldom_moves_by_the_true_time(tmp_path, chance, one_by_one):
    choose = """
    if self.asks and view.round <= 3:
        time.sleep(0.02)
    if self.asks and view.round == 3:
        is_true = self.move_seconds_left() <= 0.98 and self.game_seconds_left() <= 9.94
        return view.legal[is_true]
    return view.legal[0]
    """
    init = f"self.asks = self.rng.random() < {chance}"
    played = []
    for folder, code in enumerate([choose, choose.replace("[is_true]", "[1]")]):
        players = [entrant(write_bot(tmp_path / f"{folder}/a.py", code, init=init))] * 2
        players[1] = entrant("highest")
        with Referee("process") as referee:
            batch = at_one_table(variant("smf", "max_rounds=4"), players, "s", range(8), one_by_one)
            played.append(referee.play(batch))
    assert played[0].usage[0].asks_the_time and not any(game.faults for game in played[0].games)
    assert [game.moves for game in played[0].games] == [game.moves for game in played[1].games]


def test_failing_on_purpose_restarts_a_games_time_only_once(tmp_path):
    """It fails once in each process that has seen another game, after thinking for a while."""
    choose = """
    if view.round == 1 and not self.thought:
        self.thought = print(self.tag) or time.sleep(0.2) or True
    if view.round == 2 and len(GAMES) > 1:
        os._exit(1)
    """
    init = "GAMES.append(0); self.tag, self.thought = self.rng.random(), False"
    bot = write_bot(tmp_path / "a.py", choose, init=init, top="GAMES = []")
    played = sit(bot, deals=3, game_seconds=0.5)
    starts = Counter(word for word in played.usage[0].output.split() if word.startswith("0."))
    assert list(starts.values()) == [2, 2, 2] and not any(game.faults for game in played.games)


def test_a_program_is_told_its_time(tmp_path):
    write(tmp_path / "a/bot.yaml", "command: python main.py")
    program = """
    import json, sys, time
    for line in sys.stdin:
        view = json.loads(line)
        print(line, end="", file=sys.stderr, flush=True)
        time.sleep(0.05)
        print(json.dumps(view["legal"][0]), flush=True)
    """
    write(tmp_path / "a/main.py", program)
    output = sit(tmp_path / "a", 2, rounds=5, move_seconds=2, game_seconds=5).usage[0].output
    lines = [json.loads(line) for line in output.splitlines()]
    assert [line["game_seconds_left"] for line in lines if line["new_game"]] == [5, 5]
    assert {line["move_seconds_left"] for line in lines} == {2}
    assert 4 < lines[-1]["game_seconds_left"] < 4.92


@needs_linux
def test_a_thread_cannot_go_on_thinking_while_the_opponent_moves(tmp_path):
    ponder = "def ponder():\n    while time.process_time() < 3: pass"
    init = "threading.Thread(target=ponder, daemon=True).start()"
    say = "print(time.process_time())"
    sly = write_bot(tmp_path / "sly.py", say, init=init, top=f"import threading\n{ponder}")
    slow = write_bot(tmp_path / "slow.py", "time.sleep(0.2)")
    ten_rounds = variant("starr", "max_rounds=10", "free_draw=true")
    with Referee("process") as referee:
        played = referee.play(
            at_one_table(ten_rounds, [entrant(sly), entrant(slow)], "s", [0], True)
        )
    used = list(map(float, played.usage[0].output.split()))
    assert len(used) >= 10 and used[-1] - used[4] < 0.4
