"""What `--help` says, and that its examples work."""

import os
import re
import shlex
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from support import games, invoke, needs_sandbox
from tutorials import serving, typed
from typer.main import get_command

from arena.cli import EXAMPLES, app

ROOT = get_command(app)
COMMANDS = {name: command for name, command in ROOT.commands.items() if name != "league"} | {
    f"league {name}": command for name, command in ROOT.commands["league"].commands.items()
}
# Each takes ten seconds or more, and other tests run these commands.
LONG = "demo", "tune", "exploit", "study", "solve"


@cache
def page(name):
    return invoke(*name.split(), "--help").stdout


def test_the_commands_are_grouped_by_reader():
    sections = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", page(""), re.M))
    listed = {title: re.findall(r"^  ([a-z]+) ", text, re.M) for title, text in sections.items()}
    assert {"new", "review", "submit"} <= set(listed["To write a bot"])
    assert {"run", "grades", "league"} <= set(listed["To run a class, a contest or a league"])
    assert "study" in listed["To design a game"]
    assert sorted(name for names in listed.values() for name in names) == sorted(ROOT.commands)


@pytest.mark.parametrize("name", ["", "league", *COMMANDS])
def test_a_page_fits_80_columns_and_names_no_python_type(name):
    assert max(map(len, page(name).splitlines())) <= 80
    assert not re.search(r"<\w+|\bNone\b|\b(BOOLEAN|TEXT|INTEGER)\b", page(name))


def test_a_switch_takes_nothing_and_an_option_says_what_it_takes():
    assert re.search(r"^  --resume +Go on", page("run"), re.M)
    assert re.search(r"^  --version +Show", page(""), re.M)
    assert re.search(r"^  --port N +The port.* Default: 8000\.", page("league serve"), re.M)
    assert "league serve CONFIG --data DIR [OPTIONS]\n" in page("league serve")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_shows_examples_that_parse(name):
    shown = re.findall(r"^  (arena .*)", page(name), re.M)
    assert shown and shown == EXAMPLES[name]
    for line in shown:
        assert line.startswith(f"arena {name}")
        words = shlex.split(line.removeprefix(f"arena {name}").partition(" > ")[0])
        COMMANDS[name].make_context(name, words)


@pytest.mark.slow
@needs_sandbox
def test_the_examples_can_be_typed_one_after_another(here):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    with ExitStack() as servers:
        for name in (name for name in EXAMPLES if name not in LONG):
            for line in EXAMPLES[name]:
                if name == "league serve":
                    servers.enter_context(serving(line, env))
                elif name == "replay":
                    typed(line.replace("GAME_ID", games("week-1")[0]["id"]), env)
                else:
                    printed = typed(line.replace("LINK", printed.strip()), env)


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        ("standings run --format x", "--format must be table, markdown, csv or json, not 'x'"),
        ("log run --outcome won", "--outcome must be win, draw or loss, not 'won'"),
        ("run c.yaml --workers 1.5", "--workers must be a whole number from 1 to 1024, not '1.5'"),
        ("play smf --seat -1", "--seat must be a whole number from 0 up, not '-1'"),
        ("duel a b --margin much", "--margin must be a number, not 'much'"),
    ],
)
def test_a_wrong_choice_or_number_gets_a_plain_sentence(words, sentence):
    result = invoke(*words.split())
    assert (result.exit_code, result.stderr) == (2, f"error: {sentence}\n")
