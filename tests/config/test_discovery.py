import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, command, games, invoke, play, read_json, write, write_bot

import arena
from arena.config import plugins
from arena.config.catalog import Catalog
from arena.config.shipped import BOTS_FOLDER

BOT = """
import arena

class LastResortAI(arena.Bot):
    '''Always the last legal move.'''
    def choose(self, view):
        return view.legal[-1]

@arena.hookimpl
def arena_bots():
    return [LastResortAI]
"""


def listed(result):
    return {bot["name"]: bot for bot in json.loads(result.stdout)}


@pytest.mark.slow
def test_an_installed_package_adds_a_bot_and_a_game(here):
    write(
        "pack/pyproject.toml",
        """
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [project]
        name = "club-pack"
        version = "1.2"
        [project.entry-points.arena]
        bot = "club_pack.bot"
        game = "club_pack.peace"
        broken = "club_pack.broken"
        """,
    )
    write("pack/club_pack/__init__.py", "")
    write("pack/club_pack/bot.py", BOT)
    write("pack/club_pack/broken.py", "\n1 / 0")
    shutil.copy(ROOT / "docs/examples/peace.py", "pack/club_pack")
    flags = "--quiet", "--no-index", "--no-build-isolation", "--target", "site"
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, "./pack"], check=True)
    shutil.rmtree("pack")
    installed = {"env": os.environ | {"PYTHONPATH": str(here / "site")}}

    write("c.yaml", "variants: [peace, smf]\nbots: [random, last-resort-ai]\ndeals: 2")
    result = command("run", "c.yaml", "--out", "run", **installed)

    assert result.returncode == 0
    assert "ZeroDivisionError" in result.stderr and "broken.py:1" in result.stderr
    assert len(games("run")) == 8 and not any(game["faults"] for game in games("run"))
    assert read_json("run", "run.json")["bots"][1]["source"] == "club-pack 1.2"
    assert command("verify", "run", **installed).returncode == 0
    assert invoke("standings", "run").exit_code == 0
    assert "came from a plugin that is not loaded" in invoke("verify", "run").stderr

    write("c.yaml", "variants: smf\nbots: [random, its-bot]")
    result = command("run", "c.yaml", **installed)
    assert result.returncode == 2 and "club_pack.broken" in result.stderr.splitlines()[-1]


def test_a_plugin_file_adds_a_bot_a_game_and_a_format(here):
    write("bot.py", BOT)
    write(
        "first.py",
        """
        import arena

        class FirstAgainstAll(arena.Format):
            name = "first-against-all"
            deals_each: int = 1

            def schedule(self, field):
                yield [field.pair([field.bots[0], bot], self.deals_each) for bot in field.bots[1:]]

        @arena.hookimpl
        def arena_formats():
            return [FirstAgainstAll]
        """,
    )
    run = play(
        "run",
        ["last-resort-ai", "random", {"use": "random", "name": "twin"}],
        variants=["peace"],
        plugins=["bot.py", "first.py", ROOT / "docs/examples/peace.py"],
        format={"use": "first-against-all", "deals_each": 2},
        workers=2,
    )
    rows = {row.bot: (row.games, row.faults) for row in run.standings.overall}
    assert rows == {"last-resort-ai": (8, 0), "random": (4, 0), "twin": (4, 0)}
    assert invoke("verify", "run").exit_code == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("import arena\nraise SystemExit(4)", r"SystemExit: 4 \(.*p.py:2\)"),
        ("import arena\n@arena.hookimpl\ndef arena_bots(): return [3]", "subclasses of arena.Bot"),
        ("import arena\n@arena.hookimpl\ndef arena_bot(): return []", "unknown hook 'arena_bot'"),
        (BOT.replace("LastResortAI", "Random"), "'random' is taken"),
    ],
)
def test_a_named_plugin_that_fails_is_an_error_with_its_cause(here, text, words):
    with pytest.raises(arena.InputError, match=words):
        Catalog([write("p.py", text)])


def test_drop_ins_are_listed_without_being_imported_here(here):
    write_bot("bots/my_bot.py", top=f"assert os.getpid() != {os.getpid()}")
    write_bot("bots/sniper.py")
    write_bot("bots/_draft.py")
    write("bots/two.py", BOT + "class Other(arena.Bot): choose = LastResortAI.choose")
    write("bots/lazy.py", "import arena\nclass Lazy(arena.Bot): ...")
    bots = listed(invoke("bots", "--format", "json"))
    dropped = {name: bot["error"] for name, bot in bots.items() if bot["source"] != "shipped"}
    assert dropped.keys() == {"my_bot", "bots/sniper", "two", "lazy"}
    assert dropped["my_bot"] is None and bots["my_bot"]["source"] == "bots/my_bot.py"
    assert "several bots" in dropped["two"] and "no choose" in dropped["lazy"]
    assert len(games(play("run", ["my_bot", "bots/sniper", "sniper"], deals=1))) == 6


def test_every_shipped_bot_loads_and_a_checkout_lists_it_once(monkeypatch):
    monkeypatch.chdir(BOTS_FOLDER.parent)
    bots = listed(invoke("bots", "--format", "json"))
    shipped = {name: bot for name, bot in bots.items() if bot["source"] == "shipped"}
    assert len(shipped) == 16 and not any(f"bots/{name}" in bots for name in shipped)
    assert all(bot["about"] and not bot["error"] for bot in shipped.values())


def test_a_run_plays_the_snapshot_and_not_later_edits(here):
    bot = write_bot("a.py")
    entered = Catalog().drop_ins.at(bot, here).enter()
    write_bot(bot, "1 / 0")
    assert b"1 / 0" not in entered.code.files["a.py"]
    changed = Catalog().drop_ins.at(bot, here)
    assert len({entered.hash, changed.enter().hash, changed.enter(params={"x": 1}).hash}) == 3


def test_every_hook_is_documented():
    page = (ROOT / "docs/how-to/plugins.md").read_text()
    names = [name for name in vars(plugins) if name.startswith("arena_")]
    assert len(names) == 3 and all(f"`{name}`" in page for name in names)


def test_a_resume_under_edited_plugin_rules_is_refused(here):
    text = (ROOT / "docs/examples/peace.py").read_text()
    bots = ["random", {"use": "random", "name": "twin"}]
    options = {"variants": ["peace"], "plugins": [write("peace.py", text)], "isolation": "none"}
    play("run", bots, **options)
    write("peace.py", text + "# a remark")
    assert len(games(play("run", bots, deals=4, resume=True, **options))) == 8
    write("peace.py", text.replace("self.stake(self.rules.stakes)", "self.stake(1)"))
    with pytest.raises(arena.InputError, match="the rules of peace have changed"):
        play("run", bots, deals=5, resume=True, **options)


def test_a_gauntlet_may_name_a_bot_that_sits_a_variant_out(here):
    gauntlet = {"use": "gauntlet", "challengers": ["top", "highest"]}
    run = play("run", ["top", "highest", "random"], variants=["smf", "starr"], format=gauntlet)
    assert len(games(run)) == 12


def test_a_game_that_extends_a_shipped_one_leaves_it_its_named_variants(here):
    text = "import arena\nclass Mine(arena.SmfRules, frozen=True): game = 'mine'\n"
    catalog = Catalog([write("p.py", text + "@arena.hookimpl\ndef arena_games(): return [Mine]")])
    assert [catalog.variants[name].game.game for name in ("mine", "smf-small")] == ["mine", "smf"]
