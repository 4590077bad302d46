import csv
import io
import json
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

import arena
from arena.cli import app

PEACE = Path(__file__).parents[2] / "docs" / "examples" / "peace.py"
TALKER = """
from arena import Bot

class Talker(Bot):
    def choose(self, view):
        move = self.rng.choice(view.legal)
        print(f"round {view.round} gets {move}")
        print("\\x1b[2J" + "chatter " * 20)
        if view.round == 12:
            raise KeyError("lost my notes")
        return move
"""


def play(folder, variant="smf", **config):
    (folder / "talker.py").write_text(TALKER)
    config |= {"seed": 2**90, "deals": 6, "variants": [variant]}
    config.setdefault("bots", ["random", str(folder / "talker.py")])
    path = arena.run(config, out=folder / "run", isolation="none", workers=1).path
    return path, [json.loads(line) for line in (path / "games.jsonl").read_text().splitlines()]


def replay(run, game, *words):
    return CliRunner().invoke(app, ["replay", str(run), game["id"], *words])


def data(run, game, *words):
    return json.loads(replay(run, game, *words, "--format", "json").stdout)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return play(tmp_path_factory.mktemp("replay"))


@pytest.fixture(scope="module")
def tripped(played):
    """A game with a war in it, which the talker forfeits."""
    run, games = played
    return run, next(g for g in games if g["faults"] and "stake" in replay(run, g).stdout)


def test_a_replay_tells_the_deal_every_round_and_the_forfeit(tripped):
    run, game = tripped
    lines = replay(run, game).stdout.splitlines()
    assert lines[0] == f"Game {game['id']}: smf, deal {game['deal']}"
    assert lines[1] == f"Seat 0, {game['bots'][0]}: 9 9 10 10 J J Q Q K K A A"
    assert [int(line[:5]) for line in lines if line[:5].strip().isdigit()] == list(range(1, 13))
    assert lines[-3:] == [
        "random wins after 12 rounds: talker forfeited.",
        "talker forfeits in round 12 (exception): KeyError: 'lost my notes'",
        'at talker.py:10: raise KeyError("lost my notes")',
    ]


def test_json_gives_the_events(played):
    run, games = played
    for game in games[:4]:
        events = data(run, game)["events"]
        assert events[0]["cards"] == [moves[0] for moves in game["moves"]]
        assert sum(event["kind"] == "round" for event in events) == game["rounds"]


def test_a_seat_sees_its_own_stakes_and_not_the_others(tripped):
    def stakes(*words):
        return [e["cards"] for e in data(*tripped, *words)["events"] if e["kind"] == "stake"]

    assert stakes("--seat", "0") == [[own, "?"] for own, _ in stakes()]
    assert stakes("--seat", "1") == [["?", own] for _, own in stakes()]
    assert "face down" in replay(*tripped, "--seat", "1").stdout


def test_a_seat_in_starr_is_not_shown_the_deal(tmp_path):
    run, [game, *_] = play(tmp_path, "starr")
    assert data(run, game)["start"] == [list(pile) for pile in game["start"]]
    assert data(run, game, "--seat", "0")["start"] == [["?"] * 26] * 2


def test_csv_and_markdown_hold_the_same_commentary(tripped):
    rows = list(csv.DictReader(io.StringIO(replay(*tripped, "--format", "csv").stdout)))
    markdown = replay(*tripped, "--format", "markdown").stdout
    assert rows[-1]["round"] == "12" and all(row["what happened"] in markdown for row in rows)


def test_the_start_of_an_id_is_enough(tripped):
    run, game = tripped
    assert replay(run, {"id": game["id"][:6]}).stdout == replay(run, game).stdout


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--seat 2", "has no seat 2"),
        ("--seat -1", "has no seat -1"),
        ("--isolation none", "goes with --rerun"),
        ("--rerun sniper --isolation none", "sniper did not play"),
    ],
)
def test_bad_flags_are_explained(tripped, words, advice):
    done = replay(*tripped, *words.split())
    assert (done.exit_code, done.stdout) == (2, "") and advice in done.stderr


@pytest.mark.parametrize("words", [(), ("--round", "12")], ids=["game", "round"])
def test_a_seat_is_not_shown_a_rerun_of_another(tripped, words):
    seat = str(tripped[1]["bots"].index("random"))
    done = replay(*tripped, "--seat", seat, "--rerun", "talker", "--isolation", "none", *words)
    assert (done.exit_code, done.stdout) == (2, "") and f"seat {seat} did not see" in done.stderr


@pytest.mark.parametrize("isolation", ["none", "process"])
def test_a_rerun_shows_what_the_bot_printed_beside_each_move(tripped, isolation):
    text = replay(*tripped, "--rerun", "talker", "--isolation", isolation).stdout
    game = tripped[1]
    beside = [line.split() for line in text.splitlines() if "> " in line]
    assert [words[-1] for words in beside[:-1]] == game["moves"][game["bots"].index("talker")]
    assert all(words[-6] == words[-1].replace("T", "10") for words in beside[:-1])
    assert "with no difference from the log" in text
    assert "\x1b" not in text and max(map(cell_len, text.splitlines())) <= 100


def test_a_reruns_move_comes_just_before_its_flip(tripped):
    done = replay(*tripped, "--rerun", "talker", "--isolation", "none", "--format", "csv")
    told = [row["what happened"] for row in csv.DictReader(io.StringIO(done.stdout))]
    flips = [(a, b) for a, b in pairwise(told) if a.startswith("> flip")][:-1]
    assert len(flips) >= 11 and all(f"talker's {a.split()[-1]}" in b for a, b in flips)


def test_a_rerun_marks_where_a_mended_bot_differs(tmp_path):
    run, games = play(tmp_path)
    game = next(game for game in games if game["faults"])
    (tmp_path / "talker.py").write_text(TALKER.replace("== 12", "== 1200"))
    words = "--rerun", "talker", "--isolation", "none"
    done = replay(run, game, *words)
    [marked] = [line for line in done.stdout.splitlines() if " ! " in line]
    assert "(log: a fault)" in marked and "1 not as in the log" in done.stdout
    assert "talker has changed" in done.stderr
    assert [turn["round"] for turn in data(run, game, *words)["rerun"] if turn["differs"]] == [12]


def test_without_moves_the_cause_of_a_forfeit_is_still_given(tmp_path):
    run, games = play(tmp_path, log="results")
    done = replay(run, next(game for game in games if game["faults"]))
    assert done.exit_code == 2 and "kept no moves" in done.stderr and "talker.py:10" in done.stderr


def test_an_altered_game_does_not_replay(tripped, tmp_path):
    run, game = tripped
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / "games.jsonl").write_text(json.dumps(game | {"places": game["places"][::-1]}) + "\n")
    done = replay(copy, game)
    assert done.exit_code == 1 and "does not replay" in done.stderr


def test_a_plugins_game_replays_from_wherever_its_file_is_now(tmp_path):
    plugin = Path(shutil.copy(PEACE, tmp_path))
    bots = ["random", {"use": "random", "name": "twin"}]
    run, [game, *_] = play(tmp_path, "peace", plugins=[str(plugin)], bots=bots)
    plugin.unlink()
    assert "--plugin" in replay(run, game).stderr
    assert "truce" in replay(run, game, "--plugin", str(PEACE)).stdout


@pytest.mark.parametrize("style", ["table", "csv", "markdown", "json"])
def test_a_seat_is_not_shown_the_text_of_anothers_fault(tripped, style):
    seat = tripped[1]["faults"][0]["seat"]
    own, other = (replay(*tripped, "--seat", str(s), "--format", style) for s in (seat, 1 - seat))
    assert "lost my notes" not in other.output and "talker.py" not in other.output
    assert style == "csv" or ("lost my notes" in own.stdout and "exception" in other.stdout)
