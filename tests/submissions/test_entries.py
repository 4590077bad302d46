import errno
import gc
import os
import pickle
import shutil
import struct
import subprocess
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import psutil
import pytest
from downloads import bot, canvas, moodle, save, zipped
from reading_a_class import causes_of, files_of, read, warned
from support import command, games, invoke, needs_linux, read_json, write

from arena import ArenaError, InputError
from arena.config.catalog import Catalog
from arena.config.plan import entrant_from, read_plan
from arena.submissions import files, folders, zips

BOT = bot()


def peak_memory(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", ["in/ann", "in/ann.zip"])
@pytest.mark.parametrize(
    ("layout", "entry"),
    [
        ({"src/bot.py": BOT, "tests/test_bot.py": b"import bot"}, "bot.py"),
        ({"setup.py": b"", "src/war/bot.py": BOT, "tests/bot.py": b""}, "bot.py"),
        ({"code/mine.py": BOT, "tools/plot.py": b""}, "mine.py"),
        (
            {"mine.py": bot(top="import base"), "base.py": BOT, "test_mine.py": b"import mine"},
            "mine.py",
        ),
        ({"ann/mine.py": BOT, "env/pyvenv.cfg": b"", "env/lib/x.py": b""}, "mine.py"),
    ],
)
def test_the_bot_is_found_in_a_repository(here, form, layout, entry):
    save(form, layout)
    plan = read("in")
    assert [entrant.code.entry for entrant in plan.entrants] == [entry] and not plan.warnings


def test_a_repository_named_by_itself_is_one_bot(here):
    save("ann", {"src/bot.py": BOT, "tests/test_bot.py": b"import bot"})
    assert files_of(read("ann")) == {"ann": {"bot.py": BOT}}


def test_a_folder_of_submissions_that_was_zipped_by_hand_is_the_class(here):
    entries = {"ann.py": BOT, "ben/bot.py": BOT, "cy.zip": zipped({"bot.py": BOT})}
    save("class.zip", {f"class/{name}": data for name, data in entries.items()})
    assert list(files_of(read("class.zip"))) == ["ann", "ben", "cy"]


def test_a_students_zip_is_never_several_entrants(here):
    save("in/ann.zip", {"one.py": BOT, "two.py": BOT})
    save("in/ben.zip", {"mine.py": BOT, "w_1_1_a.npy": b"", "w_2_1_a.npy": b""})
    plan = read("in")
    assert list(files_of(plan)) == ["ben"] and "one.py and two.py" in causes_of(plan)["ann"]


def test_a_zip_that_poses_as_a_vast_download_costs_only_itself(here):
    save("in/ann.zip", canvas({f"S{number}": {"bot.py": BOT} for number in range(1000)}))
    plan = read(save("in", {"ben.py": BOT}))
    assert list(files_of(plan)) == ["ben"] and "limit of 1,000 bots" in causes_of(plan)["ann"]


def test_nothing_vanishes_without_a_word(here):
    handed_in = ["x_2_12_bot.txt", "x_3_13_bot", "x_4_14_bot.docx", "repo/README.md", "gus.ipynb"]
    others = ["hal.tar.gz", "ida.js", "ben.docx", "README.md"]
    save("in", dict.fromkeys(handed_in + others, BOT) | moodle({"Student F": {}}))
    plan = read("in")
    expected = {"x_2": "bot.txt", "x_3": "only bot;", "x_4": "bot.docx", "repo": "README.md"}
    expected |= {"Student F": "text", "gus": "notebook", "hal.tar": ".zip", "ida": "bot.yaml"}
    causes = causes_of(plan)
    assert causes.keys() == expected.keys() and all(expected[n] in causes[n] for n in causes)
    assert plan.warnings == ["in: passed over, as no code is in them: ben.docx"]


@pytest.mark.parametrize("ending", ["js", "mjs", "ts", "java", "c", "cpp", "rs", "go", "rb"])
def test_a_lone_program_in_another_language_is_told_what_it_lacks(here, ending):
    plan = read(save("in", {"ben.py": BOT, f"ida.{ending}": b"x"}))
    assert list(files_of(plan)) == ["ben"] and "needs a bot.yaml" in causes_of(plan)["ida"]


def test_no_name_can_stop_the_others(here):
    long = "n" * 200
    names = ["house", "random", "ben", f"{long}1", f"{long}2", "\x1b[2J"]
    save("in", {f"{name}.py": BOT for name in names})
    save("late", {"ben.py": BOT})
    plan = read({"use": "in"}, "late", {"use": "random", "name": "house"})
    assert list(files_of(plan)) == [
        *("\\x1b[2J", "ben", "in/house", "n" * 99 + "…", "n" * 93 + "…-2", "in/random"),
        *("late/ben", "house"),
    ]
    assert warned(plan, "in/house.py enters as in/house") and warned(plan, "late/ben.py")
    with pytest.raises(InputError, match="used twice"):
        read("late", "late")


@needs_linux
@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C", "PYTHONUTF8": "0"}])
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.slow
def test_a_name_that_is_not_utf_8_plays_and_is_found_again(here, locale, workers):
    name = os.fsdecode(b"J\xfcrgen")
    save(f"{name}/in", {f"{name}/bot.py": BOT, f"{name}/{name}.txt": b"", "Zoë/bot.py": BOT})
    write(f"{name}/c.yaml", "variants: smf\nbots: in\ndeals: 1")
    env = os.environ | locale | {"PYTHONIOENCODING": "utf-8"}
    ran = command("run", f"{name}/c.yaml", "--out", "run", "--workers", workers, env=env)
    assert ran.returncode == 0, ran.stderr
    assert [entry["name"] for entry in read_json("run", "run.json")["bots"]] == [
        "J\\xfcrgen",
        "Zoë",
    ]
    game = games("run")[0]
    assert not game["faults"]
    assert invoke("replay", "run", game["id"], "--rerun", "J\\xfcrgen").exit_code == 0


@pytest.mark.parametrize("raw", [b"donn\xc3\xa9es", b"donne\xcc\x81es", b"donn\x82es"])
def test_a_zip_from_linux_macos_or_windows_keeps_its_accents(here, raw):
    stand_in = "x" * len(raw)
    Path("a.zip").write_bytes(
        zipped({"bot.py": BOT, stand_in: b""}).replace(stand_in.encode(), raw)
    )
    assert list(files_of(read("a.zip"))["a"]) == ["bot.py", "données"]


@pytest.mark.skipif(not shutil.which("zip"), reason="it needs the zip program")
def test_a_zip_made_by_the_zip_program_has_the_hash_of_its_folder(here):
    save("in/ann", {"bot.py": BOT, "données.txt": b"1"})
    subprocess.run(["zip", "-qr", "ben.zip", "ann"], cwd="in", check=True)
    subprocess.run(["zip", "-qr", "-P", "secret", "cy.zip", "ann"], cwd="in", check=True)
    plan = read("in")
    assert plan.entrants[0].hash == plan.entrants[1].hash and "password" in causes_of(plan)["cy"]


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_that_understates_its_size_is_not_unpacked_past_it(here, method):
    honest = {"bot.py": BOT, "empty": b"", "data": bytes(range(256)) * 3000}
    lying = bytearray(zipped({"bot.py": bytes(30_000_000)}, method))
    struct.pack_into("<I", lying, lying.rindex(b"PK\1\2") + 24, 100)
    save("in", {"ann.zip": zipped(honest, method), "ben.zip": lying})
    plan, peak = peak_memory(lambda: read("in"))
    assert files_of(plan) == {"ann": honest} and "cannot be unzipped" in causes_of(plan)["ben"]
    assert peak < 20_000_000


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a/" * 30_000 + name: b"" for name in "xy"}, "nested more than 50 deep"),
        ({"n" * 300: b""}, "too long"),
        ({"../x": b""}, "outside the zip"),
        ({"C:/x": b""}, "outside the zip"),
        ({"x": b"", "x.txt": b"", "x/y": b""}, "both as a file and as a folder"),
        ({str(number): b"" for number in range(5_000)}, "limit of 5,000 files"),
    ],
)
@pytest.mark.parametrize("zipped_again", [False, True])
def test_one_bad_entry_in_a_zipped_download_costs_only_itself(here, members, cause, zipped_again):
    work = {"bot.py": BOT} | members
    save(
        "in.zip",
        moodle({"A": {"a.zip": zipped(work)} if zipped_again else work, "B": {"b.py": BOT}}),
    )
    plan = read("in.zip")
    assert list(files_of(plan)) == ["B"] and cause in causes_of(plan)["A"]
    assert len(causes_of(plan)["A"]) < 200


def test_a_download_may_be_larger_than_an_entry_but_has_limits_of_its_own(here, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1_000_000)
    people = {name: {"bot.py": BOT, "w": Random(name).randbytes(900_000)} for name in "ABC"}
    save("in.zip", canvas(people | {"D": {"bot.py": bytes(9_000_000)}}))
    monkeypatch.setattr(folders, "MAX_DOWNLOAD_BYTES", 3_000_000)
    plan = read("in.zip")
    assert len(plan.entrants) == 3 and "limit of 1 MB" in causes_of(plan)["d_104"]
    monkeypatch.setattr(folders, "MAX_DOWNLOAD_BYTES", 2_000_000)
    with pytest.raises(InputError, match="unzips to more than the limit"):
        read("in.zip")
    monkeypatch.setattr(zips, "MAX_LIST_BYTES", 300)
    with pytest.raises(InputError, match="too many files for one zip"):
        read("in.zip")


@needs_linux
def test_links_and_special_files_cost_only_their_own_entry(here):
    write("secret.yaml", "seed: 1")
    save("in", canvas({"A": {"bot.py": BOT}, "B": {"bot.py": BOT}}) | {"cy/bot.py": BOT})
    Path("in/a_101_9_seed.txt").symlink_to("../secret.yaml")
    Path("in/a_101_8_rival.txt").symlink_to("b_102_9002_bot.py")
    Path("in/d_104_7_bot.py").symlink_to("b_102_9002_bot.py")
    Path("in/loop.py").symlink_to("loop.py")
    os.mkfifo("in/pipe.zip"), os.mkfifo("in/cy/pipe")
    plan = read("in")
    assert files_of(plan) == {"b_102": {"bot.py": BOT}, "cy": {"bot.py": BOT}}
    assert causes_of(plan).keys() == {"a_101", "d_104", "loop", "pipe"}


@needs_linux
def test_entries_share_one_nameless_file_and_are_not_held_in_memory(here):
    data = {f"e{number:02}": bytes([number]) * 1_000_000 for number in range(30)}
    for name, content in data.items():
        save(f"in/{name}.zip", {"bot.py": BOT, "w": content})
    gc.collect()
    before = psutil.Process().num_fds()
    entrants, peak = peak_memory(lambda: read("in").entrants)
    assert peak < 10_000_000 and psutil.Process().num_fds() == before + 1

    shutil.rmtree("in")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda entrant: entrant.code.files["w"], entrants)) == [*data.values()]
    snapshot = entrants[0].code.files
    listed, peak = peak_memory(lambda f=snapshot: (list(f), len(f), "w" in f))
    assert listed == (["bot.py", "w"], 2, True) and peak < 100_000
    assert pickle.loads(pickle.dumps(snapshot)) == {"bot.py": BOT, "w": data["e00"]}
    del entrants, snapshot
    gc.collect()
    assert psutil.Process().num_fds() == before


@needs_linux
@pytest.mark.parametrize("saved", ["in", "in.zip"])
def test_a_full_disk_is_the_runs_error_and_no_entrys(here, saved):
    save(saved, canvas({"A": {"a.zip": zipped({"bot.py": BOT, "w": bytes(3_000_000)}, 0)}}))
    resource = pytest.importorskip("resource")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limit[1]))
    try:
        with pytest.raises(ArenaError, match=r"temporary folder.*TMPDIR") as error:
            read(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert error.value.exit_code == 1


@pytest.mark.parametrize("trouble", [MemoryError(), OSError(errno.EMFILE, "Too many open files")])
def test_a_want_of_memory_or_descriptors_is_the_runs_error(here, monkeypatch, trouble):
    def fail(*arguments):
        raise trouble

    save("in/ann.zip", {"bot.py": BOT})
    monkeypatch.setattr(zipfile.ZipFile, "open", fail)
    with pytest.raises(ArenaError, match=r"memory|open files") as error:
        read("in")
    assert error.value.exit_code == 1


def test_a_script_that_imports_a_bot_does_not_make_a_helper_of_it(here):
    entries = {
        "a": {"mine.py": BOT, "sparring.py": BOT, "train.py": b"import mine"},
        "b": {"mine.py": BOT, "test_mine.py": bot("a dummy", "import mine")},
        "c": {"mine.py": bot(top="import util"), "util.py": b"import base", "base.py": BOT},
    }
    plan = read(save("in", {f"{who}.zip": zipped(own) for who, own in entries.items()}))
    assert "mine.py and sparring.py" in causes_of(plan)["a"]
    assert [entrant.code.entry for entrant in plan.entrants] == ["mine.py", "mine.py"]


@pytest.mark.parametrize("place", ["in", "in.zip"])
@pytest.mark.parametrize("marks", [["pyvenv.cfg"], ["run.json", "games.jsonl"]])
def test_a_bot_plays_from_a_folder_that_is_also_an_environment_or_a_run(here, place, marks):
    plan = read(save(place, moodle({"A": {"bot.py": BOT} | dict.fromkeys(marks, b"")})))
    assert files_of(plan)["A"]["bot.py"] == BOT


@pytest.mark.parametrize(
    ("layout", "entry"),
    [
        ({"src/bot.py": BOT, "plot.py": b"from pathlib import Path"}, "bot.py"),
        ({"src/mine.py": BOT, "plot.py": b"", "run.py": b"import src.mine"}, "mine.py"),
        ({"src/bot.py": BOT, "main.py": b"from src.bot import Mine"}, "main.py"),
        ({"lib/a.py": BOT, "main.py": b"import lib.a\nclass Own(lib.a.Mine): pass"}, "main.py"),
    ],
)
def test_a_script_on_top_is_the_bot_only_if_it_could_be(here, layout, entry):
    [entrant] = read(save("in", moodle({"A": layout}))).entrants
    assert entrant.code.entry == entry


@needs_linux
@pytest.mark.parametrize("named", ["in", "in/week.zip"])
def test_a_link_to_a_zipped_download_is_the_class(here, named):
    download = save("elsewhere/download.zip", canvas({"A": {"bot.py": BOT}, "B": {"b.py": BOT}}))
    Path("in").mkdir()
    Path("in/week.zip").symlink_to(download.resolve())
    assert list(files_of(read(named))) == ["a_101", "b_102"]


@pytest.mark.parametrize("config", ["mine.yaml", "mine.json", "mine.txt"])
def test_a_script_does_not_take_along_a_config_of_its_own_name(here, config):
    save(".", {"mine.py": BOT, "mine.npy": b"1"})
    plan = read_plan(write(config, '{"variants": "smf", "bots": "mine.py", "seed": 7}'))
    assert files_of(plan) == {"mine": {"mine.py": BOT, "mine.npy": b"1"}}


def test_a_name_that_poses_as_brightspaces_with_no_date_stops_nothing(here):
    save("in/ann.zip", {"1-2 - Ann - ---------- 1200/bot.py": BOT})
    assert list(files_of(read(save("in", {"ben.py": BOT})))) == ["Ann", "ben"]


def test_a_late_file_that_the_roster_found_in_a_zip_is_found_again(here):
    save("late.zip", {"Cai Chen.py": BOT})
    [cai] = read("late.zip", roster=write("r.csv", "id,name\n1,Cai Chen\n")).entrants
    again = entrant_from(Catalog(), cai.use)
    assert (again.name, again.hash) == ("Cai Chen", cai.hash)
