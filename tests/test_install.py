"""The project as a stranger installs it, with a C compiler and without, in an empty folder."""

import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from functools import cache

import pytest
from support import ROOT, command, games, lines, write
from tutorials import TUTORIALS, follow

from arena.config.catalog import Catalog

pytestmark = pytest.mark.install

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
# The last also has the oldest libraries that are allowed.
KINDS = ["wheel-compiled", "git-compiled", "git-uncompiled", "wheel-uncompiled-lowest"]


def sh(*command, code=0, env=None):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", env=env)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr if code else done.stdout


def compiler_for(kind):
    return os.environ | ({"CC": "false"} if "uncompiled" in kind else {})


def versions_for(kind, requirements):
    assert all(">=" in requirement for requirement in requirements)
    return [r.replace(">=", "==") if "lowest" in kind else r for r in requirements]


@pytest.fixture(scope="module")
def wheel_for(tmp_path_factory):
    @cache
    def build(kind):
        """It is built from the sdist, so that must be whole too."""
        folder = tmp_path_factory.mktemp("dist")
        flags = "--no-isolation", "--outdir", folder
        sh(sys.executable, "-m", "build", *flags, ROOT, env=compiler_for(kind))
        assert len(list(folder.glob("*.tar.gz"))) == 1
        [wheel] = folder.glob("*.whl")
        return wheel

    return build


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def scripts(kind, wheel_for, tmp_path_factory):
    """Those of a new environment, which has no extras."""
    folder = tmp_path_factory.mktemp(kind)
    source = wheel_for(kind) if "wheel" in kind else f"git+{ROOT.as_uri()}"
    sh(sys.executable, "-m", "venv", folder)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    pins = versions_for(kind, PROJECT["dependencies"])
    sh(scripts / "python", "-m", "pip", "install", "-q", source, *pins, env=compiler_for(kind))
    return scripts


@pytest.mark.parametrize("wheel_kind", [kind for kind in KINDS if "wheel" in kind])
def test_a_wheel_holds_its_data_and_at_most_one_compiled_folder(wheel_kind, wheel_for):
    wheel = wheel_for(wheel_kind)
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    types = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("arena/**/*.pxd")}
    assert types and {*types, "arena/lab/solver/small_scores.npz"} <= set(names)
    twins = [name.split("/")[2:] for name in names if name.startswith("arena/_compiled/")]
    if "uncompiled" in wheel_kind:
        assert not twins and wheel.name.endswith("-py3-none-any.whl")
    else:
        assert len({folder for folder, _ in twins}) == 1 and len(twins) == len(types) + 1
        assert not wheel.name.endswith("-any.whl")


def test_the_version_says_whether_it_is_compiled(scripts, kind, here):
    said = "(uncompiled: to play faster" if "uncompiled" in kind else "(compiled)"
    assert said in sh(scripts / "arena", "--version")


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_can_be_followed(scripts, kind, page, here):
    if "arena league serve" in page.read_text(encoding="utf-8"):
        serve = "league", "serve", "league.yaml", "--data", "league"
        assert "'league' extra" in sh(scripts / "arena", *serve, code=2)
        extra = versions_for(kind, PROJECT["optional-dependencies"]["league"])
        sh(scripts / "python", "-m", "pip", "install", "-q", *extra)
    follow(page, scripts)


def test_the_demo_needs_no_checkout(scripts, here):
    assert "Next, try:" in sh(scripts / "arena", "demo")


def test_a_contest_runs_from_init_to_its_report(scripts, here):
    sh(scripts / "arena", "init")
    sh(scripts / "arena", "new", "mine", "--game", "starr")
    sh(scripts / "arena", "check", "mine", "--deals", 2)
    assert "Elo" in sh(scripts / "arena", "run", "contest.yaml", "--out", "run")
    sh(scripts / "arena", "report", "run")
    assert "<svg" in (here / "run/report.html").read_text(encoding="utf-8")


def test_each_command_explains_itself(scripts, here):
    assert "CONFIG" in sh(scripts / "arena", "run", code=2)
    for name in [], ["run"], ["tune"], ["league"], ["league", "invite"]:
        pages = sh(scripts / "arena", *name, "--help"), command(*name, "--help").stdout
        # The lowest typer has no help for an argument.
        installed, own = (re.sub(r"Arguments:\n(.+\n)+", "", page) for page in pages)
        assert installed == own


def test_a_study_is_drawn_and_a_class_is_checked(scripts, here):
    sh(scripts / "arena", "study", "smf", "--deals", 5, "--skill-deals", 0, "--plot", "smf.png")
    assert (here / "smf.png").read_bytes().startswith(b"\x89PNG")
    script = """
        import arena
        class Brief(arena.SmfRules, frozen=True, kw_only=True):
            max_rounds: int = 9
        class First(arena.Bot):
            def choose(self, view): return view.legal[0]
        print(arena.check_bot(First, variants=[Brief()], deals=2)[0].passed)
    """
    assert sh(scripts / "python", write("main.py", script)).split() == ["True"]


def test_every_shipped_bot_plays(scripts, here):
    names = [bot["name"] for bot in json.loads(sh(scripts / "arena", "bots", "--format", "json"))]
    variants = ["smf", "smf-small", "starr", "more-war-chaos"]
    write("c.yaml", json.dumps({"variants": variants, "bots": names, "deals": 1, "seed": 1}))
    sh(scripts / "arena", "run", "c.yaml", "--out", "run")
    assert {bot for game in games("run") for bot in game["bots"]} == Catalog().bots.keys()
    assert not any(game["faults"] for game in games("run"))


def test_the_games_are_those_of_the_uncompiled_checkout(scripts, here):
    variants = ["war", "smf", "starr", "more-war-chaos"]
    bots = ["random", {"use": "random", "name": "control"}, "tracker", "peek", "wheelwright"]
    write("c.yaml", json.dumps({"variants": variants, "bots": bots, "deals": 2}))
    sh(scripts / "arena", "run", "c.yaml", "--seed", 1, "--out", "installed")
    plain = os.environ | {"ARENA_UNCOMPILED": "1"}
    assert command("run", "c.yaml", "--seed", 1, "--out", "plain", env=plain).returncode == 0
    assert lines("installed") == lines("plain") != []


def test_a_missing_extra_is_named(scripts, here):
    write("c.yaml", "variants: smf\nbots: [random, nash]")
    cluster = "run", "c.yaml", "--cluster", "tcp://127.0.0.1:1"
    assert "'cluster' extra" in sh(scripts / "arena", *cluster, code=2)
    assert "personal link" in sh(scripts / "arena", "submit", "c.yaml", "--link", "x", code=2)
    assert "'solver' extra" in sh(scripts / "arena", "solve", "smf-small", code=2)
    script = "import arena.rl; arena.rl.parallel_env('smf')"
    assert "'rl' extra" in sh(scripts / "python", "-c", script, code=1)


def test_a_type_checker_knows_the_views(scripts, here):
    write("mine.py", "import arena\ndef f(view: arena.SmfView) -> str:\n    return view.hnad")
    flags = "--python-executable", scripts / "python"
    said = sh(sys.executable, "-m", "mypy", *flags, "mine.py", code=1)
    assert '"SmfView" has no attribute "hnad"' in said
