"""A member's versions, faults and old games, in a real Chromium against a served league."""

import shutil
import sys

import pytest
import test_league_browser
from clubs import BROKEN, HIGH, LOW, RANDOM, RARELY_BROKEN, Club, bot, served, write_config
from support import ROOT, invoke, wait_for
from test_league_browser import SOON, assert_fits, assert_replays, expect, send
from test_league_member import BEATS_HIGHEST, OLD_OUTPUT

from arena.league import members, versions

pytestmark = test_league_browser.pytestmark
browser, visit = test_league_browser.browser, test_league_browser.visit


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with served(write_config(folder, bots=["highest"], deals=4), folder / "league") as server:
        yield server


@pytest.fixture
def ann(server, visit, request):
    """A new member's page. Afterwards her bot leaves, so that each test has the same field."""
    page = visit(server.invite(f"Ann {request.node.name}"[:60]), width=390)
    expect(page.locator("#status")).to_contain_text("No bot yet")
    yield page
    for member in members.competing(server.league):
        versions.remove_entry(server.league, server.entrant(member.name))


def upload(page, source, then, name="bot.py"):
    send(page, "Upload", name, source)
    expect(page.locator("#status")).to_contain_text(then, **SOON)


def go_back(page, number, then):
    page.get_by_role("button", name=f"Go back to version {number}").click()
    expect(page.locator("#status")).to_contain_text(then, **SOON)


def rests(server, page):
    wait_for(server.rests)
    expect(page.locator("#status .figures")).to_be_visible(**SOON)
    page.reload()


def test_a_new_docstring_is_the_same_bot(server, ann):
    upload(ann, RANDOM, "Version 1 passed")
    rests(server, ann)
    figures = ann.locator("#status .figures").text_content()
    upload(ann, b'"""Lucky now?"""\n' + RANDOM, "Its code is that of version 1", "lucky.py")
    expect(ann.locator("#status .figures")).to_have_text(figures)
    expect(ann.locator("#quota")).to_contain_text("19 of 20")


def test_going_back_shows_that_versions_faults(server, ann):
    upload(ann, RARELY_BROKEN, "Version 1 passed")
    rests(server, ann)
    upload(ann, HIGH, "Version 2 passed")
    details = ann.locator("#details")
    expect(details).to_contain_text("It has forfeited no game")
    assert_fits(ann)
    go_back(ann, 1, "Version 3 passed")
    expect(details).to_contain_text("8 games in the standings.")
    expect(details).to_contain_text("A move takes it")
    upload(ann, b"# a comment\n" + RARELY_BROKEN, "Version 4 passed")
    expect(details).to_contain_text("8 games in the standings")
    expect(details).to_contain_text("played as version 1")
    expect(ann.get_by_role("button", name="Go back")).to_have_count(1)


def test_two_versions_get_one_verdict(tmp_path, visit):
    with served(write_config(tmp_path, bots=["random"], deals=60), tmp_path / "league") as server:
        page = visit(server.invite("Ann"))
        for number, source in enumerate([RANDOM, HIGH], 1):
            upload(page, source, f"Version {number} passed")
            rests(server, page)

        def leader():
            said = page.locator(".comparison b").text_content()
            return None if "cannot tell" in said else "better" in said

        first = leader()
        go_back(page, 1, "Version 3 passed")
        assert leader() == (None if first is None else not first)
        go_back(page, 2, "Version 4 passed")
        assert leader() == first


def test_one_game_repeated_is_said_to_be_that(server, ann):
    for number, source in enumerate([HIGH, BEATS_HIGHEST], 1):
        upload(ann, source, f"Version {number} passed")
        rests(server, ann)
    expect(ann.locator(".comparison")).to_contain_text("cannot tell")
    expect(ann.locator(".comparison")).to_contain_text("Games that repeat count once")
    ann.get_by_role("link", name="Standings").click()
    expect(ann.locator("#results")).to_contain_text("The same games were repeated")
    expect(ann.locator("#results")).to_contain_text("No bot can be told apart")


def test_a_wrong_ending_is_named_and_the_red_box_goes_with_a_good_upload(ann):
    upload(ann, LOW, "Version 1 passed")
    upload(ann, LOW, "drop the .txt", "bot.py.txt")
    upload(ann, BROKEN, "Version 3 failed")
    upload(ann, LOW, "Version 4 passed")
    expect(ann.locator("#status .failed")).to_have_count(0)


def test_her_page_names_only_her_own_files(server, ann):
    noisy = "warnings.warn('careful')\ntraceback.print_stack()\nreturn view.legal[0]"
    upload(ann, bot(noisy, top="import traceback, warnings"), "Version 1 passed", "bot (1).py")
    rests(server, ann)
    pages = [ann.locator("main").text_content()]
    assert "bot (1).py:4: UserWarning: careful" in pages[0]
    upload(ann, bot("for _ in range(10**9): pass"), "Version 2 failed", "bot (2).py")
    pages.append(ann.locator("main").text_content())
    assert "bot (2).py:4" in pages[1]

    server.league.sql("UPDATE seats SET output = ?", OLD_OUTPUT)
    ann.reload()
    pages.append(ann.locator("main").text_content())
    assert 'File "lib/mine.py"' in pages[2]
    for path in "/tmp", "/srv", "/opt", str(ROOT), sys.base_prefix:
        assert not any(path in page for page in pages)


def test_a_match_whose_folder_is_gone_names_no_path(server, ann, visit):
    upload(ann, LOW, "Version 1 passed")
    rests(server, ann)
    last = server.league.value("SELECT max(id) FROM matches")
    shutil.rmtree(server.league.run_folder(last))
    stranger = visit(f"{server.address}/matches/{last}")
    expect(stranger.get_by_role("alert")).to_contain_text("These games cannot be read")
    assert str(server.data) not in stranger.content()
    assert ann.reload().ok


def test_each_fault_has_its_own_games_last_words_and_leads_to_that_game(server, ann):
    """Both games of each deal are forfeited, each by another error."""
    source = bot(
        "print('chatter ' * 100)\n"
        "self.tops = getattr(self, 'tops', '') + view.opponent_may_hold[-1:]\n"
        "if self.tops == 'AAKKQQJ':\n"
        "    print('last words in seat', view.seat)\n"
        "    raise [KeyError, OSError][view.seat](f'error in seat {view.seat}')\n"
        "return view.legal[0]"
    )
    upload(ann, source, "Version 1 passed")
    rests(server, ann)
    for seat in 0, 1:
        entry = ann.locator("#details .entry", has_text=f"error in seat {seat}")
        entry.get_by_text("What it printed last in that game").click()
        printed = entry.locator("details pre").inner_text()
        assert printed.startswith("[earlier output is cut]")
        assert printed.strip().endswith(f"last words in seat {seat}")
        entry.get_by_role("link", name="Watch the first").click()
        assert_replays(ann)
        expect(ann.locator("#now")).to_contain_text(f"error in seat {seat}")
        expect(ann.locator("pre", has_text=f"last words in seat {seat}").first).to_be_visible()
        assert_fits(ann)
        ann.get_by_role("link", name="My bot").click()


def test_she_can_go_back_to_a_version_whose_games_were_freed(tmp_path, visit):
    club = Club(tmp_path, bots=["highest"], deals=2, league={"old_games_mb": 0})
    for source in RANDOM, LOW:
        club.enter("Ann", source)
        club.play()
    club.engine.tidy()
    with served(club.config, club.data) as server:
        page = visit(server.invite("Ann"))
        go_back(page, 1, "Its code is that of version 1")
        expect(page.locator("#status")).to_contain_text("4 games", **SOON)
        page.get_by_role("link", name="All the matches").click()
        expect(page.locator("#matches li")).to_have_count(2)
        expect(page.locator("#matches li").last).to_contain_text("too old to watch")
        assert invoke("verify", club.data).exit_code == 0


def test_a_command_writes_while_the_site_does(server, ann):
    send(ann, "Upload", "bot.py", RANDOM)
    for number in range(10):
        assert invoke("league", "invite", f"Guest {number}", "--data", server.data).exit_code == 0
    rests(server, ann)
    assert not versions.waiting(server.league)
    assert server.league.value("SELECT * FROM pragma_integrity_check") == "ok"
