import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import psutil
import pytest
from typer.testing import CliRunner

from arena import SmfRules
from arena.cli import app
from arena.cli.human_player import families, read_move
from arena.games.more_war.heckadeck import WHEEL_NAMES
from arena.games.presentation import presentation_of

PEACE = str(Path(__file__).parents[2] / "docs" / "examples" / "peace.py")
PATIENCE = 120  # only so that a hang fails


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arena(*words, typed=""):
    return CliRunner().invoke(app, words, input=typed, catch_exceptions=False)


def play(line, *words, typed="", out="run"):
    """The words printed, however they were wrapped, and the logged game."""
    flags = "--isolation", "none", "--seed", "2", "--out", out
    result = arena("play", *line.split(), *words, *flags, typed=typed)
    assert result.exit_code == 0, result.stderr
    return " ".join(result.stdout.split()), json.loads(Path(out, "games.jsonl").read_text())


def write_bot(name, move):
    source = f"import arena\nclass B(arena.Bot):\n    def choose(self, view): return {move}\n"
    Path(name).write_text(source)


@pytest.fixture
def terminal():
    """Starts `arena play` on a pseudo-terminal that is its controlling one."""
    pty = pytest.importorskip("pty", reason="needs a pseudo-terminal")
    ours, theirs = pty.openpty()
    started = []

    def start(*words):
        code = (
            "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)\n"
            "from arena.cli import main; main()"
        )
        ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        command = [sys.executable, "-c", code, "play", *words]
        started.append(subprocess.Popen(command, start_new_session=True, **ends))
        return started[0]

    def send(keys, until="> $"):
        os.write(ours, keys.encode())
        text = b""
        while not re.search(until.encode(), text):
            assert select.select([ours], [], [], PATIENCE)[0], text
            text += os.read(ours, 4096)
        return text.decode()

    yield start, send
    for process in started:
        process.kill()
        process.wait()
    os.close(ours)
    os.close(theirs)


def test_a_person_plays_at_a_real_terminal_and_leaves_with_ctrl_d(terminal):
    start, send = terminal
    process = start("smf-small", "--against", "highest")
    assert re.search(r"your hand +9 10 J Q K A", send(""))
    assert "'x' is not a move" in send("x\n")
    assert re.search(r"nash would play (9|10|J|Q|K|A)\.", send("HINT\n"))
    assert "Your 9 beats highest's A: an upset!" in send("9\n")
    assert "You cannot play 9 now" in send("9\n")
    assert "Your 10 beats highest's K" in send("j\x7ft\n")  # with a backspace
    last = send("\x04", until=r"arena replay .*\n")
    assert process.wait(PATIENCE) == 0
    assert "you forfeited" in last
    assert "Traceback" not in last

    _, *command = shlex.split(last.splitlines()[-1])
    assert "Your 10 beats highest's K" in arena(*command).stdout
    assert arena("verify", command[1]).exit_code == 0


def test_ctrl_c_leaves_at_once_and_saves_nothing(terminal):
    start, send = terminal
    process = start("starr", "--against", "top", "--isolation", "none")
    send("")
    # Python's readline misses a signal that falls between its prompt and its wait for a key.
    while psutil.Process(process.pid).status() == psutil.STATUS_RUNNING:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert not Path("results").exists()


def test_a_whole_game_is_saved_as_a_run_that_report_can_show():
    text, game = play("starr --against top --rule start=[AKQ,234]", typed="b\nTOP\n")
    assert (game["bots"], game["moves"][0], game["winner"]) == (
        ["you", "top"],
        ["bottom", "top"],
        0,
    )
    assert re.findall(r"Round (\d):", text) == ["1", "2", "3"]
    assert "You win after 3 rounds" in text
    assert arena("report", "run").exit_code == 0
    assert game["id"] in Path("run/report.html").read_text()


def test_what_is_printed_does_not_depend_on_cards_that_the_seat_never_saw():
    def printed(start, out):
        text, _ = play(f"starr --against top --rule start=[{start}]", typed="t\nf\nt\nt\n", out=out)
        return text.partition("arena replay")[0]

    first = printed("5234A67,5678K9T", "one")
    assert "wins the war" in first or "win the war" in first
    assert first == printed("5JQKA6J,5QQ2K93", "two")


def test_a_stake_that_the_bot_wins_back_stays_hidden_to_the_end():
    def printed(stake, out):
        write_bot("fixed.py", f"{{0: 'J', 1: '{stake}', 2: 'K'}}[len(view.table)]")
        line = "smf --against fixed.py --rule stakes=1 --rule max_rounds=1"
        text, game = play(line, typed="j\n9\nq\n", out=out)
        assert game["moves"][1] == ["J", stake, "K"]
        return text.partition("arena replay")[0]

    assert printed("9", "one") == printed("A", "two")


def test_war_plays_itself_in_a_few_lines():
    result = arena("play", "war", "--against", "random", "--seed", "3", "--isolation", "none")
    assert "pass with no choice" in result.stdout
    assert "Cards after round" in result.stdout
    assert ">" not in result.stdout
    assert len(result.stdout.splitlines()) < 25


def test_more_war_seats_a_person_among_several_bots():
    line = "more-war-chaos --rule players=4 --rule max_rounds=200 --against random"
    text, game = play(line, typed="hint\nk\nK Hearts\nmoves\nquit\n")
    assert game["bots"] == ["you", "random", "random-2", "random-3"]
    assert game["moves"][0] == ["K-hearts"]
    assert (game["places"][0], game["faults"][0]["kind"]) == (4, "resigned")
    assert "wheelwright would play" in text
    assert "the Wheel counts, in this flip, as any card that you name" in text
    assert "-hearts 0 A 2 3 4 5 6 7 8 9 10 11 B J Q K -diamonds" in text


def test_the_wheels_names_are_all_listed_in_a_few_rows():
    rows = families(WHEEL_NAMES)
    names = [start + end.replace("(alone)", "") for end, starts in rows for start in starts.split()]
    assert len(rows) == 17 and sorted(names) == sorted(WHEEL_NAMES)


def test_a_t_that_could_be_a_ten_or_a_traveler_is_asked_again():
    with pytest.raises(ValueError, match="could be 10-acorns or T-acorns-clubs"):
        read_move("t acorns", WHEEL_NAMES)


def test_a_plugins_game_is_played_from_any_seat():
    line = "peace --seat 1 --rule max_rounds=2"
    text, game = play(line, "--plugin", PEACE, typed="hint\na\nt\n")
    assert (game["bots"], game["moves"][1]) == (["mcts", "you"], ["attack", "truce"])
    assert "mcts would play" in text


def test_q_is_a_queen_and_never_quits():
    _, game = play("smf-small --against highest", typed="q\nq\n\n9\n")
    assert game["moves"][0] == ["Q", "9"]


def test_a_person_is_told_only_the_kind_of_a_bots_fault():
    write_bot("you.py", r"exit('\x1b[2J')")
    text, game = play("smf --against you.py", typed="a\n")
    assert game["winner"] == 0
    assert "you-bot forfeits in round 1 (exit)." in text and "2J" not in text
    assert "\x1b" not in text


def test_a_doubtful_hand_is_shown_as_doubtful():
    state = SmfRules(copies=1).new_game(Random(0))
    state.step(["J", "J"])
    state.step(["9", "A"])
    assert dict(presentation_of(state.rules).facts(state.view(0), ["you", "it"])) == {
        "it's hand": "4 cards from among [9 10 Q K A]",
        "it's reserve": "empty",
        "all it owns": "9 10 Q K A",
        "it's table": "J ?",
        "your table": "J 9",
        "your reserve": "empty",
        "your hand": "10 Q K A",
    }


@pytest.mark.parametrize(
    ("typed", "legal", "move"),
    [
        *[(typed, "9TA", "T") for typed in ("10", "t", "T", " ten ")],
        ("Ace", "9TA", "A"),
        ("S", ("fight", "surrender"), "surrender"),
        ("10 hearts", WHEEL_NAMES, "10-hearts"),
        ("t-hearts", WHEEL_NAMES, "10-hearts"),
        ("King of Hearts", WHEEL_NAMES, "K-hearts"),
        ("blue arrow", WHEEL_NAMES, "arrow-blue"),
        ("Red Joker", WHEEL_NAMES, "joker-red"),
        ("t clubs acorns", WHEEL_NAMES, "T-acorns-clubs"),
        ("hi", WHEEL_NAMES, "hi"),
        ("go", ("go", "gone"), "go"),
        ("a", ("A", "a"), "a"),
    ],
)
def test_a_move_is_read_however_it_is_typed(typed, legal, move):
    assert read_move(typed, tuple(legal)) == move


@pytest.mark.parametrize("typed", ["1", "", "-", "99", "9 A", "K"])
def test_a_typo_is_no_move(typed):
    with pytest.raises(ValueError, match="Type 9, 10 or A"):
        read_move(typed, tuple("9TA"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("smf --against top", "top does not play smf"),
        ("smf --against higest", "did you mean 'highest'"),
        ("smf --seat 2", "seats 0 to 1"),
        ("more-war --against random --against random", "--rule players=3"),
        ("smf --out .", "not an empty folder"),
        ("smf --out notes.txt/run", "notes.txt"),
    ],
)
def test_bad_input_is_refused_before_the_game(line, cause):
    Path("notes.txt").touch()
    result = arena("play", *line.split(), "--isolation", "none")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
