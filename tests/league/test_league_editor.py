"""Drafts, tries and entering, through the requests that the editor's script makes."""

import io
import json
import os
import re
import shutil
import tempfile
import time
import zipfile
from html import unescape
from itertools import count
from pathlib import Path

import psutil
import pytest
from clubs import BROKEN, HIGH, LOW, RANDOM, SHORT_SMF, Club, Visitor, bot, new_link
from desks import Tab
from support import ROOT, wait_for

from arena.league import drafts, tries, versions
from arena.league.site.editor import view_fields

NAMES = map("Student {}".format, count())
WITH_HELPER = {
    "bot.py": bot("return helper.pick(view)", top="import helper"),
    "helper.py": b"def pick(view):\r\n    return view.legal[0]\r\n",
    "weights.bin": b"\0\xff" * 10,
}


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    variants = [
        SHORT_SMF,
        {"game": "more-war", "name": "four", "rules": {"players": 4, "max_rounds": 9}},
    ]
    club = Club(tmp_path_factory.mktemp("club"), variants=variants, bots=["random", "sniper"])
    yield club
    club.engine.stop()


@pytest.fixture
def name():
    return next(NAMES)


@pytest.fixture
def ann(club, name):
    return club.visitor(name).client


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def words(answer):
    return " ".join(unescape(re.sub("<[^>]*>", "", answer["html"])).split())


def texts(club, name):
    kept = drafts.drafts_of(club.league, club.member(name).id, club.contest.id)
    return [draft.files["bot.py"] for draft in kept]


def entered(club, tab):
    response = tab.send("enter")
    club.engine.check_uploads()
    return tab.wait(response)


def test_the_editor_opens_the_latest_draft_or_else_version_or_else_the_starter(club, name, ann):
    assert Tab(ann).files == {"bot.py": RANDOM.decode()}
    club.upload(name, HIGH, "high.py")
    assert Tab(ann).files == {"high.py": HIGH.decode()}
    Tab(ann, "?starter=smf").type("</script> é\n").save()
    assert Tab(ann).files == {"bot.py": "</script> é\n"}


def test_opening_a_version_and_changing_it_keeps_the_earlier_draft(club, name, ann):
    first = Tab(ann).type("first").save()
    club.upload(name, HIGH)
    Tab(ann, "?version=1").type("second").save()
    assert texts(club, name) == ["second", "first"]
    assert Tab(ann, f"?draft={first.id}").files == {"bot.py": "first"}


def test_two_tabs_that_change_one_draft_make_two(club, name, ann):
    Tab(ann).type("start").save()
    one, other = Tab(ann, name="one"), Tab(ann, name="other")
    one.type("one").save()
    other.type("other").save().type("other again").save()
    one.type("one again").save()
    assert texts(club, name) == ["one again", "other again"]


def test_a_save_that_is_unanswered_or_late_makes_no_second_draft(club, name, ann):
    tab = Tab(ann)
    tab.type("unanswered").send("save")
    tab.type("latest").save()
    tab.send("save", stamp="tab:1", files={"bot.py": "late"})
    assert texts(club, name) == ["latest"]


def test_the_page_warns_before_the_oldest_draft_makes_way(club, name, ann, monkeypatch):
    monkeypatch.setattr(drafts, "MOST_DRAFTS", 2)
    for text in "abc":
        tab = Tab(ann, "?starter=smf")
        assert ("is deleted" in tab.page) == (text == "c")
        tab.type(text).save()
    assert texts(club, name) == ["c", "b"]


def test_nobody_else_can_read_or_change_a_draft(club, name, ann):
    own, bob = Tab(ann).type("secret").save(), club.visitor(next(NAMES)).client
    other = Tab(bob, f"?draft={own.id}")
    assert "secret" not in other.page
    assert other.opened["key"] != own.opened["key"]
    assert other.type("mine").send("save", id=own.id, was=own.was).json["id"] != own.id
    assert texts(club, name) == ["secret"]
    # Her tab is still open when he signs in on that browser.
    assert other.send("save", owner=own.opened["owner"]).status_code == 403


def test_a_rivals_version_cannot_be_a_drafts_base(club, name, ann):
    rivals = club.upload(next(NAMES), zipped(WITH_HELPER), "bot.zip")
    for to in "save", "enter":
        assert "not yours" in Tab(ann).type(LOW).send(to, base=rivals.id).json["error"]


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"files": {"bot.py": "#" * 200_001}}, 413, "200 kB"),
        ({"files": {"bot.py": 3}}, 422, "not a draft"),
        ({"stamp": "x"}, 422, "not a draft"),
        ({"base": 2**63, "house": "random", "variant": "smf"}, 422, "not a draft"),
        ({"house": "Student 0", "variant": "smf"}, 422, "house bot"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(ann, change, status, cause):
    response = Tab(ann).send("try_draft", **change)
    assert response.status_code == status
    assert cause in response.json["error"]


def test_a_version_that_cannot_be_read_says_so(club, name, ann):
    club.upload(name, b"no zip", "bot.zip")
    tab = Tab(ann)
    assert "That version cannot be opened" in tab.page
    assert (tab.files, tab.opened["base"]) == ({"bot.py": RANDOM.decode()}, None)


def test_entering_a_changed_helper_keeps_every_other_file(club, name, ann):
    first = club.upload(name, zipped(WITH_HELPER), "mine.zip")
    tab = Tab(ann)
    assert list(tab.files) == ["bot.py", "helper.py"]
    assert "weights.bin" in tab.page
    tab.send("enter")
    assert versions.versions_of(club.league, first.entrant) == [first]
    tab.type("def pick(view): return view.legal[-1]", "helper.py").send("enter")
    second = versions.numbered(club.league, first.entrant, 2)
    with zipfile.ZipFile(io.BytesIO(versions.stored_file(club.league, second))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert files == WITH_HELPER | {"helper.py": tab.files["helper.py"].encode()}


def test_the_views_fields_come_from_the_games_own_class(club):
    fields = {field.name: field for field in view_fields(club.live.plan.variants[0].rules)}
    assert list(fields) == list(club.live.plan.variants[0].rules.view_type.__struct_fields__)
    assert fields["table"].about == "What this seat has laid this round, in order."
    assert fields["decision"].example in ("'flip'", "'stake'")


@pytest.mark.slow
def test_a_try_gives_a_score_a_replay_and_the_output_and_stores_nothing(club, name, ann):
    tab = Tab(ann).type(bot("print('<b>hello')\nreturn self.rng.choice(view.legal)"))
    before = {path: path.stat().st_size for path in club.data.rglob("*")}
    answer = tab.play()
    assert re.search(r"scored \d+% against random in 20 games of smf.* from \d+% to", words(answer))
    assert "&lt;b&gt;hello" in answer["html"]
    assert 'id="replay-' in answer["viewer"]
    assert {path: path.stat().st_size for path in club.data.rglob("*")} == before
    assert versions.versions_of(club.league, club.entrant(name).id) == []
    assert tab.play()["viewer"] != answer["viewer"]
    assert "in 40 games of four" in words(tab.play("random", "four"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "error"),
    [
        (bot("return ("), "SyntaxError: '(' was never closed (bot.py:4)"),
        (bot(top="import nowhere"), "(bot.py:5)"),
        (BROKEN, "ZeroDivisionError: division by zero (bot.py:4)"),
        (bot("return 'Z'"), "played 'Z'; the legal moves were 9, T, J, Q, K, A (bot.py:"),
        (bot("for _ in range(10**9): pass"), "for one move (move_seconds) (bot.py:4)"),
        (bot("print(__file__)\nopen(__file__ + 'x')"), "'bot.pyx' (bot.py:5)"),
        (b"", "It did not load"),
        (RANDOM + b"Mine.games = ('starr',)", "It does not play smf"),
    ],
)
def test_an_error_is_told_with_its_line_and_no_path(ann, source, error):
    answer = Tab(ann).type(source).play()
    assert error in answer["errors"][0]
    assert error in words(answer)
    assert not re.search(f"{tempfile.gettempdir()}|{ROOT}", str(answer))


@pytest.mark.slow
def test_an_error_in_a_helper_names_that_file(club, name, ann):
    club.upload(name, zipped(WITH_HELPER), "mine.zip")
    answer = Tab(ann).type("def pick(view):\n\n    return {}[1]", "helper.py").play()
    assert answer["errors"][0].endswith("(helper.py:3)")


@pytest.mark.slow
def test_a_notebook_opens_as_its_code_and_its_errors_name_those_lines(club, name, ann):
    cells = [{"cell_type": "code", "source": text} for text in ("%pip list", BROKEN.decode())]
    club.upload(name, json.dumps({"cells": cells}).encode(), "mine.ipynb")
    tab = Tab(ann)
    line = tab.files["mine.py"].splitlines().index("        return 1 / 0") + 1
    assert f"(mine.py:{line}" in tab.play()["errors"][0]
    tab.type(tab.files["mine.py"].replace("1 / 0", "view.legal[0]"), "mine.py")
    assert "scored" in words(tab.play())


@pytest.mark.slow
def test_a_program_opens_on_the_file_that_it_runs(club, name, ann):
    example = ROOT / "docs/examples/javascript"
    club.upload(name, zipped({f.name: f.read_bytes() for f in example.iterdir()}), "bot.zip")
    tab = Tab(ann)
    assert list(tab.files) == ["bot.js", "bot.yaml"]
    if shutil.which("node"):
        assert "scored" in words(tab.type(tab.files["bot.js"] + "\n", "bot.js").play())
        assert "SyntaxError" in words(tab.type("}", "bot.js").play())


@pytest.mark.slow
def test_tries_have_a_limit_and_go_one_at_a_time(club, name, ann, monkeypatch):
    monkeypatch.setattr(tries, "MOST_AN_HOUR", 1)
    tab = Tab(ann).type(bot(top="import time; time.sleep(0.1)"))
    asked = tab.ask()
    wait_for(lambda: club.engine.tries.latest(club.member(name).id).began)
    assert "still being played" in tab.ask().json["error"]
    assert club.visitor(next(NAMES)).get(asked.json["next"]).status_code == 410
    assert "Tries left in this hour: 0" in words(tab.wait(asked))
    assert "The limit is 1 tries an hour" in tab.ask().json["error"]


@pytest.mark.slow
def test_slow_tries_hold_up_neither_a_quick_one_nor_a_check(club, name, ann, monkeypatch):
    monkeypatch.setattr(tries, "_QUICK_SECONDS", 0.1)
    slow = [Tab(club.visitor(next(NAMES)).client) for _ in range(tries.QUICK_WORKERS)]
    asked = [tab.type(bot(top="import time; time.sleep(8); 1 / 0")).ask() for tab in slow]
    assert "scored" in words(Tab(ann).play())
    assert all(t.client.get(a.json["next"]).status_code == 202 for t, a in zip(slow, asked))
    assert "passed its check" in words(entered(club, Tab(ann)))


@pytest.mark.slow
def test_entering_is_an_upload_with_its_check_and_deadline(tmp_path):
    club = Club(tmp_path)
    tab = Tab(club.visitor("Ann").client)
    assert "Version 1 passed its check" in words(entered(club, tab.type(HIGH)))
    assert "This is version 1 already" in words(entered(club, tab))
    failed = entered(club, tab.type(BROKEN))
    assert "Version 2 failed its check. Your earlier version still plays" in words(failed)
    assert "(bot.py:4)" in failed["errors"][0]
    club.contest.set(deadline=time.time() - 1)
    assert "Entries closed" in tab.type(LOW).send("enter").json["error"]
    assert "scored" in words(tab.play())
    club.engine.stop()


@pytest.fixture
def term(tmp_path):
    closed = {"name": "Closed", "deadline": "2001-05-17 23:59 UTC"}
    later = {"name": "Later", "opens": "2101-05-17 23:59 UTC"}
    return Club(tmp_path, league={"contests": [{"name": "Open"}, closed, later]})


def test_a_tab_keeps_to_its_contest_and_to_that_ones_dates(term):
    ann = term.visitor("Ann").client
    first = Tab(ann, "?contest=1").type(HIGH)
    second = Tab(ann, "?contest=2").type(LOW).save()
    assert 'id="enter"' in first.page
    assert 'id="enter"' not in second.page
    assert first.save().send("enter").status_code == 202
    assert "Entries closed" in second.send("enter").json["error"]
    assert Tab(ann, "?contest=1").files == {"bot.py": HIGH.decode()}
    assert Tab(ann, "?contest=2").files == {"bot.py": LOW.decode()}
    assert ann.get("/me/editor?contest=3").status_code == 404


def test_teammates_share_versions_but_not_drafts(term):
    roster = b"name,id,team\nAnn,1,Owls\nBo,2,Owls\n"
    term.visitor("Teacher", organiser=True).post("/organiser/roster", roster, "class.csv")
    ann, bo = (term.visitor(name).client for name in ("Ann", "Bo"))
    tab = Tab(ann, "?contest=1").type(HIGH).save()
    assert Tab(bo, "?contest=1").files == {"bot.py": RANDOM.decode()}
    tab.send("enter")
    assert Tab(bo, "?contest=1").files == {"bot.py": HIGH.decode()}


def test_an_assistant_can_neither_save_nor_try_nor_enter(club, ann):
    tab = Tab(ann).type(HIGH)
    assistant = Visitor(club.site, new_link(club.league, "Assistant", role="assistant"))
    assert "/me/editor" not in assistant.text("/organiser")
    tab.client, tab.opened["token"] = assistant.client, assistant.token
    for to in "save", "try_draft", "enter":
        assert "an assistant's link" in tab.send(to).json["error"]


@pytest.mark.slow
def test_a_try_is_played_at_a_lower_priority_than_the_site(ann):
    Tab(ann).play()
    workers = [p for p in psutil.Process().children() if "league.tries" in " ".join(p.cmdline())]
    family = [one for worker in workers for one in (worker, *worker.children(recursive=True))]
    assert len(family) > 1
    assert {one.nice() for one in family} == {min(19, psutil.Process().nice() + 5)}
    for session in filter(Path.exists, (Path(f"/proc/{w.pid}/autogroup") for w in workers)):
        assert session.read_text().endswith("nice 5\n") or os.geteuid()  # others may be refused


@pytest.mark.slow
def test_the_processes_of_earlier_tries_do_not_pile_up(tmp_path):
    club, counts = Club(tmp_path), []
    tab = Tab(club.visitor("Ann").client)
    others = set(psutil.Process().children(recursive=True))
    for number in range(5):
        tab.type(bot(top=f"NUMBER = {number}")).play()
        counts.append(len(set(psutil.Process().children(recursive=True)) - others))
    club.engine.stop()
    assert counts[-1] <= counts[0] + 2
