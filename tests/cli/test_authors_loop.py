"""check, --dry-run and --rerun."""

import json

import pytest
from support import command, games, invoke, play, write, write_bot

import arena
from arena.engine.rerun import rerun
from arena.results.run import Run


def test_check_tells_each_kind_of_bad_bot_from_a_good_one(here):
    write_bot("in/good.py")
    write_bot("in/globals.py", "N.append(0)", init="N.clear()", top="N = []")
    write_bot("in/crashes.py", "assert view.round < 4")
    write_bot("in/clock.py", "return view.legal[os.urandom(1)[0] % len(view.legal)]")
    write_bot("in/learns.py", "return view.legal[len(N) % 2]", init="N.append(0)", top="N = []")
    write_bot("in/typo.py", top="MyBot.games = ['smff']")
    write("in/broken.py", "def (")

    short = "--variant", "smf", "--rule", "max_rounds=12"
    result = invoke("check", "in", *short, "--deals", 4, "--format", "json")

    assert result.exit_code == 1
    checks = {check["bot"]: check for check in json.loads(result.stdout)["bots"]}
    assert {name for name, check in checks.items() if check["passed"]} == {
        "good",
        "globals",
        "learns",
    }
    for name, words in {
        "crashes": "AssertionError (crashes.py:4): assert view.round < 4",
        "clock": "one seed gave two different games",
        "typo": "did you mean 'smf'?",
        "broken": "SyntaxError",
    }.items():
        assert words in checks[name]["problems"][0]
    assert [
        name for name in ("good", "globals", "learns") if checks[name]["variants"][0]["leaks"]
    ] == ["learns"]
    [good] = checks["good"]["variants"]
    assert good["games"] == 8 and good["move_seconds"] > 0 and 0 <= good["score"] <= 1


def test_check_scores_a_bot_against_random_in_the_games_it_plays(here):
    result = invoke("check", "peek", "--deals", 3)
    assert result.exit_code == 0
    assert result.stdout.splitlines()[2].split()[:5] == ["peek", "starr", "pass", "0/6", "100%"]


def test_the_check_can_be_called_from_a_test(here):
    [check] = arena.check_bot(write_bot("good.py"), deals=2)
    assert [v.variant for v in check.variants] == ["smf", "starr", "more-war-chaos"]
    with pytest.raises(AssertionError, match="returned None"):
        arena.check_bot(write_bot("bad.py", "return"), variants=["smf"], deals=2)


def test_a_dry_run_counts_the_games_names_the_slowest_bot_and_writes_nothing(here):
    write_bot("slow.py", init="time.sleep(0.3)", top="MyBot.games = ['smf']")
    write("c.yaml", "variants: [smf, war]\nbots: [random, slow.py, {use: random, name: b}]")
    found = json.loads(
        invoke("run", "c.yaml", "--dry-run", "--workers", 1, "--format", "json").stdout
    )
    assert [variant["games"] for variant in found["variants"]] == [600, 200]
    assert found["slowest"][0]["bot"] == "slow"
    assert found["seconds"] == pytest.approx(400 * 0.3, rel=0.1)
    assert sorted(path.name for path in here.iterdir()) == ["c.yaml", "slow.py"]


@pytest.mark.parametrize("isolation", [None, "none"])
def test_a_rerun_has_the_same_stream_and_hears_each_move(here, isolation):
    bot = write_bot("a.py", "print('round', view.round, self.rng.random() < 1)")
    folder = Run(play("run", [bot, "random"], deals=1))
    for game in folder.games():
        turns = list(rerun(folder, game, "a", isolation, pytest.fail))
        assert [turn.move for turn in turns] == list(game.moves[game.bots.index("a")])
        assert [turn.printed for turn in turns] == [f"round {t.view.round} True\n" for t in turns]

    write_bot(bot, "assert view.round < 2")
    warned = []
    last = list(rerun(folder, game, "a.py", isolation, warned.append))[-1]
    assert "has changed" in warned[0] and last.logged and last.fault.where == "a.py:4"


def test_a_breakpoint_works_in_a_rerun_without_isolation(here):
    bot = write_bot("a.py")
    game = games(play("run", [bot, "random"], deals=1))[0]["id"]
    write_bot(bot, "if view.round == 1 and not view.table: breakpoint()")
    flags = "--rerun", "a", "--isolation", "none"
    result = command("replay", "run", game, *flags, input="p view.hand.lower()\ncontinue\n")
    assert result.returncode == 0 and "(Pdb) '99ttjjqqkkaa'" in result.stderr
