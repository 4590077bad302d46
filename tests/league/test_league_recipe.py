"""The files and commands of docs/how-to/serve-a-league.md, as far as they run without systemd."""

import re
import shutil
import subprocess
import sys

import pytest
from clubs import HIGH, Club
from support import ROOT, invoke

from arena.config.plan import read_contests

PAGE = (ROOT / "docs/how-to/serve-a-league.md").read_text(encoding="utf-8")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"there is no {program}")


def block(language):
    return re.search(f"^```{language}.*?\n(.*?)^```", PAGE, re.M | re.S)[1]


@pytest.fixture
def units(tmp_path):
    """The unit files by name, with this installation's paths."""
    found = {}
    for unit in (ROOT / "docs/examples").glob("arena-*"):
        text = unit.read_text().replace("/opt/arena/venv", sys.prefix)
        found[unit.name] = tmp_path / unit.name
        found[unit.name].write_text(text.replace("/var/lib/arena", str(tmp_path / "arena")))
    return found


def test_the_config_reads(tmp_path):
    (tmp_path / "league.yaml").write_text(block("yaml"))
    [plan] = read_contests(tmp_path / "league.yaml")
    assert plan.league.url == f"https://{block('text').split()[0]}"


@needs("systemd-analyze")
def test_systemd_finds_nothing_wrong_with_the_units(units):
    done = subprocess.run(["systemd-analyze", "verify", *units.values()], capture_output=True)
    assert done.returncode == 0
    assert b"arena-" not in done.stdout + done.stderr


@needs("caddy")
def test_caddy_accepts_the_caddyfile(tmp_path):
    (tmp_path / "Caddyfile").write_text(block("text"))
    command = [shutil.which("caddy"), "validate", "--config", tmp_path / "Caddyfile"]
    subprocess.run(command, env={"HOME": str(tmp_path)}, check=True)


@pytest.mark.slow
def test_the_timers_command_makes_a_backup_that_verifies(units, tmp_path):
    for folder in "arena", "arena-backups":  # as StateDirectory does
        (tmp_path / folder).mkdir()
    club = Club(tmp_path / "arena")
    club.upload("Ann", HIGH)
    club.play()
    command = re.search("^ExecStart=(.*)", units["arena-backup.service"].read_text(), re.M)[1]
    subprocess.run(command.replace("$$", "$").replace("%%", "%"), shell=True, check=True)
    [backup] = (tmp_path / "arena-backups").iterdir()
    verified = invoke("verify", backup)
    assert verified.exit_code == 0, verified.output
