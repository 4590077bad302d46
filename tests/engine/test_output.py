"""A fault keeps the end of its own game's output, and nothing kept names a folder of the server."""

import json
import os
import shutil
import sys
import tempfile

import pytest
from seated import at_one_table
from support import ROOT, entrant, games, invoke, lines, play, variant, write, write_bot

import arena
from arena.engine.referee import Referee
from arena.sandbox.faults import CUT
from arena.sandbox.spawned import Spawner

INIT = "self.tag = self.rng.randrange(10**9); print('begin', self.tag)"
FAILS = """
print('round', view.round, self.tag)
if view.round == 3 and self.tag % 4:
    print('about to fail', self.tag, file=sys.stderr)
    {}
"""


def sit(bot, deals=8, one_by_one=False, **limits):
    with Referee("process", arena.Limits(**limits)) as referee:
        players = [entrant(bot), entrant("random")]
        played = referee.play(at_one_table(variant("smf"), players, "s", range(deals), one_by_one))
    return [fault for game in played.games for fault in game.faults], played.usage[0].output


def assert_each_has_its_own(faults):
    tags = [fault.output.split()[1] for fault in faults]
    assert len(set(tags)) == len(faults) > 2
    for tag, fault in zip(tags, faults):
        said, last, _ = fault.output.partition(f"about to fail {tag}\n")
        assert said.startswith(f"begin {tag}\n") and said.endswith(f"round 3 {tag}\n") and last
        assert {line.split()[-1] for line in said.splitlines()} == {tag}


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("action", ["1 / 0", "return 'Z'", "os._exit(1)", "time.sleep(20)"])
def test_every_fault_has_its_own_games_output(tmp_path, action, one_by_one):
    bot = write_bot(tmp_path / "a.py", FAILS.format(action), init=INIT, top="print('loaded')")
    limits = {"move_seconds": 0.2} if "sleep" in action else {}
    assert_each_has_its_own(sit(bot, one_by_one=one_by_one, **limits)[0])


def test_every_fault_has_its_own_games_output_on_other_systems(tmp_path, monkeypatch):
    monkeypatch.setattr("arena.engine.hosts.new_launcher", Spawner)
    assert_each_has_its_own(sit(write_bot(tmp_path / "a.py", FAILS.format("1 / 0"), init=INIT))[0])


@pytest.mark.parametrize("action", ["move = 'Z'", "1 / 0"])
def test_a_programs_fault_has_its_own_games_output(tmp_path, action):
    write(tmp_path / "p/bot.yaml", "command: python main.py")
    script = f"""
    import json, sys
    for view in map(json.loads, sys.stdin):
        if view["new_game"]:
            tag = int(view["new_game"]["seed"][:8], 16)
            print("begin", tag, file=sys.stderr)
        print("round", view["round"], tag, file=sys.stderr)
        move = view["legal"][0]
        if view["round"] == 3 and tag % 4:
            print("about to fail", tag, file=sys.stderr)
            {action}
        print(json.dumps(move))
    """
    write(tmp_path / "p/main.py", script)
    faults, _ = sit(tmp_path / "p")
    assert_each_has_its_own(faults)
    assert_names_no_folder(repr(faults))


@pytest.mark.parametrize("rows", [300, 1_000, 10_000])
def test_long_output_keeps_its_end_and_says_that_it_was_cut(tmp_path, rows):
    choose = f"print(*(f'line {{n}}' for n in range({rows})), sep='\\n'); 1 / 0"
    faults, _ = sit(write_bot(tmp_path / "a.py", choose), deals=3)
    [output] = {fault.output for fault in faults}
    kept = output.removeprefix(CUT).splitlines()
    assert output.startswith(CUT) and 1_500 < len(output) < 2_100
    assert kept == [f"line {n}" for n in range(rows)][-len(kept) :]


@pytest.mark.parametrize("workers", [1, 2])
def test_it_is_stored_beside_the_log_and_replay_shows_it_to_its_own_seat(tmp_path, workers):
    bots = [write_bot(tmp_path / "a.py", FAILS.format("1 / 0"), init=INIT), "random"]
    run = play(tmp_path / "run", bots, deals=6, workers=workers)
    failed = [game for game in games(run) if game["faults"]]
    faults = [run.game(game["id"]).faults[0] for game in failed]
    assert_each_has_its_own(faults)
    replay, seat = ("replay", run.path, failed[-1]["id"]), faults[-1].seat
    last_line = faults[-1].output.splitlines()[-1]
    assert f"| {last_line}\n" in invoke(*replay).stdout
    assert last_line in invoke(*replay, "--seat", seat, "--format", "json").stdout
    assert "about to" not in invoke(*replay, "--seat", 1 - seat, "--format", "json").stdout
    assert lines(run) == lines(play(tmp_path / "none", bots, deals=6, isolation="none"))
    assert invoke("verify", run.path).exit_code == 0


def test_check_shows_what_was_printed_just_before_a_fault(tmp_path):
    bot = write_bot(tmp_path / "a.py", "print('x\\n' * 50)" + FAILS.format("1 / 0"), init=INIT)
    said = invoke("check", bot, "--variant", "smf", "--deals", 4).stdout
    assert "forfeited at a.py:8:\n| ...\n" in said and "| about to fail" in said


def assert_names_no_folder(text):
    for path in tempfile.gettempdir(), ROOT, sys.prefix, os.path.dirname(os.__file__), "arena/":
        assert str(path) not in text


TELLS = """
import json, traceback, warnings
warnings.warn("careful")
print(__file__, os.getcwd(), os.environ["TMPDIR"] + "/notes", sys.executable, sys.path)
traceback.print_stack()
try: json.loads("{")
except ValueError: traceback.print_exc()
"""


@pytest.mark.parametrize("temporary", ["tmp", "tmp ü", os.fsdecode(b"M\xfcller")])
@pytest.mark.parametrize("action", ["time.sleep(20)", "open(json.__file__ + '/x')"])
def test_what_is_kept_names_only_her_own_files(tmp_path, monkeypatch, action, temporary):
    (tmp_path / temporary).mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path / temporary))
        bot = write_bot(tmp_path / "bøt (1).py", TELLS + action)
        faults, output = sit(bot, deals=2, move_seconds=0.3)
    for text in output, *(fault.output for fault in faults):
        assert_names_no_folder(text + repr(faults))
        assert "bøt (1).py:5: UserWarning" in text and "\nbøt (1).py . notes <python>" in text
        assert 'File "bøt (1).py", line 8, in choose' in text
        assert 'File "<python>/json/decoder.py"' in text
        assert ('File "bøt (1).py", line 10 in choose' in text) == ("sleep" in action)


def test_no_part_of_a_path_is_left_where_output_is_cut(tmp_path):
    for padding in range(0, 60, 20):
        choose = f"print('.' * {padding}, *[__file__] * 2000, '.' * {padding}); 1 / 0"
        faults, output = sit(write_bot(tmp_path / "a.py", choose), deals=2)
        assert "/" not in output + "".join(fault.output for fault in faults)
        assert all("a.py" in fault.output for fault in faults)


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_a_programs_stack_names_only_her_own_files(tmp_path):
    write(tmp_path / "p/bot.yaml", "command: node main.mjs")
    write(tmp_path / "p/main.mjs", "throw new Error('oh')")
    [fault], output = sit(tmp_path / "p", deals=1)
    assert_names_no_folder(repr(fault) + output)
    assert "at main.mjs:1" in fault.output


def test_check_gives_an_author_paths_that_she_can_open(here):
    write_bot("bots/mine.py", TELLS)
    done = invoke("check", "bots/mine.py", "--variant", "smf", "--deals", 2, "--format", "json")
    output = json.loads(done.stdout)["bots"][0]["output"]
    assert "bots/mine.py:5: UserWarning" in output and 'File "bots/mine.py", line 8' in output
