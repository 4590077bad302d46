"""A notebook, or its export, is an entry."""

import json

import pytest
from downloads import bot, canvas, save, zipped
from support import invoke, play

from arena.submissions.files import OnDisk, Store, Unusable
from arena.submissions.notebooks import read_notebook
from arena.submissions.submission import Submission

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BOT = bot().decode()
TRIALS = [
    "%pip install war-arena\n!echo it's (here\nfiles = !ls\nlen?",
    "import matplotlib.pyplot as plt\nfrom arena import run as contest",
    "%%time\nTABLE = {}\nfor n in range(3):\n    TABLE[n] = (7\n% 4)\n    display(n)\n    !ls",
    BOT,
    "%%bash\nrm -r (nothing",
    "def trial():\n    return arena.play(\n'smf', [Mine, 'random'])\n\nresult = trial()",
    "for row in contest({}).standings:\n    print(row)\nprint(result, row); TEXT = '''\n!x'''",
    "plt.plot(result.places)\nresult = 5\nSIX = result + 1",
]


def notebook(*cells, output=""):
    made = [{"cell_type": "markdown", "source": ["# My bot"]}]
    made += [
        {"cell_type": "code", "source": cell.splitlines(True), "outputs": [{"text": output}]}
        for cell in cells
    ]
    return json.dumps({"nbformat": 4, "cells": made}).encode()


def as_python(name, data):
    return read_notebook(name, data)[0]


def read(name, data):
    return (
        Submission.of(OnDisk(save("in", {name: data}) / name))
        .find_bot(None, print)
        .snapshot(Store())
    )


@pytest.mark.parametrize("exported", [False, True])
def test_what_only_tries_the_bot_is_left_out_and_the_rest_runs(exported):
    export = "\n\n# In[1]:\n".join(cell for cell in TRIALS if "%%bash" not in cell).encode()
    code = as_python("a.py", export) if exported else as_python("a.ipynb", notebook(*TRIALS))
    found = {}
    exec(code, found)
    assert (found["TABLE"], found["TEXT"], found["SIX"]) == ({0: 3, 1: 3, 2: 3}, "\n!x", 6)
    assert "Mine" in found and "plt" not in found and as_python("a.py", code) == code
    assert not exported or code.count(b"\n") == export.count(b"\n")


@pytest.mark.parametrize(
    "cells",
    [
        ["!ls", "from __future__ import annotations\nx: Later = 1"],
        ["from arena import *", "play('nothing', [])\ndef run():\n    return 1\nx = run()"],
        ["pip install war-arena", "x = 1"],
        ["def f():\n    pass", "  x = 1"],
    ],
)
def test_what_runs_in_a_notebook_runs_as_a_script(cells):
    found = {}
    exec(as_python("a.ipynb", notebook(*cells)), found)
    assert found["x"] == 1


def test_a_plain_script_is_left_as_it_is():
    script = bot(top="import matplotlib\nX = (5\n% 2\n!= 0)\nS = '''\n!x\n'''\narena.play()\r\n")
    assert as_python("bot.py", script) == script


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.ipynb", notebook("%%writefile mine.py\n" + BOT, "!arena check mine.py")),
        ("a.py", f"get_ipython().run_cell_magic('writefile', 'mine.py', {BOT!r})\n".encode()),
        ("a.py", ("# %%writefile mine.py\n# " + BOT.replace("\n", "\n# ") + "\n!ls\n").encode()),
        ("a.zip", zipped({"w/a.ipynb": notebook("%%writefile mine.py\n" + BOT), "w/n.txt": b""})),
    ],
    ids=["notebook", "jupyter", "colab", "zip"],
)
def test_a_bot_that_the_notebook_writes_to_a_file_is_the_entry(here, name, data):
    code = read(name, data)
    assert code.entry == "mine.py" and code.files["mine.py"].strip() == BOT.strip().encode()


def test_outputs_are_not_code(here):
    small, large = (read("a.ipynb", notebook(BOT, output="x" * n)) for n in (1, 5_000_000))
    assert dict(small.files) == dict(large.files)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (notebook(BOT)[:-9], "is damaged"),
        (b'{"metadata": ' + b"[" * 200_000, "is damaged"),
        (notebook(), "has no code"),
        (notebook("x = 1\n" * 200_000), "limit of 1 MB of code"),
    ],
    ids=["cut", "nested", "empty", "large"],
)
def test_a_notebook_that_cannot_be_read_says_why(here, data, cause):
    with pytest.raises(Unusable, match=cause):
        read("a.ipynb", data)


def test_an_error_is_traced_to_its_cell(here):
    save("in", {"ann.ipynb": notebook("!ls", "x = 1\n1 / 0", BOT), "ben.py": b"x = 1\n1 / 0"})
    run = play("run", ["in", "random", "thrifty"], deals=1, isolation="none")
    ann, ben = (entry.cause for entry in run.manifest.left_out)
    assert "ZeroDivisionError" in ann and ", cell 3, line 2)" in ann
    assert "(ben.py:2)" in ben


def test_notebooks_play_from_a_download_and_from_a_config(here):
    work = {
        "Ann": {"Untitled (3).ipynb": notebook(*TRIALS)},
        "Ben": {"bot.py": bot("b"), "notes.ipynb": notebook("1 / 0")},
        "Cai": [
            {"bot.py": b"def ("},
            {"war.ipynb": notebook("import helper", BOT), "helper.py": b""},
        ],
    }
    save(here, {"mine.ipynb": notebook(BOT)})
    run = play("run", [save("in.zip", canvas(work)), "mine.ipynb"], deals=1, isolation="none")
    assert [bot.name for bot in run.manifest.bots] == ["ann_101", "ben_102", "cai_103", "mine"]
    assert invoke("verify", "run").exit_code == 0
