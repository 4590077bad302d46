"""What the commands make of a bot that goes by the clock, and of everyone's time."""

import csv
import io
import json
import time

import pytest
from support import ROOT, entrant, games, invoke, play, variant, write, write_bot

import arena
from arena.clock import BY_THE_CLOCK
from arena.engine.admission import look_alikes
from arena.engine.runner import Runner

ASKS = """
stop_at = max(0.05, self.move_seconds_left() - {0})
while self.move_seconds_left() > stop_at:
    self.rng.random()
"""
READS = """
stop_at = time.perf_counter() + {0}
while time.perf_counter() < stop_at:
    self.rng.random()
"""
SHORT = "--variant", "smf", "--rule", "max_rounds=6", "--deals", 2


@pytest.mark.parametrize("search", [ASKS, READS], ids=["asks", "reads"])
def test_check_passes_a_bot_that_searches_until_its_time_is_up(tmp_path, search):
    done = invoke("check", write_bot(tmp_path / "a.py", search.format(0.003)), *SHORT)
    assert done.exit_code == 0 and "its games will not repeat" in done.stdout
    assert "notes" not in done.stdout


def test_check_passes_a_class_that_goes_by_the_clock():
    class Searches(arena.Bot):
        def choose(self, view):
            stop_at = self.move_seconds_left() - 0.001
            while self.move_seconds_left() > stop_at:
                self.rng.random()
            return self.rng.choice(view.legal)

    [check] = arena.check_bot(Searches, variants=arena.SmfRules(max_rounds=6), deals=2)
    assert (check.variants[0].repeats, check.variants[0].by_the_clock) == (False, True)


@pytest.mark.parametrize(
    "choose, status, said",
    [
        ("return view.legal[time.time_ns() // 1000 % len(view.legal)]", 1, "two different games"),
        ("self.move_seconds_left(); return view.legal[len(N) % 2]", 0, "loaded afresh"),
    ],
)
def test_a_glance_at_the_clock_excuses_nothing(tmp_path, choose, status, said):
    bot = write_bot(tmp_path / "a.py", choose, init="N.append(0)", top="N = []")
    done = invoke("check", bot, "--variant", "smf", "--deals", 2)
    assert done.exit_code == status and said in " ".join(done.stdout.split())


def test_a_long_thinker_is_probed_with_one_game_and_not_compared(tmp_path):
    choose = "self.game_seconds_left(); return view.legal[0]"
    bots = [
        entrant(write_bot(tmp_path / f"a{n}.py", choose, init=f"print({n}); time.sleep(0.{n})"))
        for n in (3, 4)
    ]
    smf = variant("smf")
    with Runner("process", print) as runner:
        runner.probe(bots, [smf])
        trial = runner.probe_result(bots[0], smf)
        assert (trial.finding.one_by_one, trial.output) == (BY_THE_CLOCK, "3\n")
        assert not any("same moves" in said for said in look_alikes(runner, bots, [smf]))


@pytest.mark.slow
def test_a_bot_that_spends_the_default_limits_is_checked_in_three_games(tmp_path):
    choose = "time.sleep(max(0, min(self.move_seconds_left(), self.game_seconds_left() / 4) - 0.1))"
    began = time.monotonic()
    [check] = arena.check_bot(write_bot(tmp_path / "a.py", choose), variants="smf")
    assert check.variants[0].games == 2 and time.monotonic() - began < 45


@pytest.mark.slow
def test_a_program_that_goes_by_its_time_passes(tmp_path):
    write(tmp_path / "a/bot.yaml", "command: python main.py")
    program = """
    import json, sys, time
    for line in sys.stdin:
        view, turns = json.loads(line), 0
        seconds = min(view["move_seconds_left"] - 0.05, view["game_seconds_left"] / 9)
        stop_at = time.monotonic() + seconds
        while time.monotonic() < stop_at:
            turns += 1
        print(json.dumps(view["legal"][turns % len(view["legal"])]), flush=True)
    """
    write(tmp_path / "a/main.py", program)
    done = invoke("check", tmp_path / "a", *SHORT, "--limit", "game_seconds=0.3")
    assert done.exit_code == 0 and "its games will not repeat" in done.stdout


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timed")
    bot = write_bot(folder / "slow.py", ASKS.format(0.003))
    rules = {"max_rounds": 4}
    variants = [{"game": game, "rules": rules} for game in ("smf", "smf-small", "war")]
    return play(folder / "run", [str(bot), "random"], variants=variants, deals=2)


def test_standings_show_the_time_for_a_move_when_asked(timed):
    def shown(style, *flags):
        return invoke("standings", timed.path, "--format", style, *flags).stdout

    data = json.loads(shown("json", "--time"))
    for rows in data["variants"]["smf"], data["overall"]:
        times = {row["bot"]: row["move_seconds"] for row in rows}
        assert times["slow"] >= 0.003 and 0 < times["random"] < times["slow"]
    assert {row["move_seconds"] for row in data["variants"]["war"]} == {None}
    first = next(csv.DictReader(io.StringIO(shown("csv", "--time"))))
    assert float(first["move_seconds"]) == data["variants"]["smf"][0]["move_seconds"]
    assert shown("table", "--time").count("A move") == 4
    assert "A move" not in shown("table") and "move_seconds" not in shown("json") + shown("csv")
    assert "slow goes by the clock" in shown("table")


def test_a_run_of_the_first_release_has_no_times():
    done = invoke("standings", ROOT / "tests/runs/format-1/elo", "--time", "--format", "json")
    assert {row["move_seconds"] for row in json.loads(done.stdout)["overall"]} == {None}
    assert "has no times" in done.stderr


def test_a_rerun_says_why_such_a_bot_differs(timed):
    game = next(game for game in games(timed) if game["variant"] == "smf")
    done = invoke("replay", timed.path, game["id"], "--rerun", "slow")
    assert done.exit_code == 0 and "slow goes by the clock" in done.stderr
