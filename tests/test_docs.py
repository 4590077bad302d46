"""The manual's examples run, and its links lead somewhere.

A fenced block is treated by its label:

    ```LANGUAGE FILE   is saved as that file
    ```python          is run, together with the Python blocks that come straight after it
    ```sh              has its `arena` and `cd` lines run
    ```console         is run like sh, and must print what it shows; `...` stands for any lines
    ```bash            needs a server or takes minutes, so only its commands and flags are checked
"""

import re
import shlex
import shutil
import subprocess
import sys
from itertools import groupby

import pytest
from support import ROOT, invoke, write
from typer.main import get_command

from arena.cli import app
from arena.config.plan import read_contests, read_plan

PAGES = [
    path.relative_to(ROOT).as_posix()
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
]
QUICK = "README", "write-a-bot", "plugins", "python", "grades", "write-a-game"
EXTRAS = {"training": "pettingzoo", "solver": "numba"}


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    """Each fenced block's language, the file that it is to be saved as, and its text."""
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", text_of(page), re.M | re.S)


def prose(page):
    return re.sub(r"^```.*?^```", "", text_of(page), flags=re.M | re.S)


def commands(text):
    lines = text.replace("\\\n", "").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def pages_with_examples():
    for page in PAGES:
        runs = any(kind in ("sh", "console", "python") and not to for kind, to, _ in blocks(page))
        if runs and "/tutorials/" not in page:
            marks = () if (ROOT / page).stem in QUICK else pytest.mark.slow
            yield pytest.param(page, marks=marks)


def printed_by(command, monkeypatch):
    program, *arguments = command
    if program == "cd":
        monkeypatch.chdir(arguments[0])
    if program != "arena":  # make and pip are run by CI and by test_install.py
        return ""
    result = invoke(*arguments)
    lost_a_duel = arguments[0] == "duel" and re.search(
        " is worse than | the same 2 games ", result.stdout
    )
    assert result.exit_code == (1 if lost_a_duel else 0), result.output
    return result.stdout


def shows(shown, printed):
    lines = (
        r"(?:.*\n)*" if line.strip() == "..." else re.escape(line) + r" *\n"
        for line in shown.splitlines()
    )
    return re.fullmatch("".join(lines), printed)


@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_the_examples_run(page, here, monkeypatch):
    if extra := EXTRAS.get((ROOT / page).stem):
        pytest.importorskip(extra)
    shutil.copy(ROOT / "docs/examples/fifteen.py", here)
    shutil.copytree(ROOT / "results/example", here / "results/example")
    for (language, file), group in groupby(blocks(page), key=lambda block: block[:2]):
        text = "".join(text for _, _, text in group)
        if file:
            write(file, text)
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], check=True)
        elif language == "sh":
            for command in commands(text):
                printed_by(command, monkeypatch)
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                printed = printed_by(shlex.split(line), monkeypatch)
                assert shows(shown, printed), printed


def test_every_command_and_flag_that_the_manual_names_exists():
    root = get_command(app)
    for page in PAGES:
        lines = re.findall(r"`(arena [^`]*)`", prose(page))
        lines += [text for language, _, text in blocks(page) if language == "bash"]
        for program, *words in (command for line in lines for command in commands(line)):
            if program == "arena":
                command = root
                while words and words[0].isalpha() and hasattr(command, "get_command"):
                    command = command.get_command(None, words.pop(0))
                    assert command, f"{page} names a command that does not exist, before {words}"
                known = {"--help", *(flag for param in command.params for flag in param.opts)}
                assert {word for word in words if word.startswith("--")} <= known, page


def test_the_example_configs_read(here):
    (here / "submissions").mkdir()
    plan = read_plan(write("c.yaml", blocks("docs/reference/config.md")[0][2]))
    assert [bot.name for bot in plan.entrants] == ["random", "quick-seer"]
    plan = read_plan(write("league.yaml", blocks("docs/how-to/league.md")[0][2]))
    assert [bot.name for bot in plan.entrants] == ["random", "sniper"]
    term = read_contests(write("term.yaml", blocks("docs/how-to/league.md")[-1][2]))
    assert [len(plan.milestones) for plan in term] == [0, 1]


def exists(target, anchor):
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.M)
    return anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    here = ROOT / page
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))
    assert [(p, a) for p, a in links if not exists(here.parent / p if p else here, a)] == []


def test_the_pages_that_the_code_names_exist():
    kinds = ".py", ".md", ".html", ".js", ".yaml", ".json", ".tmpl"
    folders = "arena", "bots", "training", "configs", "docs/examples", "tests/benchmarks"
    files = [f for folder in folders for f in (ROOT / folder).rglob("*") if f.suffix in kinds]
    pattern = r"\b(docs/[\w/-]+\.\w+)#?([\w-]*)"
    named = [link for file in files for link in re.findall(pattern, text_of(file))]
    assert named
    assert [(path, anchor) for path, anchor in named if not exists(ROOT / path, anchor)] == []


def test_the_index_lists_every_page():
    indexes = {"docs/README.md": "docs/", "docs/rules/README.md": "docs/rules/"}
    listed = {
        folder + path
        for index, folder in indexes.items()
        for path in re.findall(r"\]\(([^)#]+)", text_of(index))
    }
    assert set(PAGES) - listed == {"README.md", "docs/README.md"}
