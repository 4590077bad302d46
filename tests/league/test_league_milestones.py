"""Milestones in a league."""

import json

import pytest
from clubs import HIGH, LOW, RANDOM, Club, bot
from support import ROOT, invoke, write_bot

from arena.errors import InputError
from arena.league import milestones
from arena.league.backup import back_up

pytestmark = pytest.mark.slow

GOALS = [
    {"beat": "random", "score": 0.1, "points": 4, "deals": 200},
    {"beat": "random", "score": 0.9, "points": 2, "deals": 200},
]


def club_with(folder, goals=GOALS):
    club = Club(folder, variants=["smf-small"], milestones=goals)
    club.league.set("secret", "the same deals in every test")
    return club


def judged(club, name, source=None):
    if source:
        club.enter(name, source)
    club.engine.judge(club.live)
    return milestones.by_entrant(club.contest)[club.entrant(name).id]


def facts(verdicts):
    return [(verdict.status, verdict.score, verdict.deals) for verdict in verdicts]


def test_a_member_sees_what_she_has_met_and_how_far_the_next_is(tmp_path):
    club = club_with(tmp_path)
    ada = club.visitor("Ada")
    assert "90% against random, 2 points" in ada.text("/rules")
    club.enter("Ada", RANDOM)
    assert "Its games are being played" in ada.text("/me")
    _, missed = judged(club, "Ada")
    page = ada.text("/me")
    assert "4 of 6 points" in page and "Next: 90% against random" in page
    assert f"about {round(90 - round(100 * missed.score))} percentage points short" in page
    assert not club.rows("smf-small")["Ada"].games
    assert f"not met {round(100 * missed.score)}%" in invoke("standings", club.data).stdout
    assert invoke("verify", club.data).exit_code == 0


def test_a_milestone_in_points_and_in_matches_is_judged_shown_and_marked(tmp_path):
    examples = ROOT / "docs" / "examples"
    bots = examples / "dilemma-bots"
    goal = {"beat": str(bots / "grudger.py"), "score": "12 points", "points": 4, "deals": 400}
    variant = {"game": "dilemma", "rules": {"max_rounds": 4}, "match": 2}
    plugins = [str(examples / "dilemma.py")]
    club = Club(tmp_path, plugins=plugins, variants=[variant], bots=["random"], milestones=[goal])
    for name, file in ("Ada", "tit-for-tat.py"), ("Bo", "defector.py"):
        judged(club, name, (bots / file).read_bytes())
    assert "Met: it took 12 points a game." in club.visitor("Ada").text("/me")
    assert "Not met: it took 8 points a game, about 4 short." in club.visitor("Bo").text("/me")
    grades = json.loads(invoke("grades", club.data, "--format", "json").stdout)
    assert {grade["name"]: grade["points"] for grade in grades} == {"Ada": 4, "Bo": 0}
    assert invoke("verify", club.data).exit_code == 0


def test_a_comment_a_name_or_going_back_buys_no_new_luck(tmp_path):
    club = club_with(tmp_path)
    first = facts(judged(club, "Ada", RANDOM))
    assert facts(judged(club, "Ada", RANDOM + b"# again")) == first
    assert facts(judged(club, "Ada", RANDOM + b"UNUSED = 1")) == first
    assert facts(judged(club, "Bo", RANDOM)) == first
    assert facts(judged(club, "Ada", HIGH)) != first
    assert facts(judged(club, "Ada", RANDOM)) == first
    assert len(list(club.data.glob("milestones/*"))) == 2  # only the entered versions' games
    assert invoke("verify", club.data).exit_code == 0


def test_after_a_miss_the_benefit_of_the_doubt_takes_three_times_the_deals(tmp_path):
    club = club_with(tmp_path, [{"beat": "highest", "score": 0.5, "deals": 200}])
    [at_once] = judged(club, "Ada", HIGH)
    assert (at_once.status, at_once.deals) == ("close", 200)
    assert judged(club, "Ada", bot("return view.legal[1]"))[0].status == "missed"
    assert "Version 1 earned more" in club.visitor("Ada").text("/me")
    [again] = judged(club, "Ada", HIGH + b"UNUSED = 1")
    assert again.status == "met" and 200 < again.deals < 600
    assert judged(club, "Ada", HIGH) == [at_once]


def test_the_deals_are_secret_until_the_final_which_keeps_the_verdicts(tmp_path):
    key = write_bot(tmp_path / "answer.py", "print('SECRET')")
    club = club_with(tmp_path, [{"beat": str(key), "score": 0.9}])
    club.enter("Ada", bot("print('PEEK', view)\nreturn view.legal[0]"))
    ada, bo = club.visitor("Ada"), club.visitor("Bo")
    printed_in_the_check = ada.text("/me").count("PEEK")
    before = judged(club, "Ada")
    club.enter("Bo", LOW)
    staff = club.visitor("Olga", organiser=True)
    losses = f"/milestones/{club.entrant('Ada').id}/1"
    assert losses in staff.text("/milestones") and 'id="viewer"' in staff.text(losses)
    assert [ada.get(path).status_code for path in (losses, "/milestones")] == [403, 403]
    assert ada.text("/me").count("PEEK") == printed_in_the_check and losses not in ada.text("/me")

    club.play_final()
    verdicts = milestones.by_entrant(club.contest)
    assert verdicts[club.entrant("Ada").id] == before
    assert verdicts[club.entrant("Bo").id][0].is_settled
    assert losses in ada.text("/me") and 'id="viewer"' in ada.text(losses)
    assert "SECRET" not in ada.text(losses) and str(tmp_path) not in ada.text(losses)
    assert [who.get(losses).status_code for who in (bo, club.visitor())] == [403, 403]


def test_changed_milestones_are_judged_from_the_games_so_far(tmp_path):
    met, _ = judged(club_with(tmp_path), "Ada", RANDOM)
    club = club_with(tmp_path, [{**GOALS[0], "points": 7}])
    assert not milestones.by_entrant(club.contest)[club.entrant("Ada").id][0].is_settled
    [now] = judged(club, "Ada")
    assert (now.points, now.attempt, now.score) == (7, met.attempt, met.score)
    contest = club_with(tmp_path, []).contest
    assert (contest.milestones, milestones.by_entrant(contest)) == ([], {})


def test_a_target_that_cannot_play_stops_the_start_and_one_that_forfeits_is_told_of(tmp_path):
    with pytest.raises(InputError, match="top does not play smf-small"):
        club_with(tmp_path, [{"beat": "top", "score": 0.5}])
    shaky = write_bot(tmp_path / "shaky.py", "assert self.rng.random() < 0.97")
    club = club_with(tmp_path, [{**GOALS[0], "beat": str(shaky)}])
    assert not judged(club, "Ada", RANDOM)[0].is_settled
    assert "shaky forfeits too often" in club.engine.failures.latest_first()[0].message


def test_an_entry_that_cannot_be_read_holds_nobody_up(tmp_path):
    club = club_with(tmp_path)
    lost = club.enter("Ada", LOW)
    club.enter("Bo", RANDOM)
    (club.league.entry_folder(lost.id) / lost.file).unlink()
    with pytest.raises(InputError, match="the entry of Ada"):
        club.engine.judge(club.live)
    assert milestones.by_entrant(club.contest)[club.entrant("Bo").id][0].is_met


def test_verify_finds_an_altered_verdict(tmp_path):
    club = club_with(tmp_path)
    judged(club, "Ada", RANDOM)
    record = json.loads(club.league.value("SELECT record FROM verdicts"))
    record["verdicts"][1] |= {"status": "met", "points": 2}
    club.league.sql("UPDATE verdicts SET record = ?", json.dumps(record))
    assert "the verdicts of Ada are not those of its games" in invoke("verify", club.data).stderr


def test_a_backup_has_the_games_of_a_verdict_that_comes_while_it_is_made(tmp_path, monkeypatch):
    club = club_with(tmp_path, GOALS[:1])
    club.enter("Ada", RANDOM)
    snapshot = club.league.snapshot
    monkeypatch.setattr(club.league, "snapshot", lambda to: (judged(club, "Ada"), snapshot(to)))
    back_up(club.league, tmp_path / "copy")
    verified = invoke("verify", tmp_path / "copy")
    assert verified.exit_code == 0, verified.stderr
