import json
import shutil

import msgspec
import pytest
from support import invoke, play, write_bot

from arena.results.log import Game, encode_line


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify")
    wobbly = write_bot(
        folder / "wobbly.py",
        "assert view.round < 5 or not self.bad",
        init="self.bad = self.rng.random() < 0.5",
    )
    three = {"game": "more-war-chaos", "rules": {"players": 3, "max_rounds": 900}}
    bots = ["random", {"use": "random", "name": "twin"}, wobbly]
    run = play(folder / "run", bots, variants=["starr", three], isolation="none")
    wobbly.unlink()
    return run.path


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def edit(run, change, *, reseal):
    """Apply `change` to the fourth line, and return that game's id."""
    lines = (run / "games.jsonl").read_bytes().splitlines(keepends=True)
    game = json.loads(lines[3])
    change(game)
    lines[3] = json.dumps(game).encode() + b"\n"
    if reseal:
        lines[3] = encode_line(msgspec.convert(game | {"check": ""}, Game))
    (run / "games.jsonl").write_bytes(b"".join(lines))
    return game["id"]


def test_an_untouched_run_verifies_without_its_bots(run):
    edit(run, lambda game: None, reseal=False)
    result = invoke("verify", run, "--format", "json")
    assert json.loads(result.stdout) == {"games": 27, "replayed": 27, "superseded": 0}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda g: g.update(places=g["places"][::-1], winner=1 - g["winner"]), "its moves give"),
        (lambda g: g.update(winner=1 - g["winner"]), "its winner"),
        (lambda g: g.update(rounds=g["rounds"] + 1), "rounds"),
        (lambda g: g.update(end="round_limit"), "end"),
        (lambda g: g["start"].reverse(), "its start is not deal"),
        (lambda g: g["moves"][0].pop(), "has no move"),
        (lambda g: g["moves"][0].append("top"), "left over"),
        (lambda g: g["moves"][0].insert(0, "middle"), "cannot play 'middle'"),
        (lambda g: g.pop("moves"), "removed"),
        (lambda g: g["bots"].reverse(), "its id does not fit"),
        (lambda g: g.update(deal=2), "its id does not fit"),
    ],
)
def test_an_altered_game_is_named_even_with_a_fresh_digest(run, change, words):
    altered = edit(run, change, reseal=True)
    result = invoke("verify", run)
    assert result.exit_code == 1
    assert f"games.jsonl:4: game {altered}" in result.stderr and words in result.stderr


def test_an_edited_fault_message_is_named(run):
    log = run / "games.jsonl"
    log.write_text(log.read_text().replace("AssertionError", "BadLuck", 1))
    assert "the line has been edited" in invoke("verify", run).stderr


def test_a_missing_repeated_or_damaged_line_is_named(run):
    log = run / "games.jsonl"
    lines = log.read_text().splitlines(keepends=True)
    game = json.loads(lines[5])["id"]
    for changed, words in [
        (lines[:5] + lines[6:], f"game {game} is missing"),
        (lines[:-1], f"game {json.loads(lines[-1])['id']} is missing"),
        ([*lines, lines[5]], f"game {game}: it is in the log twice"),
        ([*lines[:5], "{oops\n", *lines[6:]], "games.jsonl:6: this line is not a game"),
    ]:
        log.write_text("".join(changed))
        result = invoke("verify", run)
        assert result.exit_code == 1 and words in result.stderr


@pytest.mark.parametrize("key", ["wins", "score", "elo", "elo_low", "rank_best", "place", "order"])
def test_edited_standings_are_named(run, key):
    standings = json.loads((run / "standings.json").read_text())
    last = standings["overall"][-1]
    if key == "order":
        standings["overall"].reverse()
    else:
        last[key] += 1
    (run / "standings.json").write_text(json.dumps(standings))
    result = invoke("verify", run)
    assert result.exit_code == 1 and f"the row of {last['bot']}" in result.stderr


def test_a_results_log_has_no_moves_and_is_checked_by_its_digests(tmp_path):
    run = play(tmp_path / "run", ["random", "highest"], log="results", isolation="none").path
    assert not {"start", "moves"} & json.loads((run / "games.jsonl").read_text().split()[0]).keys()
    assert "digests alone" in invoke("verify", run).stdout
    edit(run, lambda game: game.update(rounds=1), reseal=False)
    assert invoke("verify", run).exit_code == 1
