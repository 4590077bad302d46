"""The same games in any locale, in any folder, and under an organiser's own limits."""

import os
import shutil
import subprocess
import sys

import pytest
from support import needs_sandbox, write, write_bot

pytestmark = needs_sandbox

SCRIPT = """
    import sys
    from support import entrant, variant
    from arena.sandbox.choice import sandbox_unavailable
    from arena.engine.batches import Batch
    from arena.engine.referee import Referee
    from arena.engine.batches import Seating
    from msgspec import json, structs

    assert not sandbox_unavailable(), sandbox_unavailable()
    bot = entrant("a")
    files = {**bot.code.files, "donn\\xe9es.txt": b"x"}
    bot = structs.replace(bot, code=structs.replace(bot.code, files=files))
    with Referee("sandbox") as referee:
        seating = Seating([0, 1], "s", 0, range(6))
        played = referee.play(Batch(variant("smf-small"), [bot, entrant("p")], [seating]))
    sys.stdout.buffer.write(json.encode(played.games))
"""
CHOOSE = """
    open("données.txt").close()
    if view.round == 2 and self.rng.random() < 0.3: open(os.environ["TMPDIR"] + "/né/x")
    if view.round == 2 and self.rng.random() < 0.5: os._exit(1)
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("machines")
    write(home / "play.py", SCRIPT)
    write_bot(home / "a/bot.py", CHOOSE)
    write(home / "p/bot.yaml", "command: python main.py")
    answer = "print(json.dumps(json.loads(line)['legal'][0]))"
    write(home / "p/main.py", f"import json, sys\nfor line in sys.stdin: {answer}")
    return home


def play(home, prefix=(), **variables):
    variables["PYTHONPATH"] = os.path.dirname(os.path.dirname(__file__))
    command = [*prefix, sys.executable, "play.py"]
    done = subprocess.run(command, cwd=home, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode()


@pytest.fixture(scope="module")
def usual(home):
    games = play(home)
    assert "directory: 'né/x'" in games and "bot.py:6" in games
    return games


def odd_folder(home, name):
    folder = os.fsdecode(os.fsencode(home) + b"/" + name)
    os.makedirs(folder, exist_ok=True)
    return folder


@pytest.mark.parametrize("name", ["tmp ü €".encode(), b"tmp \xfc"])
def test_the_c_locale_and_an_odd_temporary_folder(home, usual, name):
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert play(home, TMPDIR=odd_folder(home, name), **plain) == usual


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("localedef") and os.path.exists("/usr/share/i18n/locales/de_DE")),
    reason="no locale can be built here",
)
def test_a_latin_1_locale(home, usual):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", home / "latin"], check=True)
    latin = {"LOCPATH": str(home), "LC_ALL": "latin", "PYTHONUTF8": "0"}
    assert play(home, TMPDIR=odd_folder(home, b"tmp \xfc"), **latin) == usual


def test_lower_limits_of_the_organisers_stand(home, usual):
    assert play(home, ["sh", "-c", 'ulimit -f 2000; ulimit -n 60; exec "$@"', "sh"]) == usual
