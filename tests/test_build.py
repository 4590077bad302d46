"""What a package holds, and where a build goes. tests/test_install.py compiles a real one."""

import runpy
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from support import ROOT, write

put_in_place = runpy.run_path(str(ROOT / "hatch_build.py"))["put_in_place"]

STRAYS = [
    *("bots/answer_key.py", "bots/secret/bot.py", "bots/nash/notes.txt", "answer_key.py"),
    *("arena/answer_key.py", "arena/private/bot.py", "arena/games/roster.csv", "arena/.env"),
    *("arena/shipped/answer_key.py", "roster.csv", "league/league.db", "submissions/a.py"),
    *("configs/exam.yaml", "docs/grades.md", "tests/key.py", "AUTHORS.csv"),
]


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


@pytest.fixture
def built(tmp_path):
    return write(tmp_path / "built/core.so", "new").parent


def test_only_this_pythons_older_builds_are_removed(built, tmp_path):
    for name in "py311_old", "py312_old":
        write(tmp_path / "builds" / name / "core.so", "old")
    put_in_place(built, tmp_path / "builds/py311_new")
    assert files(tmp_path / "builds") == [
        *("py311_new", "py311_new/core.so", "py312_old", "py312_old/core.so")
    ]


def test_a_build_that_another_install_has_just_made_is_left_as_it_is(built, tmp_path):
    theirs = write(tmp_path / "builds/py311_new/core.so", "theirs")
    put_in_place(built, theirs.parent)
    assert theirs.read_text() == "theirs" and len(files(tmp_path / "builds")) == 2


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_a_wheel_is_compiled_without_writing_in_its_source(tmp_path):
    source = tmp_path / "a checkout é"
    for name in "pyproject.toml", "README.md", "arena/compiled.py", "arena/version.py":
        write(source / name, (ROOT / name).read_text("utf-8"))
    shutil.copy(ROOT / "hatch_build.py", source)
    write(source / "arena/config/shipped.py", "_BOTS = ()")
    write(source / "arena/games/tiny.py", '"""Tiny."""\ndef one():\n    return 1')
    write(source / "arena/games/tiny.pxd", "cpdef int one()")
    before = files(source / "arena")
    [wheel] = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    assert files(source / "arena") == before
    with zipfile.ZipFile(wheel) as archive:
        assert sum(name.startswith("arena/_compiled/") for name in archive.namelist()) == 2


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A copy of the project that its user has worked in, and the names of the product's files."""
    monkeypatch.setitem(sys.modules, "Cython.Build", None)  # compiling takes too long
    source = tmp_path / "clone"
    for name in "arena", "bots", "docs/rules":
        litter = shutil.ignore_patterns("__pycache__", "_compiled")
        shutil.copytree(ROOT / name, source / name, ignore=litter)
    for name in "pyproject.toml", "README.md", "hatch_build.py":
        shutil.copy(ROOT / name, source)
    product = {name for name in files(source) if (source / name).is_file()}
    for name in STRAYS:
        write(source / name, "private")
    return source, product


def packed(source, version="standard"):
    [wheel] = WheelBuilder(str(source)).build(directory=str(source.parent), versions=[version])
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def installed(product):
    shipped = {name.replace("bots/", "arena/shipped/") for name in product if name[:5] == "bots/"}
    rules = {name.replace("docs/", "arena/league/site/") for name in product if name[:5] == "docs/"}
    return shipped | rules | {name for name in product if name.startswith("arena/")}


def test_a_wheel_holds_the_whole_product_and_nothing_else(clone):
    source, product = clone
    assert packed(source) == installed(product)


def test_an_sdist_holds_only_the_product_and_builds_the_same_wheel(clone, tmp_path):
    source, product = clone
    [sdist] = SdistBuilder(str(source)).build(directory=str(tmp_path))
    with tarfile.open(sdist) as archive:
        assert {name.partition("/")[2] for name in archive.getnames()} == {*product, "PKG-INFO"}
    shutil.unpack_archive(sdist, tmp_path / "unpacked")
    [unpacked] = (tmp_path / "unpacked").iterdir()
    assert packed(unpacked) == installed(product)


@pytest.mark.skipif(not shutil.which("git"), reason="there is no git")
def test_in_a_git_clone_code_among_the_products_own_is_left_out_too(clone):
    source, product = clone
    for words in ["init", "-q"], ["add", *product, "bots/answer_key.py"]:
        subprocess.run(["git", *words], cwd=source, check=True)
    for name in "arena/games/answer_key.py", "bots/nash/answer_key.py":
        write(source / name, "private")
    assert packed(source) == installed(product)


def test_an_editable_install_copies_no_bot_to_where_entries_could_read_it(clone):
    [only] = packed(clone[0], "editable")
    assert only.endswith(".pth")
