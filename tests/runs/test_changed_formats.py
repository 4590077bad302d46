"""A stored run does not depend on its format's code, or on the dealing, staying as they are."""

import json
import shutil

import pytest
from support import ROOT, games, invoke, play, read_json

from arena import InputError, open_run
from arena.formats.knockout import Knockout
from arena.formats.round_robin import RoundRobin
from arena.formats.swiss import Swiss

STORED = ROOT / "tests/stored/0.2.0/runs"
FIVE = ["random", "highest", "sniper", "counter", "tracker"]


@pytest.fixture
def change(monkeypatch):
    def pair_otherwise(kind):
        def schedule(self, field):
            yield [field.pair(field.bots[-field.seats :])]

        monkeypatch.setattr(kind, "schedule", schedule)
        monkeypatch.setattr(kind, "pairing_version", kind.pairing_version + 1)

    return pair_otherwise


@pytest.mark.parametrize(
    ("name", "kind"), [("swiss", Swiss), ("knockout", Knockout), ("sampled-tables", RoundRobin)]
)
def test_a_run_reads_and_verifies_as_before_when_its_format_has_changed(
    tmp_path, change, name, kind
):
    run = STORED / name
    before = json.loads(invoke("standings", run, "--format", "json").stdout)
    recorded = json.loads((run / "standings.json").read_bytes())
    for variant, analysis in before["analysis"].items():  # the words are those of its own release
        analysis["outcome"]["notes"] = recorded["analysis"][variant]["outcome"]["notes"]
    change(kind)
    assert json.loads(invoke("standings", run, "--format", "json").stdout) == before
    assert invoke("report", run, "--out", tmp_path / "report.html").exit_code == 0
    verified = invoke("verify", run)
    assert verified.exit_code == 0 and "not drawn again" in verified.stdout


def test_a_missing_game_is_still_noticed(tmp_path, change):
    run = shutil.copytree(STORED / "swiss", tmp_path / "run")
    change(Swiss)
    log = run / "games.jsonl"
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[2:]))
    refused = invoke("verify", run)
    assert refused.exit_code == 1 and "but the games give" in refused.stderr
    (run / "standings.json").unlink()
    refused = invoke("verify", run)
    assert refused.exit_code == 1 and "some may be missing" in refused.stderr
    assert not open_run(run).standings.finished


def test_a_run_is_not_resumed_under_another_version_of_its_format(tmp_path, change):
    play(tmp_path, FIVE, format="swiss", isolation="none")
    before = games(tmp_path)
    change(Swiss)
    with pytest.raises(InputError, match="version of the format swiss was 1 and is now 2"):
        play(tmp_path, FIVE, format="swiss", isolation="none", resume=True)
    assert games(tmp_path) == before


def test_a_run_that_a_later_release_dealt_is_refused(tmp_path):
    run = shutil.copytree(STORED / "swiss", tmp_path / "run")
    (run / "run.json").write_text(json.dumps(read_json(run, "run.json") | {"dealing_version": 99}))
    with pytest.raises(InputError, match="upgrade war-arena"):
        open_run(run)


def test_the_order_round_a_table_does_not_follow_from_the_names(tmp_path):
    bots = [{"use": "random", "name": name} for name in "abcde"]
    variant = {"game": "more-war", "rules": {"players": 4, "max_rounds": 2}}

    def seatings(seed):
        options = {"variants": [variant], "deals": 1, "isolation": "none", "seed": seed}
        return {tuple(game["bots"]) for game in games(play(tmp_path / seed, bots, **options))}

    assert seatings("one") != seatings("two")
