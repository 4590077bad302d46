"""A knockout whose `seeding` names an earlier run."""

import json
import shutil

import pytest
from support import invoke, read_json

import arena

BOTS = ["highest", "random", "counter", "top", "peek"]
QUICK = {"workers": 1, "isolation": "none"}


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    config = {"variants": ["smf", "starr"], "bots": BOTS, "deals": 5, "seed": 1}
    return arena.run(config, out=tmp_path_factory.mktemp("results") / "week", **QUICK)


def final(folder, seeding, **changes):
    config = {
        "format": {"use": "knockout", "seeding": str(seeding), **changes.pop("format", {})},
        "variants": ["smf", "starr"],
        "bots": ["sniper", *BOTS],
        "deals": 1,
    }
    (folder / "final.yaml").write_text(json.dumps(config | changes))
    return arena.run(folder / "final.yaml", out=folder / "final", **QUICK)


def test_each_variant_is_seeded_by_its_earlier_places_and_a_newcomer_last(tmp_path, week):
    analysis = final(tmp_path, week.path).standings.analysis
    places = {name: [row.bot for row in rows] for name, rows in week.standings.variants.items()}
    assert places["smf"] != BOTS[:3]
    assert list(analysis["smf"].outcome.columns["Seed"]) == [*places["smf"], "sniper"]
    assert list(analysis["starr"].outcome.columns["Seed"]) == places["starr"]


def test_the_final_stands_without_the_earlier_run(tmp_path, week):
    shutil.copytree(week.path, tmp_path / "week")
    run = final(tmp_path, "week")
    shutil.rmtree(tmp_path / "week")
    assert "week" not in json.dumps(read_json(run, "run.json")["config"]["format"])
    assert arena.open_run(run).standings == run.standings
    assert [invoke(command, run.path).exit_code for command in ("verify", "report")] == [0, 0]


def test_another_variant_is_seeded_by_the_overall_ranking(tmp_path):
    config = {"variants": ["smf"], "bots": BOTS[:3], "deals": 5, "seed": 1}
    week = arena.run(config, out=tmp_path / "week", **QUICK)
    run = final(tmp_path, "week", variants=["smf-small"], bots=BOTS[:3])
    seeds = run.standings.analysis["smf-small"].outcome.columns["Seed"]
    assert list(seeds) == [row.bot for row in week.standings.overall]


@pytest.mark.parametrize(
    ("seeding", "changes", "message"),
    [
        ("randon", {}, "give config, random or the folder of an earlier run; .*randon does not"),
        (".", {}, "has no run.json"),
        ("week", {"format": {"seeds": ["top"]}}, "not both"),
        ("week", {"bots": ["sniper", "thrifty"], "variants": ["smf"]}, "none of these bots"),
        ("week", {"variants": ["smf-small"]}, "has smf and starr, but not smf-small"),
    ],
)
def test_a_seeding_that_cannot_work_is_refused(tmp_path, week, seeding, changes, message):
    shutil.copytree(week.path, tmp_path / "week")
    with pytest.raises(arena.InputError, match=f"final.yaml:1: seeding: .*{message}"):
        final(tmp_path, seeding, **changes)


def test_an_unfinished_run_seeds_nothing(tmp_path, week):
    log = shutil.copytree(week.path, tmp_path / "week") / "games.jsonl"
    log.write_bytes(log.read_bytes()[:-20])
    with pytest.raises(arena.InputError, match="week is not finished"):
        final(tmp_path, "week")
