import csv
import json
import re
import sys
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace
from rich.cells import cell_len
from typer.testing import CliRunner

import arena
from arena.cli import app
from arena.reports.movement import movement
from arena.reports.standings import render_standings
from arena.reports.tables import Style
from arena.results.log import Fault
from arena.results.manifest import Finding
from arena.results.standings import Standings
from arena.submissions.files import LeftOut

sys.path.insert(0, str(Path(__file__).parents[1] / "engine"))

from made_up_runs import game, round_robin, standings_of, write_run

THREE = {"ace": 200, "king": 0, "queen": -200}


def widest(text):
    return max(map(cell_len, text.splitlines()))


@pytest.mark.parametrize("style", Style)
@pytest.mark.parametrize(
    "games",
    [
        [],
        [game(("ace", "king"), (1, 2))],
        round_robin(THREE, 1),
        round_robin({"ace": 1e5, "king": 0, "queen": -1e5}, 30),
        [replace(g, places=(1, 1)) for g in round_robin(THREE, 30)],
    ],
    ids=["no games", "one game", "one deal", "perfect scores", "all draws"],
)
def test_no_table_shows_nan_or_infinity(tmp_path, games, style):
    standings = standings_of(tmp_path, games, variants={"smf": list(THREE), "war": list(THREE)[:2]})
    text = render_standings(standings, style, standings)
    assert "queen" in text
    assert not re.search(r"\b(nan|inf|infinity)\b", text, re.I)
    # JSON would turn such a number into null, which no float field takes back.
    assert msgspec.json.decode(msgspec.json.encode(standings), type=Standings) == standings


@pytest.mark.parametrize("stem", ["b", "a-long-name-" * 8, "戦" * 40])
def test_forty_bots_fit_100_columns_with_the_whole_crosstable(tmp_path, stem):
    bots = {f"{stem}{n}": 20 * n for n in range(40)}
    standings = standings_of(tmp_path, round_robin(bots, 1))
    text = render_standings(standings, Style.TABLE, standings)
    assert widest(text) <= 100
    assert text.count("·") == 40


CLASS = [f"Introduction to AI Student {number:02} final bot" for number in range(40)]


def test_a_class_has_a_crosstable_of_two_panels_with_a_line_for_each_bot(tmp_path):
    text = render_standings(
        standings_of(tmp_path, round_robin(dict.fromkeys(CLASS, 0), 1)), Style.TABLE
    )
    panels = text.partition("in %\n")[2].split("\n\n")
    assert [len(panel.splitlines()) for panel in panels] == [41, 41]
    assert len(set(re.findall(r"Intro\w*…(\d\d)", panels[1]))) == 40


def test_a_class_full_of_faults_takes_a_few_lines(tmp_path):
    games = round_robin(dict.fromkeys(CLASS, 0), 1)
    for played in games:
        played.faults = (Fault(0, ("error", "timeout")[played.rotation], "", 1),)
    probe = dict.fromkeys(CLASS[:20], Finding("it raised", "it has globals"))
    text = render_standings(standings_of(tmp_path, games, probe=probe), Style.TABLE)
    notes = text[text.index("Faults of") :].partition("\n\n")[0]
    assert notes.startswith("Faults of 40 bots: 780 error, 780 timeout.")
    assert len(notes.splitlines()) < 10


def test_a_swiss_shows_whom_each_bot_met_in_each_round(tmp_path):
    config = {"format": "swiss", "variants": ["war"], "deals": 1, "seed": 1}
    bots = [{"use": "random", "name": name} for name in "abc"]
    run = arena.run(config | {"bots": bots}, out=tmp_path / "run", workers=1, isolation="none")
    text = render_standings(run.standings, Style.TABLE).partition("round by round")[2]
    results = [sorted(line.split()[2:]) for line in text.splitlines()[3:6]]
    assert results == [["D2", "D3", "bye"], ["D1", "D3", "bye"], ["D1", "D2", "bye"]]


def test_a_bracket_keeps_long_names_apart(tmp_path):
    bots = [f"The second week of the spring term of {name}" for name in CLASS]
    standings = standings_of(tmp_path, [], variants={"smf": bots}, format={"use": "knockout"})
    bracket = render_standings(standings, Style.TABLE).partition("bracket")[2]
    assert len(set(re.findall(r"(\d\d) final", bracket))) == 40


def test_huge_counts_and_a_formats_own_columns_fit_too(tmp_path):
    standings = standings_of(tmp_path, round_robin({"x" * 60: 0, "y": 0}, 2))
    for row in standings.variants["smf"]:
        row.games = row.wins = row.draws = row.losses = row.faults = 123_456_789
    standings.analysis["smf"].outcome.columns = {f"Figure {n}": {"y": 1234.25} for n in range(6)}
    text = render_standings(standings, Style.TABLE)
    assert widest(text) <= 100
    assert text.count("1,234.25") == 6


def test_a_perfect_score_is_shown_as_a_bound(tmp_path):
    standings = standings_of(tmp_path, round_robin({"ace": 1e5, "ten": 0}, 20))
    lines = render_standings(standings, Style.TABLE).splitlines()
    assert re.match(r" +1 +ace +1 +≥\d+ +≥\d+ +100.0% +40 +40-0-0$", lines[3])
    assert re.match(r" +2 +ten +2 +≤\d+ +≤\d+ +0.0% +40 +0-0-40$", lines[4])


def test_groups_that_never_met_get_a_table_each(tmp_path):
    games = round_robin(THREE, 9) + round_robin({"x": 0, "y": 0}, 9)
    standings = standings_of(tmp_path, games, left_out=[LeftOut("bad", "bad.py", "SyntaxError")])
    text = render_standings(standings, Style.TABLE)
    assert re.findall(r"^smf.*\(group (\d)\)", text, re.M) == ["1", "2"]
    assert re.search(r"did not load\n.*\n.*\nbad +bad.py +SyntaxError", text)


@pytest.mark.parametrize(("other", "who"), [("x", "no bot"), ("king", "only king")])
def test_bots_that_never_played_the_same_game_get_no_overall_ranking(tmp_path, other, who):
    games = round_robin(THREE, 9) + round_robin({other: 0, "y": 0}, 9, variant="starr")
    standings = standings_of(tmp_path, games)
    text = render_standings(standings, Style.TABLE, standings)
    assert "Overall" not in text
    assert text.endswith(f"There is no overall ranking, because {who} has played every variant.")
    assert "overall,y," in render_standings(standings, Style.CSV)
    assert "y" in [
        row["bot"] for row in json.loads(render_standings(standings, Style.JSON))["overall"]
    ]


def test_the_overall_table_has_only_the_bots_that_played_every_variant(tmp_path):
    games = round_robin(THREE | {"x": 900}, 9) + round_robin(THREE, 9, variant="starr")
    standings = standings_of(tmp_path, games)
    overall = render_standings(standings, Style.TABLE, standings).partition("Overall: ")[2]
    assert overall.startswith("108 games")
    assert re.findall(r"\bx\b", overall) == ["x"]
    assert "leaves out x." in " ".join(overall.split())


def test_csv_is_one_table_and_names_stay_text(tmp_path):
    bots = {"=1+1": 0, "a,\x1b[31mb": 0}
    standings = standings_of(tmp_path, round_robin(bots, 3) + round_robin(bots, 3, variant="war"))
    rows = list(csv.DictReader(render_standings(standings, Style.CSV).splitlines()))
    assert [row["variant"] for row in rows] == ["smf"] * 2 + ["war"] * 2 + ["overall"] * 2
    assert {row["bot"] for row in rows} == {"'=1+1", "a,\\x1b[31mb"}
    assert [float(row["elo"]) for row in rows[4:]] == [row.elo for row in standings.overall]
    assert not any("\x1b" in render_standings(standings, style) for style in Style)


def test_a_newcomer_moves_nobody_and_a_better_bot_moves_up(tmp_path):
    before = standings_of(tmp_path, round_robin(THREE | {"old": 0}, 300))
    same = standings_of(tmp_path, round_robin(THREE | {"new": 400}, 300, seed=2))
    moves = {move.bot: move for move in movement(same, before).overall}
    assert moves["ace"].elo < moves["ace"].earlier_elo - 70
    assert not any(move.clear_change for move in moves.values())
    assert (moves["new"].earlier_place, moves["old"].place) == (None, None)

    better = standings_of(tmp_path, round_robin(THREE | {"old": 300}, 300, seed=2))
    text = render_standings(better, Style.TABLE, before)
    change = re.search(r"^old +1 +[23] +up [12] +\d+ +\d+ +\+(\d+) +yes$", text, re.M)
    assert int(change[1]) == pytest.approx(300, abs=30)
    assert text.count(" yes") == 1


def test_a_newcomer_that_beats_only_one_bot_moves_nobody(tmp_path):
    def chance(a, b):
        return {("new", "ace"): 1, ("ace", "new"): 0}.get((a, b), 0.5)

    before = standings_of(tmp_path, round_robin(THREE, 300, chance))
    after = standings_of(tmp_path, round_robin([*THREE, "new"], 300, chance, seed=2))
    assert not any(move.clear_change for move in movement(after, before).overall)


def test_a_formats_own_places_make_one_table_whoever_has_met(tmp_path):
    standings = standings_of(tmp_path, round_robin(THREE, 9) + round_robin({"x": 0, "y": 0}, 9))
    standings.analysis["smf"].outcome.places.update(x=1, ace=2, y=3, king=4, queen=5)
    lines = render_standings(standings, Style.TABLE).partition("smf:")[2].splitlines()
    assert lines[1].split()[:3] == ["Place", "Bot", "Group"]
    assert sorted(line.split()[2] for line in lines[3:8]) == list("11122")


def test_a_bot_that_breaks_moves_nobody_else(tmp_path):
    before = standings_of(tmp_path, round_robin(THREE | {"frail": 0}, 300))
    after = standings_of(tmp_path, round_robin(THREE | {"frail": -1e5}, 300, seed=2))
    assert [move.bot for move in movement(after, before).overall if move.clear_change] == ["frail"]


def test_the_command_reads_a_run_that_is_still_being_written(tmp_path):
    earlier = write_run(tmp_path / "earlier", round_robin(THREE, 5))
    run = write_run(tmp_path / "run", round_robin(THREE, 5))
    log = run / "games.jsonl"
    log.write_bytes(log.read_bytes()[:-20])
    assert (
        "not finished: it has 29 games" in CliRunner().invoke(app, ["standings", str(run)]).stdout
    )
    flags = ["--since", str(earlier), "--format", "json"]
    data = json.loads(CliRunner().invoke(app, ["standings", str(run), *flags]).stdout)
    assert (data["games"], len(data["since"]["variants"]["smf"])) == (29, 3)
    assert CliRunner().invoke(app, ["standings", str(run), "--since", "nowhere"]).exit_code == 2


def test_the_overall_table_has_moves_when_a_bot_sat_a_variant_out(tmp_path):
    games = round_robin(THREE | {"picky": 0}, 20) + round_robin(THREE, 20, variant="war")
    run = str(write_run(tmp_path / "run", games))
    text = CliRunner().invoke(app, ["standings", run, "--since", run]).stdout
    _, _, *rows, _ = text.partition("Overall: since the earlier run\n")[2].splitlines()
    assert [row.split()[:4] for row in rows] == [
        [bot, str(place), str(place), "same"] for place, bot in enumerate(THREE, 1)
    ]


def test_points_are_compared_with_a_run_that_has_no_overall_ranking(tmp_path):
    games = round_robin(THREE, 5)
    now = standings_of(tmp_path, games + round_robin(THREE, 5, variant="war"))
    earlier = standings_of(tmp_path, games + round_robin({"x": 0, "y": 0}, 5, variant="war"))
    for standings in now, earlier:
        standings.overall_analysis.points_against = {
            bot: {other: 1.0 for other in THREE if other != bot} for bot in THREE
        }
    text = render_standings(now, Style.TABLE, earlier)
    assert text.partition("Overall: since the earlier run")[2].count(" new ") == 3


def test_a_bracket_is_drawn_as_far_as_the_games_go(tmp_path):
    games = [game("bc", (2, 1)), game("cb", (1, 2), rotation=1)]
    standings = standings_of(
        tmp_path, games, variants={"smf": list("abc")}, format={"use": "knockout"}
    )
    assert (
        "smf: bracket\n"
        "Semi-finals    Final    Winner\n"
        "(1) a       ┐\n"
        "            ├─ (1) a ┐\n"
        "bye         ┘        │\n"
        "                     ├─ ?\n"
        "(2) b     0 ┐        │\n"
        "            ├─ (3) c ┘\n"
        "(3) c     2 ┘\n"
    ) in render_standings(standings, Style.TABLE) + "\n"
    assert "(2) b v (3) c" in render_standings(standings, Style.MARKDOWN)


def test_a_bracket_of_forty_long_names_fits_100_columns(tmp_path):
    bots = [f"{'戦' * 30}{n}" for n in range(40)]
    standings = standings_of(tmp_path, [], variants={"smf": bots}, format={"use": "knockout"})
    text = render_standings(standings, Style.TABLE)
    assert "Round of 64" in text
    assert widest(text) <= 100


@pytest.mark.parametrize(
    ("bots", "opening"),
    [({"Ace": 0, "king": 0}, "no bot can be"), ({"Ace": 900, "king": 0}, "Ace is clearly first")],
)
def test_a_verdict_beside_a_formats_own_places_is_one_sentence(tmp_path, bots, opening):
    standings = standings_of(tmp_path, round_robin(bots, 20))
    standings.analysis["smf"].outcome.places.update(Ace=1, king=2)
    assert f"By rating alone, {opening}" in render_standings(standings, Style.TABLE)


def test_a_running_rating_is_written_like_the_elo_beside_it(tmp_path):
    standings = standings_of(tmp_path, round_robin(THREE, 5))
    standings.analysis["smf"].outcome.columns["Running"] = dict.fromkeys(THREE, 1544.0)
    assert re.search(r"ace +1544 ", render_standings(standings, Style.TABLE))


@pytest.mark.parametrize("named", ["field", "challengers"])
def test_a_gauntlet_of_60_against_3_has_a_60_by_3_table(tmp_path, named):
    three = {"ref-a": 300, "ref-b": 0, "ref-c": -300}
    games = [
        played
        for number in range(60)
        for bot, elo in three.items()
        for played in round_robin({f"student-{number}": number, bot: elo}, 2, seed=number)
    ]
    standings = standings_of(tmp_path, games, format={"use": "gauntlet", named: list(three)})
    text = render_standings(standings, Style.TABLE)
    _, headings, _, *rows, key = text.rpartition("\n\n")[2].splitlines()
    numbers = {row.bot: str(number) for number, row in enumerate(standings.overall, 1)}
    assert sorted(headings.split()[2:]) == sorted(numbers[bot] for bot in three)
    assert [len(row.split()) for row in rows] == [5] * 60
    assert all(f"{numbers[bot]} is {bot}" in key for bot in three)


def test_a_crosstable_too_wide_for_a_terminal_is_left_to_other_formats(tmp_path):
    standings = standings_of(tmp_path, round_robin({f"b{n}": n for n in range(60)}, 1))
    text = render_standings(standings, Style.TABLE)
    assert len(text.splitlines()) < 75 and "`arena report` shows it" in text
    assert "each row's score" in render_standings(standings, Style.MARKDOWN)
