"""Ranking by points, and self-play."""

import csv
import re
from collections import defaultdict
from statistics import fmean

import pytest
import yaml
from support import ROOT, games, invoke, read_json, write_bot

import arena
from arena.reports.html.page import Report
from arena.results.grades import marks_of
from arena.results.public_run import PublicRun
from arena.results.run import Run

EXAMPLES = ROOT / "docs" / "examples"
BOTS = ["cooperator", "defector", "grudger", "tit-for-tat"]
DILEMMA = {"game": "dilemma", "rules": {"max_rounds": 20}}
SELF_PLAY = {"use": "round-robin", "self_play": True}


def config(bots=BOTS, **keys):
    return {
        "plugins": [str(EXAMPLES / "dilemma.py")],
        "variants": [DILEMMA],
        "bots": [str(EXAMPLES / "dilemma-bots" / f"{bot}.py") for bot in bots],
        "deals": 4,
        "seed": "a seed that is long enough",
        "isolation": "none",
        **keys,
    }


def play(folder, resume=False, **keys):
    return arena.run(config(**keys), out=folder, workers=1, resume=resume)


def by_bot(run, variant="dilemma"):
    return {row.bot: row for row in run.standings.variants[variant]}


def mean_points(run):
    points = defaultdict(list)
    for game in games(run.path):
        for bot, own in zip(game["bots"], game["points"]):
            points[bot].append(own)
    return {bot: fmean(own) for bot, own in points.items()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return play(tmp_path_factory.mktemp("points") / "run", format=SELF_PLAY)


def test_the_defector_wins_every_game_and_is_ranked_last(run):
    rows = read_json(run.path, "standings.json")["variants"]["dilemma"]
    assert [(row["bot"], row["place"], row["points"]) for row in rows] == [
        ("grudger", 1, (3 * 60 + 19) / 4),
        ("tit-for-tat", 1, (3 * 60 + 19) / 4),
        ("cooperator", 3, 3 * 60 / 4),
        ("defector", 4, (100 + 2 * 24 + 20) / 4),
    ]
    assert rows[-1]["losses"] == 0
    assert rows[-1]["elo"] == max(row["elo"] for row in rows)
    assert all(row["points_low"] < row["points"] < row["points_high"] for row in rows)


def test_a_config_can_rank_by_wins_and_the_rows_still_have_points(tmp_path):
    run = play(tmp_path / "run", variants=[DILEMMA | {"rank_by": "wins"}])
    first = run.standings.overall[0]
    assert (first.bot, first.rank_by, first.points) == ("defector", "wins", pytest.approx(148 / 3))


def test_a_game_without_points_of_its_own_is_ranked_by_shares_of_a_win(tmp_path):
    smf = {"game": "smf", "rank_by": "points"}
    run = arena.run(
        config() | {"variants": [smf], "bots": ["random", "sniper"]}, out=tmp_path / "r"
    )
    assert all(row.points == row.score for row in by_bot(run, "smf").values())


def test_a_bot_plays_itself_once_a_deal_and_the_run_verifies(run):
    own = [game for game in games(run.path) if game["bots"] == ["defector"] * 2]
    assert sorted(game["deal"] for game in own) == [0, 1, 2, 3]
    assert {bot: row.points for bot, row in by_bot(run).items()} == mean_points(run)
    assert {row.games for row in by_bot(run).values()} == {4 * 2 * 4}
    assert invoke("verify", run.path).exit_code == 0


def test_self_play_can_be_added_by_a_resume_and_moves_no_rating(run, tmp_path):
    before = by_bot(play(tmp_path / "run"))
    after = by_bot(play(tmp_path / "run", resume=True, format=SELF_PLAY))
    assert after == by_bot(run)
    assert all(row.elo == before[bot].elo for bot, row in after.items())


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["starr", {"game": "more-war-chaos", "rules": {"players": 3}}])
def test_self_play_gives_the_same_games_in_and_out_of_a_host(tmp_path, variant):
    bots = [{"use": "random", "name": name} for name in "abc"]
    keys = {"variants": [variant], "bots": bots, "deals": 2, "seed": 1, "format": SELF_PLAY}
    runs = [arena.run(keys, out=tmp_path / way, isolation=way) for way in ("none", "process")]
    here, hosted = (sorted(games(run.path), key=lambda game: game["id"]) for run in runs)
    assert here == hosted
    assert sum(len(set(game["bots"])) == 1 for game in here) == 3 * 2
    assert invoke("verify", runs[1].path).exit_code == 0


def test_games_with_the_same_moves_and_other_points_are_no_repeats(tmp_path):
    noisy = {"game": "dilemma", "rules": {"max_rounds": 20, "noise": 0.05}}
    run = play(tmp_path / "run", bots=BOTS[:2], variants=[noisy])
    assert run.standings.analysis["dilemma"].repeats == []


def test_the_log_finds_games_of_a_bot_against_itself(run):
    found = invoke("log", run.path, "--bot", "grudger", "--opponent", "grudger", "--format", "csv")
    rows = list(csv.DictReader(found.stdout.splitlines()))
    assert [(row["bot_1"], row["points_1"]) for row in rows] == [("grudger", "60")] * 4
    assert "0 v 100" in invoke("log", run.path, "--bot", "cooperator").stdout


def test_a_report_has_the_same_ranges_as_the_standings(tmp_path):
    keys = {"variants": ["starr"], "bots": ["random", "top", "peek"]}
    run = arena.run(config() | keys, out=tmp_path / "run")
    assert PublicRun(run).standings.overall == run.standings.overall


def test_the_table_the_crosstable_and_the_report_show_points(run, tmp_path):
    lines = [line.split() for line in invoke("standings", run.path).stdout.splitlines()]
    assert lines[1][:4] == ["#", "Bot", "Rank", "Points"]
    assert ["4", "defector", "24", "24", "100", "20"] in lines
    invoke("report", run.path, "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert '<th class="elo">Points' in page
    assert "<b>49.75</b>" in page


def test_a_grade_is_a_share_of_the_best_bots_points(run):
    marks = marks_of(Run(run.path), "run", {i: [bot] for i, bot in enumerate(BOTS)})
    assert [mark.score for mark in marks.values()] == pytest.approx([45 / 49.75, 42 / 49.75, 1, 1])


def test_a_newcomer_changes_nobodys_points_since_an_earlier_run(run, tmp_path):
    later = play(tmp_path / "run", bots=[*BOTS, "alternator"], format=SELF_PLAY)
    printed = invoke("standings", later.path, "--since", run.path, "--format", "json").stdout
    moves = {move["bot"]: move for move in yaml.safe_load(printed)["since"]["overall"]}
    assert moves["defector"]["points"] != moves["defector"]["earlier_points"] == 42
    assert [moves[bot]["points_change"] for bot in BOTS] == [0] * 4


@pytest.mark.parametrize("format", ["knockout", "swiss", "elo"])
def test_a_format_that_needs_a_winner_says_that_it_goes_by_wins(tmp_path, format):
    run = play(tmp_path / "run", format=format)
    assert run.standings.overall[0].bot == "defector"
    assert "goes by games won" in " ".join(run.standings.analysis["dilemma"].notes)
    assert {bot: row.points for bot, row in by_bot(run).items()} == pytest.approx(mean_points(run))


@pytest.mark.parametrize("rank_by", ["points", "wins"])
def test_the_overall_table_goes_by_points_only_if_every_variant_does(tmp_path, rank_by):
    longer = {"game": "dilemma", "name": "long", "rules": {"max_rounds": 40}, "rank_by": rank_by}
    run = play(tmp_path / "run", variants=[DILEMMA, longer])
    assert {row.rank_by for row in by_bot(run).values()} == {"points"}
    for row in run.standings.overall:
        assert row.rank_by == rank_by
        assert row.points == pytest.approx(mean_points(run)[row.bot])
    notes = " ".join(run.standings.overall_analysis.notes)
    assert ("this table goes by wins" in notes) == (rank_by == "wins")


def duel(out, a, b, *flags):
    bots = [EXAMPLES / "dilemma-bots" / f"{bot}.py" for bot in (a, b)]
    game = "--plugin", EXAMPLES / "dilemma.py", "--variant", "dilemma", "--rule", "max_rounds=4"
    return invoke(
        "duel", *bots, *game, "--isolation", "none", "--workers", "1", "--out", out, *flags
    )


def test_a_duel_of_a_game_for_points_goes_by_them(tmp_path):
    done = duel(tmp_path / "run", "defector", "tit-for-tat")
    assert done.exit_code == 0
    assert "8.00 3.00 +5.00 (" in " ".join(done.stdout.split())
    rows = by_bot(Run(tmp_path / "run", [EXAMPLES / "dilemma.py"]))
    assert [(row.rank_by, row.rank_worst) for row in rows.values()] == [
        ("points", 1),
        ("points", 2),
    ]
    assert invoke("verify", tmp_path / "run", "--plugin", EXAMPLES / "dilemma.py").exit_code == 0


def test_the_margin_of_a_duel_by_points_is_in_points(tmp_path):
    done = duel(tmp_path / "run", "defector", "tit-for-tat", "--margin", "7", "--format", "json")
    data = yaml.safe_load(done.stdout)
    assert (data["points"], data["rival_points"], data["lead"]) == (8, 3, 5)
    assert data["sentence"] == "defector is not better than tit-for-tat by at least 7 points."


def test_an_entrants_page_lists_its_points_against_each_opponent(run):
    page = Report(Run(run.path), owners=["defector"]).for_entrant("defector").decode()
    listed = re.findall(r'<li><b class="h\d+">(.*?)</b><bdi>(.*?)</bdi>', page)
    assert listed == [("24", "grudger"), ("24", "tit-for-tat"), ("100", "cooperator")]
    assert "You beat" not in page


def test_a_check_gives_points_against_random():
    game = "--plugin", EXAMPLES / "dilemma.py", "--variant", "dilemma", "--rule", "max_rounds=1"
    check = "check", EXAMPLES / "dilemma-bots" / "defector.py", *game, "--isolation", "none"
    assert 1 < float(re.search(r"([\d.]+) points", invoke(*check).stdout)[1]) < 5


def test_a_run_prints_its_milestones_and_says_that_they_go_by_wins(tmp_path):
    milestones = [{"beat": "random", "score": 0.2, "deals": 200}]
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config(BOTS[:2], milestones=milestones)))
    printed = invoke("run", tmp_path / "c.yaml", "--out", tmp_path / "run", "--workers", 1).stdout
    assert "1: 20% against random, by games won and not by the game's points, 1 point." in printed


@pytest.mark.parametrize("match", [1, 2])
def test_a_milestone_in_points_goes_by_the_mean_and_not_by_who_won(tmp_path, match):
    beat = str(EXAMPLES / "dilemma-bots" / "grudger.py")
    milestones = [{"beat": beat, "score": score} for score in ("9 points", "9,01 points", "60%")]
    short = {"game": "dilemma", "rules": {"max_rounds": 3}, "match": match}
    bots = ["defector", "tit-for-tat"]
    run = play(tmp_path / "run", bots=bots, variants=[short], milestones=milestones)
    assert {bot: [(v.status, v.score) for v in run.milestones[bot]] for bot in bots} == {
        "defector": [("missed", 7), ("missed", 7), ("met", 1)],
        "tit-for-tat": [("met", 9), ("missed", 9), ("missed", 0.5)],
    }
    printed = " ".join(invoke("standings", run.path).stdout.split())
    assert "tit-for-tat 1 met 9 not met 9 not met 50%" in printed
    assert "1: 9 points a game against grudger, 1 point." in printed
    assert invoke("verify", run.path).exit_code == 0


@pytest.mark.parametrize("score", [60, "1,250 points", "many"])
def test_a_milestones_score_must_say_whether_it_is_in_points(tmp_path, score):
    with pytest.raises(arena.InputError, match="is unclear, as this variant is ranked by points"):
        play(tmp_path / "run", milestones=[{"beat": "random", "score": score}])


def test_a_replay_says_that_chance_played_on_for_a_bot_that_forfeited(tmp_path):
    quitter = write_bot(tmp_path / "quitter.py", "return 'C' if view.round < 3 else 'no'")
    with pytest.warns(UserWarning, match="retired"):
        run = arena.run(
            config() | {"bots": [str(quitter), "random"]}, out=tmp_path / "run", workers=1
        )
    told = " ".join(invoke("replay", run.path, games(run.path)[0]["id"]).stdout.split())
    assert "Chance made any later move of a bot that forfeited." in told
