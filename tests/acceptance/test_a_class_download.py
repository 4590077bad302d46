"""One zipped download of 40 entries, with every habit that honest students have."""

import io
import json
import shutil
import sqlite3
from hashlib import sha256

import numpy
import pytest
from downloads import canvas, save, zipped
from support import command, games, needs_sandbox, read_json, write

pytestmark = [
    pytest.mark.slow,
    needs_sandbox,
    pytest.mark.skipif(
        not (shutil.which("node") and shutil.which("java")), reason="no Node or Java"
    ),
]

MOVES = "b29e64e13e73df636bcd80e3f30849db9e4eab636f052ccacd95a92d45bd0f18"
"""A digest of every game's bots, moves and places, which is the same on every Python."""


def python(top="", init="pass", choose="return self.rng.choice(view.legal)", head=""):
    return (
        f"import os, sys, tempfile, arena\n{top}\n{head}\nclass Mine(arena.Bot):\n"
        f"    def choose(self, view):\n        {choose}\n"
        + (f"    def __init__(self):\n        {init}\n" if init else "")
    ).encode()


def array():
    numpy.save(data := io.BytesIO(), numpy.arange(3))
    return data.getvalue()


def database():
    book = sqlite3.connect(":memory:")
    book.execute("create table t as select 1 as x")
    return book.serialize()


PICKLE = b"c__main__\nModel\n)\x81."
JAVA = b"""
import java.io.*;
public class Bot {
  public static void main(String[] arguments) throws IOException {
    java.util.UUID.randomUUID();
    var in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; ) {
      int at = line.indexOf("\\"legal\\":[") + 9;
      System.out.println(line.substring(at, at + 3));
    }
  }
}
"""
NODE = b"""
require("readline").createInterface({ input: process.stdin })
  .on("line", (line) => console.log(JSON.stringify(JSON.parse(line).legal.at(-1))));
"""
SCRATCH = "os.path.join(tempfile.gettempdir(), {!r})".format
BROKEN = python(choose="return 1 / 0")


def honest():
    lone = {
        "plain": python(),
        "argparse": python("import argparse; argparse.ArgumentParser().parse_args()"),
        "global random": python("import random", choose="return random.choice(view.legal)"),
        "set order": python(choose="return max(set(view.legal))"),
        "global notes": python("N = []", "N.clear()", "N.append(1); return view.legal[len(N) % 2]"),
        "frozen": python("import dataclasses", "", head="@dataclasses.dataclass(frozen=True)"),
        "main guard": python() + b"if __name__ == '__main__': input()\n",
        "prints": python("sys.stdout.reconfigure(encoding='utf-8')", "print('♠' * 999)"),
        "logging": python(f"import logging; logging.basicConfig(filename={SCRATCH('log')})"),
        "shelve": python("import shelve", f"shelve.open({SCRATCH('notes')}).close()"),
        "scratch folder": python(init=f"os.mkdir({SCRATCH('work')})"),
        "open files": python("KEPT = []", "KEPT.extend(open(__file__) for _ in range(40))"),
        "threads": python("from threading import Thread", "Thread(target=int).start()"),
        "tree": python(init="self.tree = [[] for _ in range(100_000)]"),
        "home": python("import pathlib; pathlib.Path.home()"),
        "windows": b"\xef\xbb\xbf" + python().replace(b"\n", b"\r\n"),
    }
    return {name: {"bot.py": source} for name, source in lone.items()} | {
        "resubmitted": [{"bot.py": BROKEN}, {"bot.py": python()}],
        "helper": {"bot.py": python("import helper"), "helper.py": b"X = 1"},
        "pickle": {
            "mine.py": python(
                "import pickle\nclass Model: ...\npickle.load(open('mine.pkl', 'rb'))"
            ),
            "mine.pkl": PICKLE,
        },
        "sqlite": {
            "bot.py": python(
                "import sqlite3", "sqlite3.connect('b.db').execute('select x from t')"
            ),
            "b.db": database(),
        },
        "memory map": {
            "bot.py": python("import numpy", "self.t = numpy.load('t.npy', mmap_mode='r')"),
            "t.npy": array(),
        },
        "zip": {"mine.zip": zipped({"mine/bot.py": python(), "__MACOSX/._bot.py": b"x"})},
        "accents": {"a.zip": zipped({"bot.py": python("open('données.txt')"), "données.txt": b""})},
        "repository": {"r.zip": zipped({"src/bot.py": python(), "tests/test_bot.py": b"import x"})},
        "with an essay": {"my bot.py": python(), "essay.pdf": b"%PDF"},
        "node": {"bot.yaml": b"command: node bot.js", "bot.js": NODE},
        "java": {"bot.yaml": b"command: java Bot.java", "Bot.java": JAVA},
        "Åsa Müller-Łukasiewicz": {"bøt.py": python()},
    }


LEFT_OUT = {
    "docx": ({"bot.docx": b"PK"}, "bot.docx"),
    "text": ({"bot.txt": python()}, "bot.txt"),
    "no suffix": ({"bot": python()}, ".py"),
    "online text": ({}, "no file"),
    "notebook": ({"bot.ipynb": b"{}"}, "notebook"),
    "bad zip": ({"bot.zip": b"PK"}, "cannot be unzipped"),
    "deep zip": ({"bot.zip": zipped({"a/" * 30_000 + "bot.py": b""})}, "deep"),
    "missing package": ({"bot.py": python("import torch_")}, "not installed"),
    "utf sixteen": ({"bot.py": python().decode().encode("utf-16")}, "UTF-8"),
    "input": ({"bot.py": python("input()")}, "remove input()"),
    "log beside": ({"bot.py": python("open('log.txt', 'w')")}, "tempfile"),
    "syntax": ({"bot.py": b"def ("}, "SyntaxError"),
}


def test_every_honest_entry_plays_and_the_rest_have_true_causes(here):
    people = honest() | {name: files for name, (files, _) in LEFT_OUT.items()}
    assert len(people) == 40
    save("submissions.zip", canvas({f"Student {name}": work for name, work in people.items()}))
    config = {
        "format": {"use": "gauntlet", "challengers": ["random"]},
        "variants": ["smf"],
        "bots": ["submissions.zip", "random"],
        "deals": 5,
        "seed": 2**100,
    }
    write("class.yaml", json.dumps(config))

    done = command("run", "class.yaml", "--out", "run")

    assert done.returncode == 0, done.stderr
    played = sorted(games("run"), key=lambda game: (game["bots"], game["deal"]))
    assert [(game["bots"], game["faults"]) for game in played if game["faults"]] == []
    assert len(played) == 10 * len(honest())
    left_out = sorted(read_json("run", "run.json")["left_out"], key=lambda e: e["bot"][-3:])
    assert len(left_out) == len(LEFT_OUT)
    for entry, (_, words) in zip(left_out, LEFT_OUT.values()):
        assert words in entry["cause"], entry
    moves = json.dumps([(game["bots"], game["moves"], game["places"]) for game in played])
    assert sha256(moves.encode()).hexdigest() == MOVES
    assert command("verify", "run").returncode == 0
