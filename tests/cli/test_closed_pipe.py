"""As in `arena check bots | head`: the reader leaves, and the command's result stays the same."""

import os
import subprocess
import sys

import pytest
from support import ARENA, play, write_bot

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no broken pipes")


@pytest.fixture(params=["", "1"], ids=["buffered", "unbuffered"])
def exit_code(request, here):
    """Runs a command whose stdout and stderr nobody reads."""

    def exit_code(*arguments):
        reader, writer = os.pipe()
        os.close(reader)
        env = os.environ | {"PYTHONUNBUFFERED": request.param}
        with open(writer, "wb") as pipe:
            done = subprocess.run(
                [*ARENA, *arguments], stdout=pipe, stderr=pipe, env=env, timeout=300
            )
        return done.returncode

    return exit_code


def test_a_bot_that_fails_its_check_still_fails(exit_code):
    write_bot("bad.py", "return None")
    assert exit_code("check", "bad.py", "--variant", "smf", "--deals", "2") == 1


def test_a_bot_that_loses_its_duel_still_loses(exit_code):
    write_bot("bad.py", "return None")
    assert exit_code("duel", "bad.py", "random", "--budget", "10", "--workers", "1") == 1


def test_an_error_keeps_its_exit_code(exit_code):
    assert exit_code("standings", "nowhere") == 2


def test_every_entrant_still_gets_a_page(exit_code, here):
    play("run", ["random", "highest"], deals=1, isolation="none")
    assert exit_code("report", "run", "--each", "pages", "--decisions", "0") == 0
    assert len(list(here.glob("pages/*.html"))) == 2


def test_a_list_just_stops(exit_code):
    play("run", ["random", "highest"], deals=1, isolation="none")
    assert exit_code("log", "run", "--format", "csv") == 0
