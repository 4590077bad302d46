"""Every route, tried by everyone who should not get through it."""

import base64
import csv
import gzip
import html
import io
import re
import zipfile

import pytest
from clubs import BROKEN, HIGH, LOW, RARELY_BROKEN, Club, Visitor, bot, new_link, secret_of

from arena.league import members, versions
from arena.league.site import access

PRIVATE = "private output", "private message", "raise ValueError", "ZeroDivision", "bot.py:"

ANYONE = {
    "GET /site.css",
    *("POST /leave", "GET /join/", "GET /join/wrong", "POST /join"),
}
FINAL = {"GET /final", "GET /final/matches", "GET /final/matches/1"}
SPECTATORS = {
    *("GET /", "GET /crosstable", "GET /projector", "GET /before-the-final", "GET /rules"),
    *("GET /matches", "GET /matches/1", *FINAL),
}
MEMBERS = {
    *("GET /link", "POST /link", "GET /answer", "POST /me/versions/1"),
    *("GET /me", "GET /me/starter", "GET /me/versions/1", "POST /me/versions"),
    *("GET /api/me", "GET /api/versions/1", "POST /api/versions"),
    *("GET /me/editor", "GET /me/editor/session", "POST /me/editor/draft", "POST /me/editor/tries"),
    *("GET /me/editor/tries/a", "GET /me/editor/versions/1", "POST /me/editor/versions"),
}
"""Every other route is the organiser's."""


@pytest.fixture(scope="module")
def clubs(tmp_path_factory):
    """One league, under each setting of `spectators`. Student A has secrets."""
    folder = tmp_path_factory.mktemp("club")
    club = Club(folder, league={"aliases": True})
    club.enter("Student A", RARELY_BROKEN)
    club.enter("Student A", BROKEN)
    club.enter("Student B", HIGH)
    club.play()
    closed = Club(folder, league={"aliases": True, "spectators": "members"})
    return {"anyone": club, "members": closed}


@pytest.fixture
def club(clubs):
    return clubs["anyone"]


def every_route(club):
    values = {"id": club.member("Student A").id, "number": 1, "kind": "css", "secret": "wrong"}
    values |= {"ticket": "a", "name": "site"}
    for rule in club.site.url_map.iter_rules():
        path = re.sub(r"<(?:.*?:)?(\w+)>", lambda part: str(values[part[1]]), rule.rule)
        yield from (f"{method} {path}" for method in rule.methods - {"HEAD", "OPTIONS"})


def attempt(visitor, route):
    method, path = route.split()
    if path.startswith("/api/"):
        return visitor.api(method, path, LOW)
    if method == "GET":
        return visitor.get(path)
    return visitor.post(path, LOW, deadline="2001-01-01", all="yes")


def everything_in(club):
    tables = (
        "sessions",
        "members",
        "versions",
        "entrants",
        "places",
        "contests",
        "settings",
        "failures",
        "drafts",
    )
    return [list(map(tuple, club.league.sql(f"SELECT * FROM {table}"))) for table in tables]


@pytest.mark.parametrize("spectators", ["anyone", "members"])
@pytest.mark.parametrize("who", ["stranger", "revoked", "renewed"])
def test_every_route_without_a_working_link(clubs, spectators, who):
    club = clubs[spectators]
    routes = list(every_route(club))
    assert len(routes) > 25
    for route in routes:
        club.site.extensions["league"].limiter.storage.reset()
        visitor = club.visitor(None if who == "stranger" else "Student A")
        if who != "stranger":
            cut_off = members.revoke if who == "revoked" else members.renew
            cut_off(club.league, club.member("Student A"))
        before, response = everything_in(club), attempt(visitor, route)
        if route not in ANYONE | (SPECTATORS if spectators == "anyone" else set()):
            assert response.status_code == 403, route
            assert "Player" not in response.text, route
        elif route in SPECTATORS - FINAL:
            assert response.status_code == 200, route
        assert not any(text in response.text for text in (*PRIVATE, "Student")), route
        assert everything_in(club) == before, route


def test_every_route_as_another_member(club):
    for route in every_route(club):
        visitor = club.visitor("Student C")
        before, response = everything_in(club), attempt(visitor, route)
        assert not any(text in response.text for text in (*PRIVATE, "Student A")), route
        if route not in ANYONE | SPECTATORS | MEMBERS:
            assert response.status_code == 403, route
            assert everything_in(club) == before, route
        versions.remove_entry(club.league, club.entrant("Student C"))
    assert len(versions.versions_of(club.league, club.entrant("Student A").id)) == 2


def test_an_assistant_sees_what_the_organiser_sees_and_changes_nothing(club):
    organiser = club.visitor("Teacher", organiser=True)
    about_their_own_link = {"POST /join", "POST /leave", "POST /link"}
    assistant = club.visitor("Helper", role="assistant")
    for route in set(every_route(club)) - about_their_own_link:
        before, response = everything_in(club), attempt(assistant, route)
        assert everything_in(club) == before, route
        if route.startswith("GET"):
            assert response.status_code == attempt(organiser, route).status_code, route
        else:
            assert response.status_code == 403, route
    page = assistant.text(f"/organiser/members/{club.member('Student A').id}")
    assert "private message" in page
    forms = re.findall(r'method="post" action="(.*?)"', page + assistant.text("/organiser"))
    assert forms == ["/leave"]


def test_a_route_that_does_not_say_who_may_use_it_is_closed(tmp_path):
    club = Club(tmp_path, bots=["random"])
    club.site.add_url_rule("/forgotten", view_func=lambda: "open")
    for visitor in club.visitor(), club.visitor("A"), club.visitor("B", organiser=True):
        assert visitor.get("/forgotten").status_code == 403


def test_no_form_works_without_its_token_and_no_cookie_opens_the_api(club):
    member, organiser = club.visitor("Student B"), club.visitor("Teacher", organiser=True)
    member.token = organiser.token = club.visitor("Student C").token
    before = everything_in(club)
    for route in every_route(club):
        if route.startswith("POST") and "/api/" not in route:
            response = attempt(member if route in MEMBERS else organiser, route)
            assert (response.status_code, "out of date" in response.text) == (400, True), route
    assert member.client.post("/api/versions", data=LOW).status_code == 403
    assert everything_in(club) == before


def unpacked(visitor, path):
    """A page, with the games and the crosstable that are packed into it."""
    page = visitor.text(path)
    packs = re.findall(r'(?:<script type="text/plain" id="[^"]*">|data-packed=")([^<"]+)', page)
    return page + "".join(gzip.decompress(base64.b64decode(pack)).decode() for pack in packs)


def replay(visitor, path):
    seen = unpacked(visitor, path)
    assert "The cards are dealt" in seen
    return seen


def test_faults_and_output_are_for_their_owner_and_the_organiser(club):
    owner, organiser = club.visitor("Student A"), club.visitor("Teacher", organiser=True)
    page = owner.text("/me")
    assert all(text in page for text in PRIVATE)
    assert owner.get("/me/versions/1").data == RARELY_BROKEN
    assert "private message" in organiser.text(f"/organiser/members/{club.member('Student A').id}")
    game = html.unescape(re.search(r'href="(/matches/[^"]+)">Watch the first', page)[1])
    for visitor in owner, organiser:
        assert all(text in replay(visitor, game) for text in PRIVATE[:3])
    for visitor in club.visitor("Student B"), club.visitor():
        seen = replay(visitor, game)
        assert "exception" in seen
        assert not any(text in seen for text in (*PRIVATE, "Student A"))


@pytest.mark.slow
def test_the_final_can_be_watched_and_tells_no_secret(tmp_path):
    club = Club(tmp_path, bots=["highest"], league={"aliases": True})
    club.enter("Student A", RARELY_BROKEN)
    club.enter("Student B", HIGH)
    club.play()
    club.play_final()
    owner, alias = club.visitor("Student A"), club.member("Student A").alias
    home = owner.text("/me")
    assert "Place 3 of 3," in home
    listed = owner.text(re.search(r'href="(.*?)">Watch these games', home)[1])
    own = re.findall(r'href="(/final/matches/\d+)"', listed)
    assert (len(own), listed.count("12 forfeits"), listed.count("<b>0%</b>")) == (2, 2, 2)
    assert all(text in replay(owner, f"{own[0]}?deal=5") for text in PRIVATE[:3])
    for path in "/final/matches/0", "/final/matches/4", f"{own[0]}?deal=6":
        assert owner.get(path).status_code == 404
    for visitor in club.visitor("Student B"), club.visitor():
        for path in "/", "/crosstable", "/projector", "/matches", "/final", "/final/matches", *own:
            seen = unpacked(visitor, path)
            assert alias in seen, path
            assert not any(text in seen for text in (*PRIVATE, "Student")), path
        assert "/final/matches/" not in visitor.text("/final/matches?bot=Student A")


def test_after_the_deadline_nobody_is_told_to_upload(tmp_path):
    club = Club(tmp_path, bots=["random"], league={"deadline": "2001-05-17"})
    page = club.visitor("Student A").text("/me")
    assert "No bot has been uploaded" in page
    assert not any(advice in page for advice in ("Upload it", "arena submit"))


def test_under_aliases_a_real_name_finds_no_match(club):
    stranger = club.visitor()
    assert "Watch" in stranger.text(f"/matches?bot={club.member('Student A').alias}")
    assert "Watch" not in stranger.text("/matches?bot=Student A")
    assert "Watch" in stranger.text(f"/matches?before={10**30}&opponent=random")


def test_links_are_long_and_stored_hashed(club):
    secret = club.visitor("Student B").secret
    assert len(secret) >= 43
    for file in club.data.rglob("*"):
        assert not file.is_file() or secret.encode() not in file.read_bytes()
    assert club.data.stat().st_mode & 0o077 == 0


def test_a_failure_while_following_a_link_does_not_tell_the_link(club, monkeypatch):
    secret = secret_of(new_link(club.league, "Student B"))
    monkeypatch.setattr(members, "signed_in", lambda *_: 1 / 0)
    assert club.visitor().get(f"/join/{secret}").status_code == 500
    assert club.warnings[-1] == "serving /join/<secret>: ZeroDivisionError('division by zero')"
    club.engine.failures.clear()


def test_bad_links_are_slowed_without_locking_out_good_ones(club):
    stranger = club.visitor()
    club.site.extensions["league"].limiter.storage.reset()
    codes = [stranger.follow(f"/join/#{n}").status_code for n in range(31)]
    assert codes == [403] * 30 + [429]
    assert "Student B" in club.visitor("Student B").text("/me")
    club.site.extensions["league"].limiter.storage.reset()


def test_a_stranger_cannot_lock_out_the_members_who_share_an_address(club, monkeypatch):
    monkeypatch.setitem(access.RATES, "requests", (50, 2))
    stranger = club.visitor()
    assert [stranger.get("/").status_code for _ in range(3)] == [200, 200, 429]
    assert "Student B" in club.visitor("Student B").text("/me")


def test_someone_elses_link_is_followed_only_on_purpose(club):
    member, link = club.visitor("Student B"), new_link(club.league, "Student C")
    assert "someone else" in member.follow(link).text
    assert member.client.post("/join", data={"link": link, "switch": "yes"}).status_code == 400
    assert "Student C" not in member.text("/me")
    assert member.post("/join", link=link, switch="yes").status_code == 303
    assert "Student C" in member.text("/me")


def test_a_bad_link_or_ones_own_signs_nobody_out_and_spoils_no_open_form(club):
    organiser = club.visitor("Teacher", organiser=True)
    token = organiser.token
    assert organiser.follow("/join/#wrong").status_code == 403
    assert organiser.follow(f"/join/{organiser.secret}/").status_code == 303
    assert organiser.post("/organiser/failures", csrf_token=token).status_code == 303


def test_a_link_stays_out_of_caches_scripts_and_referrers(club):
    link = new_link(club.league, "Student B")
    followed, opened = club.visitor().follow(link), club.visitor().get(link.replace("#", ""))
    assert {"HttpOnly", "SameSite=Lax"} <= set(followed.headers["Set-Cookie"].split("; "))
    for response in followed, opened:
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["Referrer-Policy"] == "strict-origin"


def test_a_local_league_answers_only_to_local_names(club):
    def status(host):
        return club.visitor().get("/", headers={"Host": host}).status_code

    assert set(map(status, ["localhost:8000", "127.0.0.1:9", "[::1]:8000"])) == {200}
    assert set(map(status, ["other.example", "127.0.0.1.other.example"])) == {421}
    club.league.set("address", "http://classroom:8000")
    try:
        assert status("classroom.example:8000") == 200
    finally:
        club.league.set("address", "http://localhost")


def test_a_member_may_look_when_only_members_may(clubs):
    member = clubs["members"].visitor("Student B")
    for path in "/", "/crosstable", "/matches", "/matches/1":
        assert "Student" not in member.text(path)


def test_an_unchanged_page_is_not_sent_again(club):
    stranger = club.visitor()
    tag = stranger.get("/").headers["ETag"]
    assert stranger.get("/", headers={"If-None-Match": tag}).status_code == 304


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))


def test_a_roster_gives_links_once_and_names_stay_text(tmp_path):
    club = Club(tmp_path, bots=["random"])
    organiser = club.visitor("Teacher", organiser=True)
    roster = b"id,name,alias\n1,Student A,Owl\n2,Student A,\n3,random,\n4,=<b>Student B</b>,Owl2\n"
    links = rows_of(organiser.post("/organiser/roster", roster, "class.csv"))
    names = ["Student A", "Student A (2)", "random (3)", "'=<b>Student B</b>"]
    assert [row["name"] for row in links] == names
    assert "&lt;b&gt;Student B" in organiser.text("/organiser")

    members.revoke(club.league, club.member("random (3)"))
    roster = roster.replace(b"1,Student A", b"1,Student Z") + b"5,Student E,\n"
    again = rows_of(organiser.post("/organiser/roster", roster, "class.csv"))
    assert [bool(row["link"]) for row in again] == [False] * 4 + [True]
    assert "Student Z" in Visitor(club.site, links[0]["link"]).text("/me")
    for path in "/organiser/roster", "/organiser/links":
        assert organiser.post(path, roster, "class.csv").status_code == 303
        assert "there is no new CSV" in organiser.text("/organiser")
    renewed = rows_of(organiser.post("/organiser/links", all="yes"))
    assert [bool(row["link"]) for row in renewed] == [True, True, False, True, True]
    assert club.visitor().follow(links[0]["link"]).status_code == 403
    bad = organiser.post("/organiser/roster", b"\x00\x01", "class.xlsx")
    assert (bad.status_code, "save it as CSV" in bad.text) == (400, True)


@pytest.mark.slow
def test_a_download_is_matched_to_the_roster_and_displaces_no_later_upload(tmp_path):
    club = Club(tmp_path, bots=["random"], deals=2)
    organiser = club.visitor("Teacher", organiser=True)
    roster = b"id,name\n101,Student A\n102,Student B\n103,Student C\n"
    organiser.post("/organiser/roster", roster, "class.csv")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as canvas:
        canvas.writestr("astudent_101_5001_mine.py", b"import helper\n" + LOW)
        canvas.writestr("astudent_101_5002_helper.py", b"CARDS = 12\n")
        canvas.writestr("bstudent_102_5003_bot.ipynb", b"{}")
        canvas.writestr("xstranger_999_5004_bot.py", HIGH)
    page = organiser.answer_to("/organiser/download", buffer.getvalue(), "submissions.zip")
    assert "not on the roster" in page and "download: Student C" in page
    failed, waiting = page.split("These cannot play")[1].split("Being checked")
    assert "Student B" in failed and "notebook" in failed and "Student A" in waiting
    club.play()

    club.enter("Student A", HIGH)
    page = organiser.answer_to("/organiser/download", buffer.getvalue(), "submissions.zip")
    assert "unchanged since version 1" in page
    assert club.rows()["Student A"].version == 2
    assert organiser.post("/organiser/download", LOW, "bot.py").status_code == 400

    club.play_final()
    grades = rows_of(organiser.get("/organiser/grades.csv"))
    assert [row["status"] for row in grades] == ["played", "left out", "missing"]
    assert "notebook" in grades[1]["cause"]


def test_the_order_of_a_download_does_not_tell_who_is_who(tmp_path):
    """Matches are played, and so listed, in the order of the versions."""
    club = Club(tmp_path, bots=["random"], league={"aliases": True})
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for number in range(20):
            archive.writestr(f"Student {number:02}/bot.py", LOW)
    club.visitor("Teacher", organiser=True).post("/organiser/download", buffer.getvalue(), "a.zip")
    names = [members.find(club.league, id=v.uploader).name for v in versions.waiting(club.league)]
    assert len(names) == 20
    assert names != sorted(names)


@pytest.mark.parametrize("variant", ["smf", "starr", {"game": "smf", "match": 2}], ids=str)
def test_a_bots_output_does_not_tell_whose_real_name_comes_first(tmp_path, monkeypatch, variant):
    monkeypatch.setattr("arena.league.games.new_seed", map(str, range(1000)).__next__)
    club = Club(tmp_path, variants=[variant], deals=2)
    for name in "Ann", "Bob", "Cy":
        club.enter(name, bot(f"print(view.seat)\nreturn view.legal[0]  # {name}"))
    club.play()
    printed = club.league.sql("SELECT position, substr(output, 1, 1) FROM seats WHERE output != ''")
    assert {seat for position, seat in printed if position == 0} == {"0", "1"}
