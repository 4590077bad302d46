"""What a program that follows the docs may rely on."""

import inspect
import os
import subprocess
import sys

import pytest
import typer
from flask import Flask
from support import command, games, invoke, play, read_json

import arena
from arena.cli import app
from arena.config.catalog import Catalog
from arena.config.keys import BotSpec, Config, ContestSpec, LeagueSpec, MilestoneSpec, VariantSpec
from arena.league.site import access, api, member, organiser, public, replays

NAMES = """
    ArenaError Bot Chance Event Field Format InputError Limits MoreWarRules MoreWarView Pairing
    PileRules PileState PileView Rules SmfRules SmfView StarrRules StarrView State View WarRules
    check_bot check_game hookimpl run
    Run ask open_run play Grid Group Presentation GameRules GameState
    OpenSpielRules OpenSpielView
"""
FIELDS = {
    Config: "variants bots name format seed deals plugins limits isolation log roster league "
    "milestones",
    LeagueSpec: "title deadline spectators aliases uploads_per_day upload_mb url old_games_mb "
    "teams auto_final contests",
    ContestSpec: "name was opens deadline teams variants bots deals limits milestones",
    MilestoneSpec: "beat score points variant name deals",
    VariantSpec: "game name rules match",
    BotSpec: "use name params",
    arena.Limits: "move_seconds game_seconds startup_seconds memory_mb",
    arena.Event: "kind round seat cards moves note",
    arena.View: "seat decision legal round events",
    arena.SmfView: "hand reserve opponent_may_hold opponent_cards opponent_hand_size "
    "opponent_reserve_size table opponent_table",
    arena.StarrView: "pile opponent_pile table opponent_table may_draw_bottom "
    "opponent_may_draw_bottom",
    arena.MoreWarView: "flipped held tables",
    arena.Rules: "max_rounds at_limit",
    arena.WarRules: "face_down pickup short_war start",
    arena.SmfRules: "upsets stakes copies open_wars",
    arena.StarrRules: "open_wars free_draw start",
    arena.MoreWarRules: "players deck extras travelers omnihedron_wins_on",
}
METHODS = {
    arena.Bot: "games name plays choose move_seconds_left game_seconds_left match_memory "
    "on_game_end",
    arena.Rules: "seats beats sample deal lay_out begin new_game public has_choices",
    arena.State: "legal view step copy tell end_round knock_out finish",
    arena.PileState: "flip stake take can_lay restore view_fields",
    arena.Format: "adaptive check schedule most_deals",
    arena.Run: "standings games game rules",
    arena.Field: "pair games points",
}
ARGUMENTS = {
    "run": "config out seed workers isolation resume cluster",
    "check_bot": "bot variants deals limits isolation plugins",
    "play": "variant bots seed deal limits isolation plugins",
    "ask": "bot state seat seed isolation plugins",
    "open_run": "path plugins",
    "check_game": "rules games seed",
}
FLAGS = {
    "demo": "",
    "init": "",
    "run": "--out --seed --workers --isolation --resume --dry-run --cluster --format",
    "standings": "--since --time --contest --plugin --format",
    "log": "--bot --opponent --variant --outcome --fault --fault-kind --limit --plugin --format",
    "replay": "--seat --round --rerun --isolation --plugin --format",
    "verify": "--plugin --format",
    "report": "--for --each --anonymous --decisions --budget --game --out --plugin",
    "grades": "--roster --points --item --contest --plugin --format --out",
    "schema": "--plugin",
    "new": "--game --package --rule --plugin",
    "check": "--variant --rule --plugin --param --limit --deals --config --isolation --format "
    "--milestones --match",
    "duel": "--variant --rule --plugin --margin --budget --seed --out --workers --isolation "
    "--format --param --rival-param --limit --match",
    "review": "--bot --variant --decisions --budget --plugin --format",
    "tune": "--param --against --variant --budget --rule --plugin --limit --plot --seed --out "
    "--match --resume --workers --cluster --isolation --format",
    "exploit": "--variant --games --steps --test-games --rule --plugin --seed --isolation --format",
    "bots": "--plugin --format",
    "variants": "--plugin --format",
    "evolve": "--variant --generations --population --invader --plot --format",
    "study": "--sweep --bots --best --simple --deals --skill-deals --rungs --plot --rule --plugin "
    "--seed --workers --isolation --format --match",
    "play": "--against --seat --rule --plugin --seed --isolation --out",
    "solve": "--position --check --rule --plugin --format",
    "submit": "--link --contest --format",
    "league serve": "--data --host --port --proxy --workers --cluster",
    "league invite": "--data --organiser --assistant --renew",
    "league final": "--data --contest --workers --cluster --format",
    "league backup": "--data",
}
# Members keep their links, and an earlier release's `arena submit` uses the API.
ROUTES = "/ /crosstable /final /matches /matches/1 /me /organiser /join/x /api/me /api/versions/1"
FORMATS = {
    "round-robin": "max_tables",
    "elo": "budget k_factor",
    "gauntlet": "challengers field max_tables",
    "swiss": "rounds",
    "knockout": "seeding tiebreaks",
    "duel": "budget margin",
}


def test_the_public_names():
    assert set(NAMES.split()) <= set(arena.__all__)
    assert arena.__version__ and "__version__" not in arena.__all__
    assert all(getattr(arena, name) for name in arena.__all__)


def test_the_fields_methods_and_arguments():
    for kind, fields in FIELDS.items():
        assert set(fields.split()) <= set(kind.__struct_fields__), kind
    for kind, methods in METHODS.items():
        assert set(methods.split()) <= set(dir(kind)), kind
    for name, arguments in ARGUMENTS.items():
        assert set(arguments.split()) <= set(inspect.signature(getattr(arena, name)).parameters)


def test_the_commands_and_their_flags():
    commands = typer.main.get_command(app).commands
    commands |= {f"league {name}": c for name, c in commands.pop("league").commands.items()}
    assert commands.keys() == FLAGS.keys()
    for name, flags in FLAGS.items():
        assert set(flags.split()) <= {flag for p in commands[name].params for flag in p.opts}, name
        assert invoke(*name.split(), "--help").exit_code == 0


def test_the_leagues_routes():
    site = Flask(__name__)
    for module in access, api, member, organiser, public, replays:
        site.register_blueprint(module.routes)
    routes = site.url_map.bind("")
    assert [path for path in ROUTES.split() if not routes.test(path)] == []
    assert routes.test("/api/versions", "POST")


def test_the_formats_and_their_options():
    formats = Catalog().formats
    assert formats.keys() == FORMATS.keys()
    for name, options in FORMATS.items():
        assert set(options.split()) <= set(formats[name].__struct_fields__), name


def test_the_keys_of_a_run_folder(tmp_path):
    run = play(tmp_path / "run", ["random", "sniper"], deals=1, isolation="none")
    line = "id variant deal rotation bots hashes places winner rounds end faults start moves check"
    line += " points"
    row = (
        "bot source games wins draws losses faults score elo elo_low elo_high rank_best rank_worst"
    )
    row += " points points_low points_high rank_by"
    manifest = "format_version arena_version config seed isolation variants bots left_out"
    standings = read_json(run, "standings.json")
    assert set(line.split()) <= games(run)[0].keys()
    assert set(manifest.split()) <= read_json(run, "run.json").keys()
    assert (
        set(row.split()) <= standings["overall"][0].keys() & standings["variants"]["smf"][0].keys()
    )


def modules_after(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stderr.split())


def test_help_imports_nothing_heavy_and_no_bot():
    loaded = modules_after("import arena.cli; sys.argv = ['arena', '--help']; arena.cli.main()")
    assert "arena.cli.contest_commands" in loaded
    assert not loaded & {"numpy", "matplotlib", "numba", "jinja2", "yaml", "pluggy"}
    assert not loaded & {f"arena.{name}" for name in ("config", "engine", "games", "sandbox")}
    assert not any(name.startswith("_arena_bot") for name in loaded)


def test_what_only_linux_has_is_imported_only_when_a_host_is_started():
    loaded = modules_after("import arena.cli, arena.sandbox.spawned; arena.run, arena.check_bot")
    only_linux = {f"arena.sandbox.{name}" for name in ("linux", "fork_server", "forked")}
    assert "arena.engine.referee" in loaded
    assert not loaded & {*only_linux, "py_landlock", "seccompy"}


@pytest.mark.parametrize(
    ("words", "offered"), [("arena st", "standings"), ("arena run --dr", "--dry-run")]
)
def test_the_shell_completes(words, offered):
    position = str(len(words.split()) - 1)
    asking = {"_ARENA_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": position}
    assert offered in command(env=os.environ | asking).stdout.split()
