"""A term in one league: several contests, personal deadlines, finals that play themselves."""

import json
import shutil
import time

import pytest
from clubs import HIGH, LOW, SHORT_SMF, Club, Visitor, new_link, served, write_config
from support import ROOT, invoke, wait_for, write

from arena.errors import InputError
from arena.league import contests, enrolment, entrants, versions
from arena.league.final import finished_final
from arena.league.store import Refused

WAR = {"game": "starr", "name": "starr", "rules": {"max_rounds": 10}}
PAST, FUTURE = "2001-05-17 23:59 Europe/Amsterdam", "2101-05-17 23:59 Europe/Amsterdam"


def term(folder, *listed, bots=(), **league):
    listed = [{"name": one} if isinstance(one, str) else one for one in listed]
    return Club(folder, bots=list(bots), deals=2, league={"contests": listed, **league})


def printed(*arguments):
    return json.loads(invoke(*arguments, "--format", "json").stdout)


def uploads(club, name="Ann"):
    """By contest, how many versions she has."""
    return {
        own.name: len(versions.versions_of(club.league, club.at(own.name).entrant(name).id))
        for own in contests.listed(club.league)
    }


def test_a_contest_takes_the_configs_keys_unless_it_has_its_own(tmp_path):
    two = {"name": "Two", "variants": [WAR], "deals": 3, "deadline": PAST}
    one, two = contests.listed(term(tmp_path, "One", two, deadline=FUTURE).league)
    assert (list(one.variants), one.deals, one.is_over) == (["smf"], 2, False)
    assert (list(two.variants), two.deals, two.is_over) == (["starr"], 3, True)


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        (["One", "one"], "used twice"),
        ([" "], "name"),
        ([{"name": "A", "opens": FUTURE, "deadline": PAST}], "opens after its deadline"),
        ([{"name": "A", "variants": ["wra"]}], r"contest.yaml:\d+.*wra"),
        ([{"name": "A", "deals": 0}], "deals"),
    ],
)
def test_a_mistake_in_a_contest_is_named(tmp_path, listed, cause):
    with pytest.raises(InputError, match=cause):
        term(tmp_path, *listed)


def test_contests_keep_their_entries_when_added_moved_renamed_and_taken_out(tmp_path):
    Club(tmp_path, bots=[], deals=2, league={"title": "T"}).upload("Ann", LOW)
    club = term(tmp_path, "One", "Two")
    club.at("Two").upload("Ann", LOW)
    club.upload("Ann", HIGH)
    assert uploads(club) == {"One": 1, "Two": 2}
    assert list(uploads(term(tmp_path, "Two", "New", "One")).values()) == [2, 0, 1]
    with pytest.raises(InputError, match="give it `was: Two`"):
        term(tmp_path, "One", "Second")
    renamed = {"name": "Second", "was": "Two"}
    for _ in range(2):
        assert uploads(term(tmp_path, "One", renamed)) == {"One": 1, "Second": 2}
    club = term(tmp_path, "Second")
    assert "One is hidden" in club.warnings[0]
    assert uploads(term(tmp_path, "One", "Second")) == {"One": 1, "Second": 2}
    with pytest.raises(InputError, match="List the contests to keep"):
        term(tmp_path)
    with pytest.raises(InputError, match=r"One cannot go on.*variants"):
        term(tmp_path, {"name": "One", "variants": [WAR]}, "Second")


def test_a_contest_that_has_not_opened_is_for_the_staff_alone(tmp_path):
    club = term(tmp_path, "One", {"name": "Secret", "variants": [WAR], "opens": "2101-01-01"})
    ann, organiser = club.visitor("Ann"), club.visitor("Teacher", organiser=True)
    assert "Secret" not in ann.text("/me") + ann.text("/rules")
    assert ann.get("/rules?contest=2").status_code == 404
    assert ann.post("/me/versions?contest=2", LOW).status_code == 404
    assert "starr" in organiser.text("/rules?contest=2")


def test_an_upload_goes_to_the_contest_that_is_open_and_never_to_one_by_guess(tmp_path):
    club = term(tmp_path, "One", "Two")
    ann = club.visitor("Ann")
    assert "--contest with One or Two" in ann.api("POST", "/api/versions", LOW).json["error"]
    assert ann.api("GET", "/api/me?name=two").json["contest"] == 2
    assert 'action="/me/versions?contest=1"' in ann.text("/me")
    club.contest.set(deadline=60.0)
    assert ann.post("/me/versions?contest=1", LOW).status_code == 409
    assert ann.api("POST", "/api/versions", LOW).status_code == 201
    assert uploads(club) == {"One": 0, "Two": 1}


def test_a_team_has_its_members_latest_deadline_in_that_contest_alone(tmp_path):
    club = term(tmp_path, {"name": "One", "deadline": PAST}, {"name": "Two", "deadline": PAST})
    organiser = club.visitor("Teacher", organiser=True)
    roster = b"id,name,team\n1,Ann,Red\n2,Bo,Red\n3,Cy,\n"
    organiser.post("/organiser/roster?contest=1", roster, "class.csv")
    path = f"/organiser/members/{club.member('Ann').id}/deadline?contest=1"
    organiser.post(path, deadline="2101-01-01T12:00", zone="UTC")
    assert club.upload("Bo", LOW).number == 1
    assert "The team's deadline" in club.visitor("Bo").text("/me").replace("&#39;", "'")
    for name, contest in ("Cy", "One"), ("Ann", "Two"):
        with pytest.raises(Refused, match="Entries closed"):
            club.at(contest).upload(name, LOW)
    organiser.post(path, deadline="", zone="UTC")
    with pytest.raises(Refused, match="Entries closed"):
        club.at("One").upload("Bo", HIGH)


def test_a_rosters_deadline_is_for_the_contest_before_it_and_in_its_zone(tmp_path):
    club = term(tmp_path, {"name": "One", "deadline": PAST}, {"name": "Two", "deadline": FUTURE})
    organiser = club.visitor("Teacher", organiser=True)

    def load(deadline):
        roster = f"id,name,deadline\n1,Ann,{deadline}\n".encode()
        response = organiser.post("/organiser/roster", roster, "class.csv")
        found = contests.listed(club.league)
        own = (entrants.deadline_of(c, club.at(c.name).entrant("Ann")) for c in found)
        return response, [(one - c.deadline) / 86_400 for one, c in zip(own, found)]

    assert load("2001-05-20")[1] == [3, 0]
    assert load("2101-05-19 23:59")[1] == [0, 2]
    enrolment.set_deadline(club.at("Two").contest, club.member("Ann"), None)
    assert load("2101-05-19 23:59")[1] == [0, 0]
    for saved in "19.05.2101", "19/5/2101 23:59", "5/19/2101 11:59 PM", "2101/5/19 21:59 UTC":
        assert load("2001-05-20")[1] == [3, 0]
        assert load(saved)[1] == [0, 2], saved
    assert load("1.6.2101 0:00")[1][1] == load("2101-06-01 00:00")[1][1] > 14
    assert "either way round" in load("1/6/2101")[0].text
    assert load("19/05/31")[0].status_code == 400
    refused, _ = load("next Friday")
    assert (refused.status_code, "Ann (1) the deadline next Friday" in refused.text) == (400, True)


@pytest.mark.parametrize("url", ["https://example.org/me", "https://example.org/a/../b"])
def test_a_url_whose_path_could_not_work_is_refused(tmp_path, url):
    with pytest.raises(InputError, match="url"):
        term(tmp_path, url=url)


@pytest.mark.slow
def test_a_league_of_the_last_release_gets_a_second_contest_with_the_same_links(tmp_path):
    shutil.copytree(ROOT / "tests/league/schema-1", tmp_path / "league")
    club = term(tmp_path, "One", {"name": "Two", "variants": [WAR], "bots": ["top"]})
    member = Visitor(club.site, "/join/the-link-of-student-a")
    assert "Version 3 failed" in member.text("/me")
    assert "No bot yet" in member.text("/me?contest=2")
    member.post("/me/versions?contest=2", HIGH)
    club.play()
    assert set(club.at("Two").rows("starr")) == {"Student A", "top"}
    assert "Student B" not in member.text("/?contest=2") + member.text("/matches?contest=2")
    tables = (invoke("standings", club.data, "--contest", name).stdout for name in ("one", "two"))
    assert ["Student B" in table for table in tables] == [True, False]
    assert "with --contest: One or Two" in invoke("league", "final", "--data", club.data).stderr
    club.play_final()
    assert "--contest One" in invoke("grades", club.data).stderr
    assert club.at("One").upload("Student B", HIGH)
    club.play_final()
    marks = {
        row["id"]: [run["status"] for run in row["runs"]] for row in printed("grades", club.data)
    }
    assert (marks["101"], marks["102"]) == (["played", "played"], ["played", "missing"])
    assert invoke("verify", club.data).exit_code == 0
    assert club.league.sql("SELECT * FROM pragma_foreign_key_check").fetchall() == []


@pytest.mark.slow
def test_the_final_waits_for_the_last_extension_and_a_deadline_starts_it_once(tmp_path):
    club = term(tmp_path, bots=["random"], auto_final=True)
    club.enter("Ann", LOW)
    club.contest.set(deadline=60.0)
    enrolment.set_deadline(club.contest, club.member("Bo"), time.time() + 600)
    club.engine.play_finals()
    club.upload("Bo", HIGH)
    enrolment.set_deadline(club.contest, club.member("Bo"), 120.0)
    club.engine.play_finals()
    assert len(finished_final(club.contest).standings.overall) == 3
    club.contest.final_folder.rename(tmp_path / "first-final")
    club.engine.play_finals()
    assert not club.contest.final_has_begun
    club.visitor("Teacher", organiser=True).post("/organiser/final")
    club.engine.play_finals()
    assert finished_final(club.contest)


@pytest.mark.slow
def test_a_final_goes_on_after_a_restart_and_a_backup_made_during_it_does_too(tmp_path, here):
    slow = LOW.replace(b"return", b"__import__('time').sleep(0.004); return")
    config = write_config(tmp_path, variants=[SHORT_SMF], deals=20, league={"auto_final": True})
    data, copy = tmp_path / "league", tmp_path / "copy"
    with served(config, data, "--workers", 1) as server:
        link = new_link(server.league, "Ann")
        assert invoke("submit", write("bot.py", slow.decode()), "--link", link).exit_code == 0
        assert invoke("league", "backup", copy, "--data", data).exit_code == 0
        server.contest.set(deadline=60.0)
        wait_for((data / "final" / "run.json").exists, 60)
        assert invoke("league", "backup", copy, "--data", data).exit_code == 0
    assert not finished_final(server.contest)
    for folder in data, copy:
        with served(config, folder, "--workers", 1) as server:
            wait_for(lambda: finished_final(server.contest), 60)
            assert b"Ann" in server.fetch("/api/me", link)
        assert invoke("verify", folder).exit_code == 0
    assert printed("grades", copy) == printed("grades", data)
    assert "has been served since" in invoke("league", "backup", copy, "--data", data).stderr


def test_a_backup_writes_over_nothing_but_an_earlier_backup(tmp_path):
    club = term(tmp_path)
    club.upload("Ann", LOW)
    for folder in tmp_path, club.data / "copy":
        assert invoke("league", "backup", folder, "--data", club.data).exit_code == 2
    club.contest.final_folder.mkdir()
    invoke("league", "backup", tmp_path / "copy", "--data", club.data)
    club.contest.final_folder.rmdir()
    invoke("league", "backup", tmp_path / "copy", "--data", club.data)
    assert not (tmp_path / "copy" / "final").exists()
    assert (tmp_path / "copy/entries/1/bot.py").read_bytes() == LOW


def test_a_backup_can_be_made_on_a_system_without_sync(tmp_path, monkeypatch):
    club = term(tmp_path)
    club.upload("Ann", LOW)
    monkeypatch.delattr("os.sync")  # as on Windows
    assert invoke("league", "backup", tmp_path / "copy", "--data", club.data).exit_code == 0
    assert (tmp_path / "copy/entries/1/bot.py").read_bytes() == LOW


def test_no_contests_target_may_lie_where_bots_can_read_it(tmp_path, monkeypatch):
    (tmp_path / "target.py").write_bytes(LOW)
    second = {"name": "Two", "milestones": [{"beat": "target.py", "score": 0.5}]}
    config = write_config(tmp_path, league={"contests": [{"name": "One"}, second]})
    monkeypatch.setattr("arena.league.opening.is_exposed", lambda path: path.suffix == ".py")
    monkeypatch.setattr("arena.league.server.opened", lambda *_, **__: pytest.fail("it started"))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    refused = invoke("league", "serve", config, "--data", tmp_path / "league")
    assert refused.exit_code == 2 and "bots may read" in refused.stderr
