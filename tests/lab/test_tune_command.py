"""`arena tune`, with real bots."""

import csv
import json
import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest
from support import (
    ARENA,
    ROOT,
    invoke,
    needs_linux,
    needs_sandbox,
    read_json,
    wait_for,
    write,
    write_bot,
)
from test_docs import blocks

from arena.config.plan import read_plan
from arena.engine.hosts import UnpackedBots
from arena.engine.runner import Runner
from arena.lab.tune.request import try_extremes
from arena.stats import score

PLANTED = """
    import arena
    class Planted(arena.Bot):
        '''Flips its higher end, but slips more often the further its params are from the best.'''
        def __init__(self, nerve=0.0, style="shy", idle=0, divisor=1):
            self.slip = (abs(nerve - 0.7) + 0.4 * (style != "no, bold")) / divisor
        def choose(self, view):
            if view.decision == "war":
                return "fight"
            top, bottom = map("234567?89TJQKA".index, (view.pile[0], view.pile[-1]))
            return "bottom" if (bottom > top) != (self.rng.random() < self.slip) else "top"
"""
SHORT = "--variant", "starr", "--rule", "max_rounds=6", "--rule", "at_limit=most_cards"
HERE = "--workers", 1, "--isolation", "none"
SMALL = "planted.py", *SHORT, "--param", "nerve=0.0:1.0", "--against", "top", "--seed", 1


@pytest.fixture(autouse=True)
def planted(here):
    write("planted.py", PLANTED)


@pytest.fixture
def no_plot(monkeypatch):
    monkeypatch.setattr("arena.lab.tune.save", lambda *_: None)


def tune(*words):
    result = invoke("tune", *words, "--format", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_a_planted_bot_is_improved_and_its_line_works_in_a_config():
    flags = "--param", "style=shy,'no, bold'", "--param", "idle=3", "--budget", 1000
    shown = invoke("tune", *SMALL, *flags, *HERE, "--out", "out").stdout
    found = read_json("out", "result.json")
    assert abs(found["params"]["nerve"] - 0.7) < 0.2 and found["params"]["style"] == "no, bold"
    assert found["low"] < found["score"] < found["high"] and found["gain"]["low"] > 0
    assert "Better than the defaults: a gain of +" in shown
    config = write("c.yaml", f"variants: [starr]\nbots:\n  - planted.py\n{shown.splitlines()[-1]}")
    assert [bot.params for bot in read_plan(config).entrants] == [{}, found["params"]]
    assert Path("out/effects.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def played(monkeypatch):
    """Each chunk that is played, with its games."""
    seen, play = [], Runner.play

    def watched(runner, chunks):
        for chunk in chunks:
            [done] = play(runner, [chunk])
            seen.append((chunk, done.games()))
            yield done

    monkeypatch.setattr(Runner, "play", watched)
    return seen


def test_the_measure_is_inside_the_budget_on_fresh_deals_shared_with_the_defaults(no_plot, played):
    found = tune(*SMALL, *HERE, "--budget", 40)
    dealt = [(deal, chunk.players[0].params) for chunk, _ in played for deal in chunk.deals[0]]
    assert len(dealt) == found["deals"] == 40 and found["fresh_deals"] == 6
    assert [deal for deal, _ in dealt] == [*range(34), *range(28, 34)]
    assert [params for _, params in dealt[28:]] == [found["candidate"]] * 6 + [{}] * 6


@pytest.mark.parametrize(
    ("flags", "words", "fixed"),
    [
        (["idle=1:9"], "No clear gain over the defaults: +0.0% (-", {}),
        (
            ["divisor=0.01:0.02", "--param", "style='no, bold'", "--param", "nerve=0.65"],
            "Worse than",
            {"style": "no, bold", "nerve": 0.65},
        ),
    ],
)
def test_without_a_gain_the_defaults_are_recommended(no_plot, flags, words, fixed):
    budget = 40 if flags[0].startswith("idle") else 600
    rest = "--against", "top", "--budget", budget, "--seed", 1, "--out", "out"
    shown = invoke("tune", "planted.py", *SHORT, "--param", *flags, *rest, *HERE).stdout
    assert words in shown and "Keep the defaults" in shown and "use:" not in shown
    assert "too few games to say" in shown
    found = read_json("out", "result.json")
    assert found["params"] == fixed != found["candidate"]
    assert found["score"] == found["defaults"]["value"]
    assert flags[0].partition("=")[0] not in found["line"]


def test_a_bot_with_no_defaults_is_tuned_with_no_gain(no_plot):
    write("planted.py", PLANTED.replace("nerve=0.0", "nerve"))
    shown = invoke("tune", *SMALL, *HERE, "--budget", 20, "--format", "csv").stdout
    [row] = csv.DictReader(shown.splitlines())
    assert row["gain"] == row["verdict"] == "" and float(row["low"]) < float(row["high"])


@pytest.mark.slow
def test_with_four_seats_the_score_is_the_bots_own_at_mixed_tables(no_plot, played):
    write_bot("mine.py", top="MyBot.__init__ = lambda self, x=0: None")
    game = (
        "more-war-chaos",
        "--rule=players=4",
        "--rule=max_rounds=80",
        "--rule=at_limit=most_cards",
    )
    flags = "--param", "x=1,2", "--against", "random,wheelwright", "--seed", 1, "--budget", 40
    found = tune("mine.py", "--variant", *game, *flags, *HERE)
    games = [game for _, some in played[-4:-2] for game in some]
    assert Counter(game.bots.index("mine") for game in games) == dict.fromkeys(range(4), 6)
    assert Counter(bot for game in games for bot in game.bots)["random"] == 36
    own = [score(game.places, game.bots.index("mine")) for game in games]
    assert found["candidate_score"]["value"] == pytest.approx(fmean(own)) != 0.5


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--param", "nerv=1:5"], "unexpected keyword argument 'nerv'"),
        (["--param", "divisor=0:5"], "divisor=0: "),
        (["--param", "divisor=1,two"], "TypeError"),
        (["--against", "sniper"], "--against: sniper does not play starr"),
        (["--against", "peek", "--budget", 39], "--budget must be at least 40"),
        (["--plot", "a.jpg"], "must end in"),
        (["--resume"], "has no tuning of this bot"),
        (["--out", "."], "not an empty folder"),
    ],
)
def test_a_mistake_is_told_before_anything_is_written(flags, cause):
    result = invoke("tune", *SMALL, *HERE, *flags)
    assert result.exit_code == 2 and cause in result.stderr
    assert not Path("results").exists()


def test_a_crash_inside_a_range_is_told_at_once_and_counted(no_plot):
    write(
        "planted.py", PLANTED.replace("self.slip = ", "assert not 0.1 < nerve < 0.4; self.slip = ")
    )
    result = invoke("tune", *SMALL, *HERE, "--budget", 20)
    assert result.stderr.count("forfeited a game, which counts as a loss, with nerve=0.") == 1
    assert "planted in the search forfeited" in result.stdout


def test_a_folder_of_opponents_plays_without_its_broken_entries(no_plot):
    write_bot("class/Student A.py")
    write_bot("class/Student B.py", "1 / 0")
    write("class/Student C.py", "def (")
    result = invoke("tune", *SMALL, *HERE, "--against", "class,planted.py", "--budget", 60)
    assert "planted against top, Student A and untuned planted in starr" in result.stdout
    assert "Student B is left out" in result.stderr and "Student C is left out" in result.stderr


def test_a_changed_bot_or_flag_does_not_resume(no_plot):
    same = *SMALL, *HERE, "--budget", 20, "--out", "out"
    found = tune(*same)
    before = Path("out/tune.json").read_bytes()
    assert "add --resume" in invoke("tune", *same).stderr
    for what, flags in {
        "--budget": ["--budget", 21],
        "--seed": ["--seed", 2],
        "--param": ["--param", "idle=1"],
        "--limit": ["--limit", "move_seconds=2"],
        "the game": ["--rule", "open_wars=yes"],
    }.items():
        assert f"as {what} changed" in invoke("tune", *same, *flags, "--resume").stderr
    write("planted.py", PLANTED + "    # edited")
    assert "as the bot changed" in invoke("tune", *same, "--resume").stderr
    write("planted.py", PLANTED)
    assert tune(*same, "--resume") == found
    assert Path("out/tune.json").read_bytes() == before


def test_a_tuning_that_took_the_folder_during_the_probe_is_not_overwritten(no_plot, monkeypatch):
    def probe_while_another_finishes(*arguments):
        write("out/tune.json", "another's")
        return try_extremes(*arguments)

    monkeypatch.setattr("arena.lab.tune.tuner.try_extremes", probe_while_another_finishes)
    result = invoke("tune", *SMALL, *HERE, "--budget", 20, "--out", "out")
    assert result.exit_code == 2 and "already holds a tuning" in result.stderr
    assert Path("out/tune.json").read_text() == "another's"


@pytest.mark.slow
@needs_linux
@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_a_stopped_tuning_resumes_on_other_workers_to_the_same_answer(stop):
    flags = *SMALL, "--param", "style=shy,'no, bold'", "--budget", 150
    write(
        "planted.py", PLANTED.replace("self.slip = ", "import time; time.sleep(0.01); self.slip = ")
    )
    whole = tune(*flags, *HERE, "--out", "whole")
    words = [*ARENA, "tune", *map(str, flags), "--workers", "1"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        [record] = wait_for(lambda: list(Path().glob("results/*/tune.json")))
        wait_for(lambda: json.loads(record.read_bytes())["played"])
        process.send_signal(stop)
        assert ("continue with --resume" in process.stderr.read()) == (stop == signal.SIGINT)
    assert not record.with_name("result.json").exists()
    assert tune(*flags, "--workers", 2, "--resume") == whole


@pytest.mark.slow
@needs_sandbox
def test_the_bot_and_its_opponents_run_only_in_the_sandbox(here):
    marks = f"\ntry: open({str(here / 'mark')!r}, 'w')\nexcept OSError: pass\n"
    for bot in Path("planted.py"), write_bot("rival.py"):
        bot.write_text(bot.read_text() + marks)
    tune(*SMALL, "--against", "rival.py", "--budget", 40, "--workers", 1)
    assert not Path("mark").exists()
    tune(*SMALL, "--budget", 20, *HERE)
    assert Path("mark").exists()


@pytest.mark.slow
def test_the_manuals_example_gains():
    (_, file, bot), (_, _, command), _ = blocks("docs/how-to/tune.md")
    write(file, bot)
    assert tune(*shlex.split(command.replace("\\\n", ""))[2:], *HERE)["verdict"] == "better"


@needs_linux
@pytest.mark.slow
def test_a_bot_is_unpacked_once_however_many_params_are_tried(monkeypatch):
    folders, unpack = set(), UnpackedBots.folder
    monkeypatch.setattr(UnpackedBots, "folder", lambda *args: folders.add(f := unpack(*args)) or f)
    result = invoke("tune", *SMALL, "--budget", 100, "--workers", 1, "--isolation", "process")
    assert result.exit_code == 0, result.output
    assert len(folders) == 2


FIXED = """
    import arena
    class Fixed(arena.Bot):
        def __init__(self, pick=0):
            self.pick = pick
        def choose(self, view):
            return view.legal[self.pick % len(view.legal)]
"""


def test_one_game_repeated_shows_no_gain(here):
    words = write("fixed.py", FIXED), "--param", "pick=0,-1", "--against", "thrifty", "--seed", 1
    result = invoke("tune", *words, "--budget", 200, *HERE, "--format", "json")
    found = json.loads(result.stdout)
    assert (found["repeated"], found["verdict"]) == (True, "undecided")
    assert found["high"] - found["low"] > 0.6


def test_one_game_repeated_shows_no_gain_beside_an_opponent_that_varies(no_plot):
    """The candidate does no better against random, and happens to sweep thrifty."""
    words = write("fixed.py", FIXED), "--param", "pick=0:4", "--against", "thrifty,random"
    shown = invoke("tune", *words, "--budget", 600, "--seed", 1, *HERE, "--out", "out").stdout
    found = read_json("out", "result.json")
    assert (found["repeated"], found["verdict"]) == (True, "undecided")
    assert 0.3 < found["high"] - found["low"] < 0.6
    lead = found["candidate_score"]["value"] - found["defaults"]["value"]
    assert found["gain"]["value"] == pytest.approx(lead) and lead > 0.4
    assert "every deal against some opponent repeated" in " ".join(shown.split())


def test_the_gain_is_from_every_deal_if_only_the_defaults_repeat_their_games(no_plot):
    lucky = """
        import arena
        class Lucky(arena.Bot):
            def __init__(self, luck=0.0):
                self.luck = luck
            def choose(self, view):
                is_lucky = self.rng.random() < self.luck
                return self.rng.choice(view.legal) if is_lucky else view.legal[-1]
    """
    words = write("lucky.py", lucky), "--param", "luck=0.2:1.0", "--budget", 200, "--seed", 1
    shown = invoke("tune", *words, *HERE, "--out", "out").stdout
    found = read_json("out", "result.json")
    lead = found["candidate_score"]["value"] - found["defaults"]["value"]
    assert found["repeated"] and found["gain"]["value"] == pytest.approx(lead)
    assert "In one row or both, every deal repeated the same games" in shown


def test_a_game_that_is_ranked_by_points_is_tuned_for_points_and_not_for_wins():
    """Defecting wins every game against tit for tat, and cooperating scores three times as much."""
    write(
        "moody.py",
        """
        import arena
        class Moody(arena.Bot):
            def __init__(self, spite=0.9):
                self.spite = spite
            def choose(self, view):
                return "D" if self.rng.random() < self.spite else "C"
        """,
    )
    examples = ROOT / "docs/examples"
    game = "--plugin", examples / "dilemma.py", "--variant", "dilemma", "--rule", "max_rounds=10"
    rival = "--against", examples / "dilemma-bots/tit-for-tat.py"
    words = "moody.py", "--param", "spite=0.0:1.0", "--budget", 400, "--seed", 1, "--out", "out"
    done = invoke("tune", *words, *game, *rival, *HERE)
    found = read_json("out", "result.json")
    assert found["verdict"] == "better" and found["params"]["spite"] < 0.3
    assert 28 < found["score"] < 31 and found["gain"]["value"] > 10
    [effect] = found["effects"]
    assert effect["levels"][-1]["score"] == pytest.approx(14, abs=2)
    assert "Points (95% range)" in done.stdout and "warning" not in done.stderr


LEARNER = """
import arena

class Learner(arena.Bot):
    def __init__(self, later="C"):
        self.later = later

    def choose(self, view):
        return self.later if self.match_memory else "C"

    def on_game_end(self, view):
        self.match_memory["played"] = True
"""


def test_a_bot_is_tuned_for_what_it_does_later_in_a_match(no_plot):
    write("learner.py", LEARNER)
    game = "--plugin", ROOT / "docs/examples/dilemma.py", "--variant", "dilemma"
    words = "learner.py", *game, "--rule", "max_rounds=1", "--param", "later=C,D", "--seed", 1
    words += "--isolation", "none", "--out", "out", "--budget", 400
    found = tune(*words, "--match", 4)
    # It takes 3 points from the first game of four, and 5 from each of the others.
    assert (found["candidate"], found["candidate_score"]["value"]) == ({"later": "D"}, 4.5)
    assert (found["defaults"]["value"], found["deals"], found["fresh_deals"]) == (3, 400, 60)
    assert "--match changed" in invoke("tune", *words, "--resume").stderr
    assert "20 matches for each opponent" in invoke("tune", *words, "--match", 21).stderr
