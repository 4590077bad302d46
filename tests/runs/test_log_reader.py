import io
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, invoke, read_json

from arena import ArenaError, InputError
from arena.results.run import Run
from arena.results.verify import verify

EXAMPLE = ROOT / "results/example"
STORED = sorted((ROOT / "tests/runs/format-1").iterdir())
LOG = (EXAMPLE / "games.jsonl").read_bytes()
seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("copy") / "run")


@pytest.mark.parametrize("run", [EXAMPLE, *STORED], ids=lambda path: path.name)
def test_a_run_of_format_1_opens_whole(run):
    """These folders are never made again: every later release must open them as they are."""
    assert read_json(run, "run.json")["format_version"] == 1
    logged = [json.loads(line) for line in (run / "games.jsonl").read_text().splitlines()]
    assert json.loads(invoke("verify", run, "--format", "json").stdout)["replayed"] == len(logged)
    shown = json.loads(invoke("standings", run, "--format", "json").stdout)["overall"]
    stored = read_json(run, "standings.json")["overall"]
    assert [(r["bot"], r["wins"]) for r in shown] == [(r["bot"], r["wins"]) for r in stored]
    assert logged[0]["id"] in invoke("log", run).stdout
    for game in {game["variant"]: game for game in logged}.values():
        assert invoke("replay", run, game["id"]).exit_code == 0


@pytest.mark.parametrize("name", ["standings", "log", "verify", "report"])
def test_a_run_from_a_newer_format_is_refused(tmp_path, name):
    (tmp_path / "run.json").write_text('{"format_version": 3, "arena_version": "9.0", "new": 1}')
    result = invoke(name, tmp_path)
    assert result.exit_code == 2 and "format 3" in result.stderr and "upgrade" in result.stderr


def test_what_is_not_a_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        Run(tmp_path / "nothing")
    with pytest.raises(InputError, match=r"has no run\.json"):
        Run(tmp_path)
    (tmp_path / "run.json").write_text('{"format_version": 1')
    with pytest.raises(InputError, match="is damaged"):
        Run(tmp_path)


@seeded
@given(st.integers(0, len(LOG)))
def test_a_log_cut_anywhere_gives_just_its_whole_games(copy, size):
    (copy / "games.jsonl").write_bytes(LOG[:size])
    whole = LOG[: size + 1].split(b"\n")[:-1]
    assert [game.id for game in Run(copy).games()] == [json.loads(g)["id"] for g in whole]


def test_a_line_that_is_finished_while_the_log_is_read_is_no_damage(copy, monkeypatch):
    class Growing(io.BytesIO):
        def __next__(self):
            line = super().__next__()
            if not line.endswith(b"\n"):  # the run's write goes on
                self.write(LOG[self.tell() :])
                self.seek(cut)
            return line

    cut, run = LOG.index(b"\n") + 30, Run(copy)
    monkeypatch.setattr(Path, "open", lambda *_: Growing(LOG[:cut]))
    assert run.standings.games >= 1


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2**70) | st.integers(0, 3) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@seeded
@given(st.sampled_from(list(json.loads(LOG.split(b"\n")[0]))), VALUES)
def test_any_altered_field_fails_verify_and_never_crashes_the_standings(copy, key, value):
    first, rest = LOG.split(b"\n", 1)
    game = json.loads(first)
    if game[key] == value:
        return
    (copy / "games.jsonl").write_bytes(json.dumps(game | {key: value}).encode() + b"\n" + rest)
    with pytest.raises(ArenaError, match=r"games\.jsonl:1:"):
        verify(Run(copy))
    try:
        assert Run(copy).standings.overall
    except InputError as error:
        assert "games.jsonl:1:" in str(error)


@pytest.mark.parametrize(
    "damage",
    [
        lambda run: run["bots"].pop(),
        lambda run: run["variants"][0].update(seats=0),
        lambda run: run["variants"][0].update(bots=[]),
        lambda run: run["config"]["format"].update(use=[1]),
        lambda run: run["config"].update(deals=0),
    ],
)
def test_a_manifest_that_contradicts_itself_is_damaged(tmp_path, damage):
    manifest = read_json(EXAMPLE, "run.json")
    damage(manifest)
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="is damaged"):
        Run(tmp_path)
