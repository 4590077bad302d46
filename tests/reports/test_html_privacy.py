"""Who may see what: a class whose every private word is a marker, and a search of each page."""

import json
import re
import shutil

import pytest
from report_runs import everything_in, play, replays, report_page
from support import ROOT, write_bot
from typer.testing import CliRunner

import arena
from arena.cli import app
from arena.reports.html.page import Report
from arena.results.public_run import PublicRun
from arena.results.run import Run

SEED = "918273645546372819"
LETTERS = "abcdef"
RETIRED, LEFT_OUT = "e", "f"
SMF = {"game": "smf", "rules": {"max_rounds": 8, "at_limit": "most_cards"}}
STARR = {"game": "starr", "rules": {"max_rounds": 8}}
BOT = '''
import arena  # zcomment{0}z
{1}
class Mine(arena.Bot):
    """zdoc{0}z"""

    def choose(self, view):
        print("zprint{0}z")
        luck = self.rng.random() if view.round == 3 else 1
        if luck < 0.3 or {2}:
            raise IndexError("zerror{0}z")  # zline{0}z
        if luck < 0.45:
            return 1 / 0
        if luck < 0.55:
            return "zmove{0}z"
        return self.rng.choice(view.legal)
'''


def name(letter):
    return f"Student Zname{letter}z"


def arena_command(*words):
    return CliRunner().invoke(app, [*map(str, words)])


def written(*words):
    done = arena_command("report", *words, "--decisions", 4, "--budget", 0)
    assert done.exit_code == 0, done.output
    return done.stdout.splitlines()


def markers(page):
    """As (what it marks, whose)."""
    return set(re.findall(r"z(comment|doc|print|error|line|move|path|name|id)(\w)z", page.lower()))


def text_of(path):
    with open(path, "rb") as file:
        return everything_in(file.read())


@pytest.fixture(scope="module")
def handed_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    roster = ["id,name,alias", "9,Student Znamegz,"]
    for number, letter in enumerate(LETTERS):
        own = folder / "entries" / f"{name(letter)}_1{number}_assignsubmission_file_"
        own.mkdir(parents=True)
        top = f"raise ValueError('zerror{letter}z')" * (letter == LEFT_OUT)
        (own / f"zpath{letter}z.py").write_text(BOT.format(letter, top, letter == RETIRED))
        roster.append(f"zid{letter}z,{name(letter)},{'Otter' * (letter == 'a')}")
    (folder / "roster.csv").write_text("\n".join(roster))
    return folder


def contest(handed_in, out, isolation="none", **config):
    config = {
        "seed": SEED,
        "deals": 3,
        "variants": [SMF],
        "bots": [str(handed_in / "entries"), "random"],
        "roster": str(handed_in / "roster.csv"),
    } | config
    with pytest.warns(UserWarning):
        return Run(arena.run(config, out=out, isolation=isolation, workers=1).path)


@pytest.fixture(scope="module")
def week(handed_in):
    return contest(handed_in, handed_in / "week", "process", variants=[SMF, STARR])


def test_the_page_for_everyone_has_names_and_nothing_else_of_anyones(week, handed_in, tmp_path):
    page = text_of(*written(week.path, "--out", tmp_path))
    assert markers(page) == {("name", letter) for letter in LETTERS}
    for secret in SEED, str(handed_in), "IndexError", *(bot.hash[:8] for bot in week.manifest.bots):
        assert secret not in page
    assert "forfeits in round 3 (illegal)." in page and "was retired" in page


def test_an_anonymous_page_has_no_name_and_no_id_made_from_one(week, tmp_path):
    page = text_of(*written(week.path, "--anonymous", "--out", tmp_path))
    assert markers(page) == set()
    assert all(alias in page for alias in ["Otter", "random", *week.manifest.aliases().values()])
    assert not [game.id for game in week.games() if game.id[:10] in page]


@pytest.mark.parametrize("flags", [[], ["--anonymous"]])
def test_each_entrants_page_has_all_of_theirs_and_none_of_anothers(week, tmp_path, flags):
    written(week.path, "--each", tmp_path, *flags)
    files = {letter: f"Student-Zname{letter}z-zid{letter}z.html" for letter in LETTERS}
    assert sorted(path.name for path in tmp_path.iterdir()) == list(files.values())
    for letter, file in files.items():
        page = text_of(tmp_path / file)
        found = markers(page)
        assert {what for what, whose in found if whose != letter} <= (set() if flags else {"name"})
        wanted = {"name", "error", "path"}
        wanted |= set() if letter == LEFT_OUT else {"doc", "print"}
        wanted |= set() if letter in (LEFT_OUT, RETIRED) else {"line", "move"}
        assert wanted <= {what for what, whose in found if whose == letter}
        assert SEED not in page
        alias = week.manifest.aliases()[name(letter)]
        assert (f"you are <b>{alias}</b>" in page) == bool(flags)


@pytest.mark.parametrize(
    "format",
    [
        "swiss",
        {"use": "knockout", "seeding": "random"},
        {"use": "knockout", "seeds": [name("b"), name("a")], "seeding": "random"},
        {"use": "elo", "budget": 20},
        {"use": "gauntlet", "challengers": [name("a")]},
    ],
    ids=["swiss", "knockout", "seeded", "ladder", "gauntlet"],
)
def test_aliases_change_no_figure_and_leave_no_name_in_any_format(handed_in, tmp_path, format):
    run = contest(handed_in, tmp_path / "run", format=format)
    assert markers(everything_in(Report(run, anonymous=True).for_everyone())) == set()
    public = PublicRun(run, run.manifest.aliases())
    real = {public.name(r.bot): (r.place, r.elo, r.wins) for r in run.standings.variants["smf"]}
    assert {r.bot: (r.place, r.elo, r.wins) for r in public.standings.variants["smf"]} == real
    assert public.standings.finished


def test_an_anonymous_duel_keeps_its_verdict(handed_in, tmp_path):
    bots = [str(path) for path in sorted(handed_in.glob("entries/*/*.py"))[:2]]
    run = contest(handed_in, tmp_path / "run", bots=bots, format={"use": "duel", "budget": 10})
    public, verdict = PublicRun(run, run.manifest.aliases()), run.standings.analysis["smf"].verdict
    for bot, alias in public.aliases.items():
        verdict = verdict.replace(bot, alias)
    assert public.standings.analysis["smf"].verdict == verdict and "Entrant" in verdict


def test_a_bracket_that_follows_the_alphabet_is_not_passed_off_as_anonymous(handed_in, tmp_path):
    run = contest(handed_in, tmp_path / "run", format={"use": "knockout", "seeding": "config"})
    done = arena_command("report", run.path, "--anonymous")
    assert done.exit_code == 2 and "seeding: random" in done.stderr
    assert not (run.path / "report.html").exists()
    assert written(run.path)


@pytest.mark.parametrize("isolation", ["process", "none"])
def test_an_entrants_page_names_no_folder_of_the_organisers(tmp_path, isolation):
    slip = "print(__file__); __import__('warnings').warn('hm'); open(__file__ + '.x')"
    (tmp_path / "entries").mkdir()
    write_bot(tmp_path / "entries" / "ann.py", f"if view.round == 3: {slip}")
    (tmp_path / "entries" / "bob.py").write_text("open(__file__ + '.y')")
    config = {"variants": [SMF], "bots": [str(tmp_path / "entries"), "random"], "deals": 1}
    with pytest.warns(UserWarning):
        run = arena.run(config, out=tmp_path / "run", isolation=isolation, workers=1)
    pages = "".join(map(text_of, written(run.path, "--each", tmp_path / "pages")))
    assert "ann.py.x" in pages and "bob.py.y" in pages
    assert not re.findall(r"\S*/(?:ann|bob)\.py", pages) and str(tmp_path) not in pages


def test_the_order_of_the_log_does_not_show_in_the_page(week, tmp_path):
    copy = shutil.copytree(week.path, tmp_path / "copy")
    lines = (copy / "games.jsonl").read_bytes().splitlines(keepends=True)
    (copy / "games.jsonl").write_bytes(b"".join(reversed(lines)))
    first, second = (Report(run, anonymous=True).for_everyone() for run in (week, Run(copy)))
    assert first == second


def test_the_organiser_can_replay_a_game_by_its_id_on_an_anonymous_page(week):
    id, shown = next(iter(replays(Report(week, anonymous=True).for_everyone()).items()))
    game = json.loads(arena_command("replay", week.path, id[:9], "--format", "json").stdout)
    assert [week.manifest.aliases().get(bot, bot) for bot in game["bots"]] == shown["bots"]
    assert list(replays(Report(week, [game["id"]], anonymous=True).for_everyone())) == [id]


def test_each_different_error_is_counted_apart_with_its_line(week):
    bot = name("a")
    page = Report(week, owners=[bot]).for_entrant(bot).decode()
    faults = [f for g in week.games(variant="smf") for f in g.faults if g.bots[f.seat] == bot]
    shown = re.findall(r"<b>(\d+) games?</b>.*>in smf.*\n<pre.*?>(\w+).*\n\n(\S+)", page)
    assert {word: (int(games), where) for games, word, where in shown if word != "played"} == {
        word: (sum(f.message.startswith(word) for f in faults), f"zpathaz.py:{line}")
        for word, line in (("IndexError", 11), ("ZeroDivisionError", 13))
    }


def test_an_own_page_has_its_opponents_its_games_and_its_time(week):
    bot = name("b")
    page = Report(week, owners=[bot]).for_entrant(bot)
    assert all(bot in game["bots"] for game in replays(page).values())
    assert set(re.findall(r'href="#game-(\w+)"', page.decode())) <= set(replays(page))
    listed = re.findall(r'<b class="h\d+">(\d+)%</b><bdi>(.*?)<', page.decode())
    assert sorted(listed) == sorted(
        (f"{meeting.score * 100:.0f}", other)
        for analysis in week.standings.analysis.values()
        for other, meeting in analysis.crosstable[bot].items()
    )
    for timing in week.timings():
        assert timing.bot != bot or f"over {timing.moves:,} moves".encode() in page
    assert b"watch a loss" in page and b"kept no times" not in page


@pytest.mark.parametrize("word", [name("c"), "zidcz", "znamecz, student"])
def test_an_entrant_is_found_by_name_or_id_and_never_replaces_the_shared_page(week, tmp_path, word):
    [path] = written(week.path, "--for", word, "--out", tmp_path)
    assert path == str(tmp_path / "report-Student-Znamecz-zidcz.html")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--for", "9"], "Student Znamegz is on the roster, but has no entry"),
        (["--for", "randum"], "did you mean 'random'?"),
        (["--for", "random", "--each", "pages"], "takes no --for"),
    ],
)
def test_a_page_for_nobody_is_bad_input(week, words, complaint):
    done = arena_command("report", week.path, *words)
    assert done.exit_code == 2 and complaint in done.stderr


def test_names_that_make_the_same_file_name_get_a_page_each(tmp_path):
    run = play(tmp_path, [SMF], [{"use": "random", "name": n} for n in ("a b", "A+B")], deals=1)
    written(run.path, "--each", tmp_path / "pages")
    assert sorted(path.name for path in (tmp_path / "pages").iterdir()) == [
        "A-B-2.html",
        "a-b.html",
    ]


def test_the_log_is_read_no_more_often_for_a_class_than_for_one(week, tmp_path, monkeypatch):
    passes, lines = [], Run.lines
    monkeypatch.setattr(Run, "lines", lambda run, kind: passes.append(kind) or lines(run, kind))
    written(week.path, "--each", tmp_path)
    assert len(passes) == 3  # the standings, the games to show, and those to review


def test_no_link_in_a_run_is_read_or_written_through(week, tmp_path):
    copy, outside = shutil.copytree(week.path, tmp_path / "copy"), tmp_path / "outside"
    shutil.move(copy / "output", outside)
    before = {path: path.read_bytes() for path in outside.iterdir()}
    (copy / "output").symlink_to(outside)
    assert Run(copy).printed(name("a")) == "" != week.printed(name("a"))
    assert arena_command("report", copy, "--each", copy / "output").exit_code == 2
    (copy / "output").unlink()
    (copy / "output").mkdir()
    for path in before:
        (copy / "output" / path.name).symlink_to(path)
    (copy / "report-Student-Znameaz-zidaz.html").symlink_to(next(iter(before)))
    assert "zprintaz" not in text_of(*written(copy, "--for", "zidaz"))
    assert {path: path.read_bytes() for path in outside.iterdir()} == before


def test_a_missing_plugins_path_is_told_to_the_organiser_and_not_in_the_page(tmp_path):
    plugin = shutil.copy(ROOT / "docs/examples/peace.py", tmp_path / "zplugin.py")
    bots = ["random", {"use": "random", "name": "b"}]
    run = play(
        tmp_path, [{"game": "peace", "rules": {"max_rounds": 5}}], bots, plugins=[str(plugin)]
    )
    plugin.unlink()
    said = []
    assert b"zplugin" not in report_page(Run(run.path), warn=said.append) and "zplugin" in said[0]


def test_a_run_of_the_first_release_gives_every_kind_of_page(tmp_path):
    example = ROOT / "results" / "example"
    pages = written(example, "--each", tmp_path)
    assert len(pages) == 3 and all("kept no times" in text_of(page) for page in pages)
    assert (
        "no name is hidden"
        in arena_command("report", example, "--anonymous", "--out", tmp_path).stderr
    )


def test_one_seats_view_refuses_to_rerun_the_other_seat(week):
    game = next(g for g in week.games(bot=name("a"), opponent=name("b"), variant="smf"))
    words = "replay", week.path, game.id, "--isolation", "process", "--seat", 0, "--rerun"
    refused, shown = (arena_command(*words, bot) for bot in reversed(game.bots))
    assert refused.exit_code == 2 and "use --seat 1" in refused.stderr
    assert "zprint" not in refused.output and "zprint" in shown.stdout
