"""A run keeps the code that played."""

import json
import shutil
import zipfile
from collections import Counter

import pytest
from support import games, invoke, needs_sandbox, play, write, write_bot

import arena
from arena.results.verify import verify

pytestmark = needs_sandbox


def rerun(game, *words):
    result = invoke("replay", "run", game["id"], "--format", "json", "--rerun", *words)
    turns = json.loads(result.stdout)["rerun"] if result.exit_code == 0 else []
    return result, {turn["printed"] for turn in turns}, any(turn["differs"] for turn in turns)


@pytest.fixture
def game(here):
    write_bot("in/a/bot.py", "print(open('note.txt').read())")
    write("in/a/note.txt", "first")
    return games(play("run", ["in", "random"], deals=1))[0]


def test_a_rerun_by_name_is_of_the_code_that_played(game, here):
    write("in/a/note.txt", "second")
    result, printed, differs = rerun(game, "a")
    assert (printed, differs) == ({"first\n"}, False) and "--rerun" in result.stderr
    assert rerun(game, "in/a")[1] == {"second\n"}

    with pytest.warns(UserWarning, match="a has changed"):
        play("run", ["in", "random"], deals=1, resume=True)
    shutil.rmtree("in")
    heard = [rerun(each, "a")[1] for each in games("run")]
    assert sorted(map(min, heard)) == ["first\n"] * 2 + ["second\n"] * 2


def test_the_kept_code_never_runs_outside_the_sandbox(game):
    write("in/a/note.txt", "second")
    for isolation in "none", "process":
        assert rerun(game, "a", "--isolation", isolation)[1] == {"second\n"}
    shutil.rmtree("in")
    assert rerun(game, "a", "--isolation", "none")[0].exit_code == 2


def test_kept_code_that_was_edited_is_refused(game, here):
    [archive] = (here / "run/code").glob("*.zip")
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr("extra.py", "")
    assert "not the code that played" in rerun(game, "a")[0].stderr


def test_a_run_is_whole_without_it(game, here):
    holders = [
        p for p in (here / "run").rglob("*") if p.is_file() and b"note.txt" in p.read_bytes()
    ]
    assert {path.parent.name for path in holders} == {"code"}
    shutil.rmtree("run/code")
    assert [invoke(name, "run").exit_code for name in ("verify", "report", "grades")] == [0, 0, 0]
    assert rerun(game, "a")[1] == {"first\n"}


def test_odd_file_names_are_kept_as_they_were(here):
    names = ["a\\b.txt", "c:d.txt", "50%5C.txt"]
    for name in names:
        write(f"a/{name}", "")
    write_bot("a/bot.py", f"print(all(map(os.path.exists, {names!r})))")
    game = games(play("run", ["a", "random"], deals=1))[0]
    shutil.rmtree("a")
    assert rerun(game, "a")[1] == {"True\n"}


def test_an_outside_program_is_kept_too(here):
    write("p/bot.yaml", "command: python main.py")
    write(
        "p/main.py",
        "import sys, json\nfor l in sys.stdin: print(json.dumps(json.loads(l)['legal'][0]))",
    )
    game = games(play("run", ["p", "random"], deals=1))[0]
    shutil.rmtree("p")
    assert rerun(game, "p")[1:] == ({""}, False)


def test_thinking_time_is_kept_across_a_resume(here):
    write_bot("slow.py", "time.sleep(0.002)")
    play("run", ["slow.py", "random"], deals=1)
    run = play("run", ["slow.py", "random"], deals=2, resume=True)
    [timing] = [timing for timing in arena.open_run(run).timings() if timing.bot == "slow"]
    assert timing.moves == sum(d.bot == "slow" for g in run.games() for d in g.decisions())
    assert timing.seconds >= 0.002 * timing.moves


def test_no_late_or_changed_entry_is_dealt_cards_that_a_replay_could_have_shown(here):
    options = {"variants": [{"game": "starr", "rules": {"max_rounds": 9}}], "deals": 2}
    play("run", ["random", "top"], **options)
    for version in 1, 2, 1:
        late = str(write_bot("late.py", top=f"# {version}"))
        run = play("run", ["random", "top", late], resume=True, **options)
        assert verify(run).games == 12
    deals = Counter(str(game["start"]) for game in games("run"))
    assert list(deals.values()) == [2] * 10


def test_a_config_among_a_bots_files_is_no_part_of_it_in_a_rerun(here):
    write_bot("a/bot.py", "print(os.path.exists('contest.yaml'))")
    config = write("a/contest.yaml", "variants: [smf]\nbots: [., random]\ndeals: 1")
    game = games(arena.run(config, out="run", workers=1))[0]
    for words in ["a"], ["./a"], ["a", "--isolation", "process"]:
        result, printed, _ = rerun(game, *words)
        assert printed == {"False\n"} and "has changed" not in result.stderr
