"""The demo and the tutorials do what their pages say."""

import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT, command, needs_sandbox
from tutorials import TUTORIALS, blocks, follow, shows, typed

from arena.config.shipped import DEMO

SCRIPTS = Path(sys.executable).parent


@pytest.mark.slow
@needs_sandbox
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_can_be_followed_from_an_empty_folder(page, here):
    follow(page, SCRIPTS)


@pytest.mark.parametrize(
    ("page", "why"),
    [
        ("```sh\narena --version\n```\n```text\nwar-arena 0.0.0\n```\n", "but it printed"),
        ("```sh\narena check nobody\n```\n", "arena check nobody"),
    ],
)
def test_a_page_that_is_out_of_date_is_noticed(page, why, here):
    (here / "page.md").write_text(page)
    with pytest.raises(AssertionError, match=why):
        follow(here / "page.md", SCRIPTS)


def test_the_demo_plays_the_quickstart_config():
    assert (
        yaml.safe_load((ROOT / "configs/quickstart.yaml").read_bytes()) | {"name": "demo"} == DEMO
    )


@pytest.mark.slow
def test_the_demo_fits_a_screen_and_its_next_steps_work(here):
    env = {"PATH": "/usr/bin:/bin"}  # as after `make demo`, which activates nothing
    printed = command("demo", env=env).stdout
    assert len(printed.splitlines()) <= 32
    assert max(len(line) for line in printed.splitlines() if "activate" not in line) <= 80
    [shown] = [text for language, _, text in blocks(ROOT / "README.md") if language == "text"]
    assert shows(printed, shown)

    steps = printed.partition("Next, try:\n")[2]
    (here / "steps.sh").write_text(steps)
    said = typed("bash -e steps.sh", env)
    assert said.count("each row's score against each column") == 3
    assert max(len(line) for line in said.splitlines() if not line.startswith("warning")) <= 100
    assert list(here.glob("results/*/report.html")) and (here / "bots/mine.py").exists()
