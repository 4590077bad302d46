"""What a bot prints under `--isolation none`, where it shares the command's own streams."""

import pytest
from support import command, write, write_bot

NOISE = r"print('noise\x1b[2J'); print('noise\x1b[2J', file=sys.stderr)"
STUDY = "study smf-small --bots loud.py --deals 2 --skill-deals 0 --format csv"
CHECK = "check loud.py --variant smf-small --deals 2"
EXPLOIT = "exploit loud.py --variant smf-small --games 8 --steps 0 --test-games 2"
PLAY = "play smf-small --against loud.py"


@pytest.fixture(autouse=True)
def in_a_contest_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("c.yaml", "{deals: 1, variants: [smf-small], bots: [random, loud.py]}")


def unisolated(line, typed):
    seed = [] if line == CHECK else ["--seed", "1"]
    done = command(*line.split(), "--isolation", "none", *seed, input=typed)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    "line", [STUDY, PLAY, CHECK, EXPLOIT, "run c.yaml", "run c.yaml --workers 2"]
)
@pytest.mark.slow
def test_prints_go_to_stderr_as_plain_text(line):
    write_bot("loud.py", NOISE, top=NOISE, init=NOISE)
    done = unisolated(line, "9\nhint\n")
    assert "noise" not in done.stdout and done.stdout
    assert r"noise\x1b[2J" in done.stderr and "\x1b" not in done.stderr
    assert "flip (" not in done.stderr


@pytest.mark.parametrize("line", [STUDY, PLAY + " --seat 1", "run c.yaml"])
def test_a_breakpoint_still_works(line):
    write_bot("loud.py", "if not os.getenv('STOPPED'): os.environ['STOPPED'] = '1'; breakpoint()")
    assert "(Pdb) 42" in unisolated(line, "p 6 * 7\nc\n").stderr
