"""Sessions, links, the deadline, the rules page and the final, without a browser."""

import json
import shutil
import socket
import unicodedata
from datetime import UTC, datetime

import pytest
from clubs import HIGH, LOW, RANDOM, SHORT_SMF, Club, Visitor, new_link, secret_of
from support import ROOT, invoke

from arena.config.keys import read_deadline
from arena.errors import InputError
from arena.league import enrolment, entrants, members
from arena.league.server import http_server
from arena.league.site import access
from arena.submissions.people import Person
from arena.text import alphabetical, time_left

ZOE, ZOE_APART = "Zoë", unicodedata.normalize("NFD", "Zoë")


@pytest.fixture
def club(tmp_path):
    return Club(tmp_path, bots=["random"], deals=2)


@pytest.fixture
def organiser(club):
    return club.visitor("Teacher", organiser=True)


def add_by_name(organiser, name):
    form = {"csrf_token": organiser.token, "name": name}
    return organiser.client.post("/organiser/members", data=form)


def copy_of(visitor, club):
    thief, name = club.visitor(), club.site.config["SESSION_COOKIE_NAME"]
    thief.client.set_cookie(name, visitor.client.get_cookie(name).value)
    return thief


def test_signing_out_ends_that_session_on_the_server_and_no_other(club):
    link = new_link(club.league, "Ann")
    in_the_lab, at_home = Visitor(club.site, link), Visitor(club.site, link)
    thief = copy_of(in_the_lab, club)
    assert thief.get("/me").status_code == 200
    in_the_lab.post("/leave")
    assert [v.get("/me").status_code for v in (in_the_lab, thief, at_home)] == [403, 403, 200]


def test_a_cookie_never_holds_the_link_and_an_old_one_loses_it(club):
    ann, old = club.visitor("Ann"), club.visitor()
    with old.client.session_transaction() as session:
        session["link"] = ann.secret
    assert old.get("/me").status_code == 403
    for visitor in ann, old:
        with visitor.client.session_transaction() as session:
            assert ann.secret not in session.values()


def test_a_members_sessions_are_bounded(club):
    link = new_link(club.league, "Ann")
    first, second, *_ = [Visitor(club.site, link) for _ in range(members.MOST_SESSIONS + 1)]
    assert (first.get("/me").status_code, second.get("/me").status_code) == (403, 200)


def test_a_member_replaces_her_own_link_once(club):
    link = new_link(club.league, "Ann")
    ann, elsewhere = Visitor(club.site, link), Visitor(club.site, link)
    was = club.member("Ann").link_mark
    assert "Your new link" in ann.answer_to("/link", was=was)
    now = club.member("Ann").link
    assert (ann.get("/me").status_code, elsewhere.get("/me").status_code) == (200, 403)
    assert elsewhere.follow(link).status_code == 403
    assert ann.post("/link", was=was).status_code == 409
    assert club.member("Ann").link == now


def test_a_new_link_is_shown_only_to_that_session_and_not_for_long(club, monkeypatch):
    link = new_link(club.league, "Teacher", organiser=True)
    one, other = Visitor(club.site, link), Visitor(club.site, link)
    shown = add_by_name(one, "Ann").location
    assert "/join/#" in one.text(shown)
    assert other.get(shown).status_code == 410
    monkeypatch.setattr(access, "ANSWER_SECONDS", -1)
    assert one.get(shown).status_code == 410


def test_a_stale_page_replaces_no_link(club, organiser):
    ann = club.member("Ann")
    link = members.renew(club.league, ann)
    assert organiser.post(f"/organiser/members/{ann.id}/renew", was="").status_code == 409
    assert members.with_secret(club.league, secret_of(link)).id == ann.id


@pytest.mark.parametrize(("first", "second"), [(ZOE, ZOE_APART), (ZOE_APART, ZOE)])
def test_a_name_is_the_same_however_its_accents_are_written(club, organiser, first, second):
    organiser.post("/organiser/roster", f"id,name\n1,{first}\n".encode(), "class.csv")
    before = members.everyone(club.league)
    assert add_by_name(organiser, second).status_code == 409
    assert invoke("league", "invite", second, "--data", club.data).exit_code == 2
    assert members.everyone(club.league) == before


def test_invite_replaces_a_link_only_when_asked_to(club):
    def invite(*words):
        return invoke("league", "invite", *words, "--data", club.data)

    first = secret_of(invite("Ann").stdout.strip())
    for again in invite("Ann"), invite("Ann", "--organiser"):
        assert (again.exit_code, "--renew" in again.stderr) == (2, True)
    assert "nobody is called Anne" in invite("Anne", "--renew").stderr
    assert members.with_secret(club.league, first).role == "member"
    second = secret_of(invite("Ann", "--renew").stdout.strip())
    assert not members.with_secret(club.league, first)
    assert members.with_secret(club.league, second).name == "Ann"


@pytest.mark.parametrize(
    ("text", "in_utc"),
    [
        ("2031-05-17 23:59 Europe/Amsterdam", "2031-05-17 21:59:59"),
        ("2031-01-17T23:59 Europe/Amsterdam", "2031-01-17 22:59:59"),
        ("2031-05-17 America/Chicago", "2031-05-18 04:59:59"),
        ("2031-05-17 18:00+02:00", "2031-05-17 16:00:59"),
        ("2031-05-17 18:00:30 UTC", "2031-05-17 18:00:30"),
    ],
)
def test_a_deadline_includes_all_that_it_names(text, in_utc):
    last = datetime.fromisoformat(in_utc).replace(tzinfo=UTC).timestamp()
    assert last + 0.99 < read_deadline(text) < last + 1


@pytest.mark.parametrize(
    "zone", ["Europe/Atlantis", "Europe", "CEST", "../etc/passwd", "a/../b", "A" * 5000, "+2"]
)
def test_a_deadline_in_no_zone_is_refused(club, organiser, zone):
    refused = organiser.post("/organiser/deadline", deadline="2031-05-17T23:59", zone=zone)
    assert (refused.status_code, "Europe/Amsterdam" in refused.text) == (400, True)
    assert club.contest.deadline is None


def test_a_config_with_an_unknown_zone_names_it(tmp_path):
    with pytest.raises(InputError, match="Mars/Olympus is no time zone"):
        Club(tmp_path, league={"deadline": "2031-05-17 23:59 Mars/Olympus"})


def test_the_time_left_is_never_overstated():
    assert [time_left(seconds) for seconds in (59, 119, 3660, 86_399, 3 * 86_400 + 3599)] == [
        "less than a minute",
        "1 minute",
        "1 hour and 1 minute",
        "23 hours and 59 minutes",
        "3 days",
    ]


def test_names_sort_as_in_a_class_list():
    names = ["adams", "Çelik", "Cole", "Łukasz", "Øster", "Team 2", "Team 10", "Young", "李"]
    assert sorted(set(names), key=alphabetical) == names


def test_the_replays_offer_celik_before_young(club):
    for name in "Young", "Çelik":
        club.enter(name, LOW)
    page = club.visitor().text("/matches")
    assert page.index("Çelik") < page.index("Young")


def test_grades_come_only_from_a_finished_final(club, organiser):
    def refusal():
        assert organiser.get("/organiser/grades.csv").status_code == 409
        assert "there are none until" in organiser.text("/organiser")
        refused = invoke("grades", club.data, "--format", "csv")
        assert (refused.exit_code, refused.stdout) == (2, "")
        assert "arena league final" in refused.stderr
        return refused.stderr

    club.enter("Ann", LOW)
    club.play()
    assert "has not been played" in refusal()
    club.play_final()
    log = club.data / "final" / "games.jsonl"
    log.write_text(log.read_text().splitlines(keepends=True)[0])
    (club.data / "final" / "standings.json").unlink()
    club.engine.read_final()
    assert "is not finished" in refusal()
    club.play_final()
    of_league, of_run = (
        json.loads(invoke("grades", folder, "--format", "json").stdout)[0]
        for folder in (club.data, club.data / "final")
    )
    assert (of_league["name"], of_league["score"]) == ("Ann", of_run["score"])


def test_after_the_final_a_change_works_everywhere_or_is_refused(tmp_path):
    club = Club(tmp_path, bots=["random"], deals=2, league={"aliases": True})
    organiser = club.visitor("Teacher", organiser=True)
    organiser.post("/organiser/roster", b"id,name,alias\n1,Ann,Owl\n", "class.csv")
    club.enter("Ann", HIGH)
    club.play_final()
    before = members.everyone(club.league)
    for refused in (
        organiser.post(f"/organiser/members/{club.member('Ann').id}/remove"),
        organiser.post("/organiser/deadline", deadline="2031-05-17T23:59", zone="UTC"),
        organiser.post("/organiser/download", b"PK", "class.zip"),
    ):
        assert (refused.status_code, "To reopen the entries" in refused.text) == (409, True)
    assert (members.everyone(club.league), club.contest.deadline) == (before, None)

    organiser.post("/organiser/roster", b"id,name,alias\n1,Anna,Heron\n", "class.csv")
    club.play()
    for path in "/", "/crosstable", "/projector", "/final", "/final/matches":
        page = organiser.text(path)
        assert ("Heron" in page, "Owl" in page) == (True, False), path
    assert "Heron" in organiser.text("/final/matches/1")
    assert "1,Anna,played" in organiser.text("/organiser/grades.csv").replace('"', "")
    assert "The final:" in organiser.text("/")
    assert "before the final" in invoke("standings", club.data).stdout

    shutil.move(club.data / "final", tmp_path / "first-final")
    club.play()
    assert "The final:" not in organiser.text("/")
    assert organiser.post(f"/organiser/members/{club.member('Ann').id}/remove").status_code == 303


def test_members_keep_their_games_and_grades_when_names_change_during_the_final(tmp_path):
    def grades():
        printed = invoke("grades", club.data, "--format", "json").stdout
        return [(row["name"], row["runs"]) for row in json.loads(printed)]

    club = Club(tmp_path, bots=["random"], deals=2)
    enrolment.enrol(club.league, [Person("1", "Ann", email="1@x"), Person("2", "Bob", email="2@x")])
    club.enter("Ann", HIGH)
    club.enter("Bob", LOW)
    club.play_final()
    (_, first), (_, second) = grades()
    assert (first[0]["bot"], second[0]["bot"]) == ("Ann", "Bob")
    log = (club.data / "final" / "games.jsonl").read_bytes()
    (club.data / "final" / "standings.json").unlink()
    enrolment.enrol(club.league, [Person("1", "Cy", email="1@x"), Person("2", "Ann", email="2@x")])
    club.play_final()
    assert grades() == [("Cy", first), ("Ann", second)]
    assert (club.data / "final" / "games.jsonl").read_bytes() == log
    shown = {row.bot: row.score for row in club.live.final.standings.overall}
    assert round(shown["Cy"], 6) == first[0]["score"]
    assert round(shown["Ann"], 6) == second[0]["score"]


def test_a_member_is_the_same_person_on_a_roster_with_another_kind_of_id(club):
    enrolment.enrol(club.league, [Person("1001", "Ann", other_ids=("ann@example.org",))])
    before = club.member("Ann")
    enrolment.enrol(club.league, [Person("ann@example.org", "Ann")])
    assert [m.id for m in members.everyone(club.league) if m.role == "member"] == [before.id]


def test_a_finished_final_asks_for_no_more_deals(club):
    club.enter("Ann", RANDOM)
    printed = " ".join(club.play_final().split())
    again = " ".join(invoke("standings", club.data / "final").stdout.split())
    invoke("report", club.data / "final")
    report = (club.data / "final" / "report.html").read_text(encoding="utf-8")
    for text in printed, again, report, club.visitor().text("/"):
        assert "was too close to call" in text


@pytest.mark.parametrize("kind", [InputError, OSError, ValueError])
def test_an_error_page_quotes_no_failure(club, organiser, monkeypatch, kind):
    def fail(contest):
        raise kind(f"{contest.league.path} is gone")

    monkeypatch.setattr(entrants, "public_names", fail)
    for visitor in club.visitor(), organiser:
        response = visitor.get("/matches")
        assert (response.status_code, str(club.data) in response.text) == (500, False)
    assert "is gone" in organiser.text("/organiser")


@pytest.mark.parametrize("data", [b"", b"PK\x03\x04 cut short", b"\x00" * 99])
def test_a_bad_download_is_refused_by_its_own_name(organiser, data):
    refused = organiser.post("/organiser/download", data, "class.zip")
    assert (refused.status_code, "/tmp" in refused.text) == (400, False)


def test_the_rules_page_has_this_leagues_options_and_the_manuals_rules(tmp_path):
    club = Club(tmp_path, bots=["random"], limits={"move_seconds": 0.25})
    page = club.visitor().text("/rules")
    for text in "max_rounds: 12", "0.25 s", "<strong>9 beats Ace</strong>", "What every view holds":
        assert text in page
    assert ".md" not in page
    assert "Sporadic Missile Fire</h2>" in page


def test_the_rules_page_has_a_plugins_game(tmp_path):
    plugins = [str(ROOT / "docs/examples/fifteen.py")]
    club = Club(tmp_path, plugins=plugins, variants=["fifteen", SHORT_SMF], bots=["random"])
    page = club.visitor().text("/rules")
    for text in "An Ace counts 1.", "players: 2", "<code>stock_size</code>", "9 beats Ace":
        assert text in page


def test_behind_a_proxy_an_idle_connection_outlasts_caddys_two_minutes(club):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = http_server(club.site, listener, None, behind_proxy=True)
        server.close()
        server.task_dispatcher.shutdown()
    assert server.adj.channel_timeout > 120
