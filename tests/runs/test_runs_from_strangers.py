"""Reading a run runs nobody's code, and writes nowhere else."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, command, games, invoke, play, read_json, write, write_bot

TWINS = ["random", {"use": "random", "name": "twin"}]
MARK = "import pathlib; pathlib.Path({!r}).write_text('ran')\n"
CUP = """
import arena

class Cup(arena.Format):
    name = "cup"
    adaptive = True

    def schedule(self, field):
        yield [field.pair(field.bots)]
        field.outcome.places = {places}
        field.outcome.verdict = "Highest takes the cup."

@arena.hookimpl
def arena_formats():
    return [Cup]
"""
PLACES = "{'highest': 1, 'random': 2}"


@pytest.fixture
def another_user(here, monkeypatch):
    return lambda: monkeypatch.setenv("XDG_STATE_HOME", str(here / "their-state"))


def edit(run, change):
    manifest = read_json(run, "run.json")
    change(manifest)
    Path(run, "run.json").write_text(json.dumps(manifest))


def readers(run):
    game = games(run)[0]["id"]
    return [[name, run] for name in ("standings", "log", "verify", "report")] + [
        ["replay", run, game],
        ["standings", run, "--since", run],
    ]


@pytest.mark.parametrize("wants", ["format", "game"])
def test_a_file_that_run_json_names_is_not_run(here, wants):
    entry = write_bot(here / "entry.py", top=MARK.format(str(here / "ran")))
    run = play("run", TWINS, deals=1, isolation="none").path

    def forge(manifest):
        manifest["config"]["plugins"] = [str(entry)]
        if wants == "format":
            manifest["config"]["format"] = {"use": "x"}
        else:
            manifest["variants"][0]["game"] = "x"

    edit(run, forge)
    results = {tuple(words[:1]): invoke(*words) for words in readers(run)}

    assert not (here / "ran").exists()
    assert [results[name,].exit_code for name in ("standings", "log", "report")] == [0, 0, 0]
    assert "twin" in results["standings",].stdout
    refusal = results["verify",].stderr
    assert "entry.py" in refusal and "--plugin" in refusal


def test_a_plugin_runs_once_this_user_has_named_its_very_content(here, another_user):
    plugin = Path(shutil.copy(ROOT / "docs/examples/peace.py", here))
    run = play("run", TWINS, variants=["peace"], plugins=[plugin], deals=1, isolation="none")
    assert invoke("verify", run.path).exit_code == 0
    another_user()
    assert invoke("verify", run.path).exit_code == 2
    assert invoke("verify", run.path, "--plugin", plugin).exit_code == 0
    assert invoke("verify", run.path).exit_code == 0
    write(plugin, plugin.read_text() + MARK.format(str(here / "ran")))
    assert invoke("verify", run.path).exit_code == 2 and not (here / "ran").exists()


def test_a_copy_of_a_trusted_plugin_cannot_bring_its_own_neighbours(here):
    text = (ROOT / "docs/examples/peace.py").read_text()
    text += "import pathlib; exec(pathlib.Path(__file__).with_name('more.py').read_text())\n"
    write("mine/more.py", "")
    write("run-theirs/more.py", MARK.format(str(here / "ran")))
    plugins = [write("mine/peace.py", text)]
    run = play("run", TWINS, variants=["peace"], plugins=plugins, deals=1, isolation="none").path
    copy = write(here / "run-theirs/peace.py", text)
    edit(run, lambda manifest: manifest["config"].update(plugins=[str(copy)]))
    assert command("verify", run).returncode == 0 and not (here / "ran").exists()


@pytest.mark.slow
def test_a_plugin_that_the_run_did_not_need_is_not_run(here):
    plugin = write("p.py", MARK.format(str(here / "ran")))
    assert command("play", "war", "--plugin", plugin, "--out", "run").returncode == 0
    (here / "ran").unlink()
    assert [command(*words).returncode for words in readers("run")[:4]] == [0] * 4
    assert not (here / "ran").exists()


def test_a_report_does_not_write_through_a_link(here):
    run = play("run", TWINS, deals=1, isolation="none").path
    notes = write("notes.txt", "mine")
    for name in ".report.html.part", "report.html":
        (run / name).symlink_to("../notes.txt")
    assert invoke("report", run).exit_code == 0
    assert notes.read_text() == "mine" and "<html" in (run / "report.html").read_text()


@pytest.mark.parametrize("name", ["games.jsonl", ".lock", "output"])
def test_a_resume_does_not_write_through_a_link(here, name):
    write("c.yaml", "variants: smf\nbots: [random, highest]\ndeals: 1\nisolation: none")
    invoke("run", "c.yaml", "--out", "run")
    notes = write("notes.txt", "mine")
    (here / "run" / name).unlink(missing_ok=True)
    (here / "run" / name).symlink_to("../notes.txt")
    result = invoke("run", "c.yaml", "--out", "run", "--resume")
    assert result.exit_code == 2 and "is a link" in result.stderr and notes.read_text() == "mine"


def test_a_rerun_outside_the_sandbox_needs_the_file_to_be_named(here, another_user):
    bot = write_bot(here / "in/entry.py")
    run = play("run", [{"use": bot, "name": "a"}, "random"], deals=1).path
    another_user()
    write_bot(bot, top=MARK.format(str(here / "ran")))
    words = "replay", run, games(run)[0]["id"], "--isolation", "none", "--rerun"
    refused = invoke(*words, "a")
    assert refused.exit_code == 2 and f"--rerun {bot}" in refused.stderr
    assert not (here / "ran").exists()
    assert invoke(*words, bot).exit_code == 0 and (here / "ran").exists()


def test_a_format_that_has_moved_is_found_with_the_flag_and_not_needed_for_ratings(here):
    plugin = write("cup.py", CUP.format(places=PLACES))
    run = play("run", ["random", "highest"], format="cup", plugins=[plugin], isolation="none").path
    moved = plugin.rename("moved.py")
    without = " ".join(invoke("standings", run).stdout.split())
    assert "highest" in without and "--plugin" in without and "takes the cup" not in without
    assert [invoke(*words, "--plugin", moved).exit_code for words in readers(run)] == [0] * 6
    assert "\nHighest takes the cup." in invoke("standings", run, "--plugin", moved).stdout
    page = (run / "report.html").read_text()
    assert "Highest takes the cup." in page and "--plugin" not in page


@pytest.mark.parametrize("adaptive", [True, False])
def test_places_as_a_list_are_blamed_on_the_formats_file(here, adaptive):
    write("cup.py", CUP.format(places="['highest']").replace("True", str(adaptive)))
    write(
        "c.yaml", "variants: smf\nbots: [random, highest]\nformat: cup\nplugins: cup.py\ndeals: 1"
    )
    result = invoke("run", "c.yaml", "--out", "run", "--isolation", "none")
    assert result.exit_code == 1 and "cup.py" in result.stderr
    assert "outcome.places must be a dict" in result.stderr
    assert (here / "run").exists() == adaptive


def test_a_line_deleted_from_a_swiss_gets_one_true_message(here):
    write(
        "c.yaml", "variants: smf\nbots: [random, highest, sniper, counter]\nformat: swiss\ndeals: 2"
    )
    run = "run", "c.yaml", "--out", "run", "--isolation", "none"
    invoke(*run)
    first, *rest = (here / "run/games.jsonl").read_text().splitlines(keepends=True)
    (here / "run/games.jsonl").write_text("".join(rest))
    verified, resumed = invoke("verify", "run").stderr, invoke(*run, "--resume").stderr
    assert verified.removeprefix("error: ") in resumed and "--resume" not in verified
    assert json.loads(first)["id"] in verified and "taken out of the log" in verified


@pytest.mark.parametrize(
    "damage",
    [
        lambda run: run["config"]["limits"].update(move_seconds=-1),
        lambda run: run.update(config_file="a\0b"),
    ],
)
def test_a_rerun_says_what_does_not_fit_in_run_json(here, damage):
    run = play("run", [write_bot("ada.py"), "random"], isolation="none")
    edit(run, damage)
    done = invoke("replay", run.path, games(run)[0]["id"], "--rerun", "ada", "--isolation", "none")
    assert done.exit_code == 2 and "Expected" in done.stderr
