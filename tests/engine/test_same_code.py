"""Which changes leave an entry the same bot."""

import pytest

from arena.submissions.files import DropIn, Program
from arena.submissions.likeness import fingerprint

BOT = """from arena import Bot
from helper import LIMIT

class Careful(Bot):
    def choose(self, view):
        for card in view.legal:
            if card != "A":
                break
        return max(card, LIMIT)
"""
TABLE = 'TABLE = """\nA K\n"""\n'
FILES = {"bot.py": BOT, "helper.py": "LIMIT = '5'\n"}
SCRIPT = "let move = view.legal[0];\nreturn `a // ${move}`;\n"


def python(files, entry="bot.py"):
    return fingerprint(DropIn({name: text.encode() for name, text in files.items()}, entry))


def program(files, command="node bot.js"):
    files = {name: text.encode() for name, text in files.items()}
    return fingerprint(Program(files, command.split(), None))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from arena", '"""Lucky now?"""\nfrom arena'),
        ("from arena", "\ufeff#!/usr/bin/env python\n\nfrom arena"),
        ("(Bot):\n", "(Bot):\n    r'''It's \"good\".\n\nReally.'''\n"),
        ("view):\n", "view):\n        'Choose.'  # well\n"),
        ("    ", "\t"),
        ("\n", "\r\n"),
        ("\n", "  \n \n"),
        ('"A"', "'A'"),
        ("(card, LIMIT)\n", "(\n  card,  # this\n LIMIT\n)"),
        (" != ", "\\\n!="),
    ],
)
def test_comments_docstrings_and_layout_change_nothing(old, new):
    assert old in BOT
    assert python(FILES | {"bot.py": BOT.replace(old, new)}) == python(FILES)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("        return", "            return"),
        ("max", "min"),
        ('"A"', '"A "'),
        ("choose", "chose"),
        ("A K", "A # K"),
    ],
)
def test_a_change_that_could_change_its_play_makes_another_bot(old, new):
    before = FILES | {"bot.py": BOT + TABLE}
    assert python(before | {"bot.py": (BOT + TABLE).replace(old, new)}) != python(before)


@pytest.mark.parametrize(
    "name", ["README.md", "notes-1.txt", "report.pdf", "test_bot.py", "old/first.py", "junk.json"]
)
def test_a_file_that_it_does_not_use_changes_nothing(name):
    assert python(FILES | {name: "1"}) == python(FILES)


def test_the_main_files_name_changes_nothing():
    assert python({"bot (1).py": BOT}, "bot (1).py") == python({"bot.py": BOT})


@pytest.mark.parametrize(
    ("use", "name"),
    [
        ("", "helper.py"),
        ("import parts", "parts/deep/inner.py"),
        ("open('weights.txt')", "weights.txt"),
        ("open(f'w{3}.npy')", "w3.npy"),
        ("os.listdir()", "anything.txt"),
        ("open(open('index').read())", "named-in-the-index.bin"),
        pytest.param("#" * 1_000_000 + "\nopen('late.txt')", "late.txt", id="past the limit"),
    ],
)
def test_a_file_that_it_may_use_is_part_of_it(use, name):
    files = FILES | {"bot.py": BOT + use, "index": ""}
    assert python(files | {name: "1"}) != python(files | {name: "2"})


def test_a_docstring_that_is_read_is_code():
    assert python({"bot.py": "'A'\nx = __doc__"}) != python({"bot.py": "'K'\nx = __doc__"})


def test_an_outside_program_is_compared_in_the_same_way():
    files = {"bot.yaml": "command: node bot.js", "bot.js": SCRIPT}
    same = {"bot.yaml": "# mine", "bot.js": f"/* new */\r\n  {SCRIPT}// old", "README.md": ""}
    assert program(same) == program(files)
    assert program(files, "node bot.js --bold") != program(files)
    for old, new in ("move}", "view}"), ("return ", "return\n"):
        assert program(files | {"bot.js": SCRIPT.replace(old, new)}) != program(files)
