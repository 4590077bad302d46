"""Outside programs, on whichever Node and Java are on PATH."""

import shutil

import pytest
from seated import at_one_table
from support import entrant, needs_linux, needs_sandbox, variant, write

import arena
from arena.config.plugins import Variant
from arena.engine.referee import Referee
from arena.sandbox.choice import choose_isolation
from arena.submissions.files import Unusable

needs_java = pytest.mark.skipif(not shutil.which("javac"), reason="no JDK is installed")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")

JAVA = """
    import java.io.*; import java.nio.file.*; import java.util.*;
    public class Bot {
        static List<byte[]> held = new ArrayList<>();
        public static void main(String[] arguments) throws Exception {
            UUID.randomUUID();
            java.util.logging.Logger.getGlobal().fine("hello");
            Path copy = Files.createTempDirectory("bot").resolve("copy");
            Files.copy(Path.of("bot.yaml"), copy);
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
            for (String line; (line = input.readLine()) != null; ) {
                if (arguments.length == 0) held.clear();
                for (int i = 0; i < (arguments.length == 0 ? 500 : 5000); i++)
                    held.add(new byte[100_000]);
                System.out.println(line.split("legal.:.")[1].split(",")[0]);
            }
        }
    }
"""
NODE = """
    const fs = require("fs"), os = require("os");
    require("crypto").randomUUID();
    fs.copyFileSync("bot.yaml", os.tmpdir() + "/copy");
    let held;
    require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      held = Array.from({ length: 500 }, () => new Array(12500).fill(0.5));
      console.log(JSON.stringify(JSON.parse(line).legal[0]));
    });
"""


def program(folder, command, **files):
    write(folder / "bot.yaml", f"command: {command}")
    for name, text in files.items():
        write(folder / name.replace("_", "."), text)
    return folder


def sit(folder, deals=1, **limits):
    limits = arena.Limits(**{"move_seconds": 30, "game_seconds": 60, "memory_mb": 256, **limits})
    with Referee(choose_isolation(None), limits) as referee:
        players = [entrant(folder), entrant("random")]
        referee.describe(players[0], [variant("smf-small")])
        played = referee.play(at_one_table(variant("smf-small"), players, "s", range(deals)))
    return [fault for game in played.games for fault in game.faults], played.usage[0].output


@needs_java
@pytest.mark.parametrize(
    "command", ["java Bot.java", pytest.param("./run.sh", marks=[pytest.mark.slow, needs_linux])]
)
def test_java_reads_its_settings_and_collects_within_its_limit(tmp_path, command):
    folder = program(tmp_path / "p", command, Bot_java=JAVA, run_sh="#!/bin/sh\nexec java Bot.java")
    assert sit(folder, deals=2) == ([], "")


@needs_java
@pytest.mark.slow
def test_java_that_keeps_too_much_has_a_memory_fault(tmp_path):
    [fault], _ = sit(program(tmp_path / "p", "java Bot.java hoard", Bot_java=JAVA))
    assert fault.kind == "memory"


@needs_node
def test_node_reads_its_settings_and_collects_within_its_limit(tmp_path):
    assert sit(program(tmp_path / "p", "node bot.js", bot_js=NODE), deals=2) == ([], "")


@needs_linux
@pytest.mark.parametrize(
    ("command", "script", "cure"),
    [
        ("./run.sh", b"#!/bin/sh\r\nexec python main.py\r\n", "Windows line endings"),
        ("sh run.sh", b"exec python main.py\r\n", "Windows line endings"),
        ("./run.sh", b"exec python main.py\n", "start a script with #!/bin/sh"),
        ("./run.sh", b"#!/opt/nowhere/python\n", "which is not here"),
    ],
)
def test_a_script_that_cannot_start_says_why(tmp_path, command, script, cure):
    (program(tmp_path / "p", command) / "run.sh").write_bytes(script)
    with pytest.raises(Unusable, match=f"run.sh .*{cure}"):
        sit(tmp_path / "p")


@needs_sandbox
def test_a_script_that_starts_a_process_is_told_to_exec(tmp_path):
    [fault], _ = sit(program(tmp_path / "p", "sh run.sh", run_sh="cat bot.yaml | cat\n"))
    assert "with exec" in fault.message


def test_a_program_that_never_flushes_is_told_to(tmp_path):
    script = "import sys\nout = open(1, 'w')\nfor line in sys.stdin: out.write('\"9\"\\n')"
    [fault], _ = sit(program(tmp_path / "p", "python a.py", a_py=script), move_seconds=0.2)
    assert fault.kind == "timeout" and "flush stdout" in fault.message


def test_a_program_plays_a_game_that_it_names_however_that_is_spelled(here):
    class Spelled(type(variant("smf").rules), frozen=True, kw_only=True):
        game = "My_game"

    program(here / "p", "python main.py\ngames: [My_game]", main_py="")
    with Referee("process") as referee:
        played = [Variant.of("own", Spelled()), variant("smf")]
        assert referee.describe(entrant(here / "p"), played).plays == [True, False]
