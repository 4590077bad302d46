"""The one way to play."""

import gc
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import entrant, invoke, play, variant, write_bot

import arena
from arena.engine.runner import Runner

NOTES = "N.append(view.round)\nreturn view.legal[len(N) % len(view.legal)]"


@pytest.mark.parametrize("bots", ["notes.py,random", "notes.py"])
def test_a_study_probes_a_bot_that_keeps_notes_in_globals(here, bots):
    write_bot("notes.py", NOTES, init="N.clear()", top="N = []")
    flags = "--bots", bots, "--deals", 20, "--skill-deals", 0, "--seed", 1
    hosted, unhosted = (
        json.loads(invoke("study", "smf", *flags, "--isolation", mode, "--format", "json").stdout)
        for mode in ("process", "none")
    )
    assert hosted == unhosted


def test_a_bot_is_probed_once_however_often_it_plays(here):
    bot = entrant(write_bot("a.py", init=f"open({str(here / 'games')!r}, 'a').write('x')"))
    with Runner("process", pytest.fail) as runner:

        def games_begun():
            list(runner.deals(variant("starr"), [bot, entrant("random")], "seed", [0]))
            return len((here / "games").read_text())

        first = games_begun()
        assert first > 2 and games_begun() == first + 2


@pytest.mark.parametrize("workers", [1, 2])
def test_a_server_can_hold_runners_in_threads(here, capfd, workers):
    """Nothing is printed or changed, and the working directory is not even there."""
    bots, smf = [entrant(write_bot("a.py", "print('hello')")), entrant("random")], variant("smf")
    (here / "gone").mkdir()
    os.chdir("gone")
    (here / "gone").rmdir()

    def process_wide():
        return gc.get_threshold(), sys.stdout, sys.stderr, sys.path[:], dict(os.environ)

    def play(_):
        with Runner("process", pytest.fail, workers=workers) as runner:
            games = []
            for deal in runner.deals(smf, bots, "seed", range(4)):
                assert process_wide() == before
                games += deal
            return games

    before = process_wide()
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(play, range(2))
    assert first == second and len(first) == 8 and not any(game.faults for game in first)
    assert capfd.readouterr() == ("", "")


def test_what_a_game_lacks_is_said_before_any_game(here):
    class NoViewType(arena.StarrRules, frozen=True, kw_only=True):
        view_type = arena.View

    with pytest.raises(arena.InputError, match=r"test_runner\.py cannot be played.*view_type"):
        play("run", ["random", "top"], variants=[NoViewType])
    assert not (here / "run").exists()
