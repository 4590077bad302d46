"""Each format with real games, an odd number of bots, workers and a resume."""

import pytest

import arena
from arena.results.run import Run

BOTS = ["random", "sniper", "highest", "counter", "thrifty"]


def lines(run):
    return sorted((run.path / "games.jsonl").read_bytes().splitlines())


@pytest.mark.parametrize(
    ("format", "bots"),
    [
        ("round-robin", 5),
        ({"use": "elo", "budget": 30}, 5),
        ({"use": "gauntlet", "challengers": ["sniper", "counter"]}, 5),
        ({"use": "swiss", "rounds": 3}, 5),
        ("knockout", 5),
        ({"use": "duel", "budget": 45}, 2),
    ],
    ids=["round-robin", "elo", "gauntlet", "swiss", "knockout", "duel"],
)
def test_neither_workers_nor_a_resume_change_the_games(tmp_path, format, bots):
    config = {"format": format, "variants": ["smf"], "bots": BOTS[:bots], "deals": 3, "seed": 5}
    options = {"out": tmp_path / "two", "workers": 2, "isolation": "process"}
    whole = arena.run(config, out=tmp_path / "one", workers=1, isolation="none")
    assert whole.standings.finished
    assert all(row.games for row in whole.standings.overall)
    assert lines(arena.run(config, **options)) == lines(whole)

    log = tmp_path / "one" / "games.jsonl"
    before = lines(whole)
    log.write_bytes(log.read_bytes()[: log.stat().st_size * 2 // 5])
    resumed = arena.run(config, out=tmp_path / "one", workers=1, resume=True)
    assert lines(resumed) == before
    assert resumed.standings == whole.standings


def test_a_late_challenger_plays_only_its_own_games(tmp_path):
    config = {"format": {"use": "gauntlet", "field": BOTS[:2]}, "variants": ["smf"], "deals": 3}
    options = {"out": tmp_path / "run", "workers": 1, "isolation": "none"}
    before = lines(arena.run(config | {"bots": BOTS[:3]}, **options))
    run = arena.run(config | {"bots": BOTS[:4]}, resume=True, **options)
    assert set(before) < set(lines(run))
    assert len(lines(run)) == 24
    assert sum("counter" in game.bots for game in Run(run.path).games()) == 12


def test_the_formats_own_places_order_the_table(tmp_path):
    bots = [{"use": "random", "name": name} for name in "cba"]
    config = {"format": "knockout", "variants": ["war"], "bots": bots, "deals": 1, "seed": 1}
    standings = arena.run(config, out=tmp_path / "run", workers=1, isolation="none").standings
    assert [(row.bot, row.place, row.elo) for row in standings.overall] == [
        ("c", 1, 1500),
        ("b", 2, 1500),
        ("a", 3, 1500),
    ]


def test_swiss_refuses_a_table_of_three_before_any_game(tmp_path):
    bots = [{"use": "random", "name": name} for name in "abc"]
    variant = {"game": "more-war", "rules": {"players": 3}}
    config = {"format": "swiss", "variants": [variant], "bots": bots}
    with pytest.raises(arena.InputError, match="needs a game of two seats, and this one has 3"):
        arena.run(config, out=tmp_path / "run", workers=1, isolation="none")
    assert not (tmp_path / "run").exists()
