"""Writing a bot in a real Chromium, against a league that is served under a path."""

import pytest
import test_league_browser
from clubs import BROKEN, HIGH, bot, free_port, served, write_config
from test_league_browser import assert_fits, assert_replays, expect

pytestmark = test_league_browser.pytestmark
browser, visit = test_league_browser.browser, test_league_browser.visit

SOON = {"timeout": 20_000}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("served"), free_port()
    config = write_config(folder, league={"url": f"http://127.0.0.1:{port}/class/arena"})
    with served(config, folder / "league", port=port) as server:
        yield server


@pytest.fixture
def link(server, request):
    return server.invite(request.node.name[:60])


def ready(page):
    expect(page.locator("#desk[data-ready]")).to_be_visible(**SOON)
    return page


def open_editor(page):
    page.get_by_role("link", name="Editor", exact=True).click()
    return ready(page)


def code(page):
    return page.evaluate("ace.edit('code').getValue()")


def write(page, source):
    page.locator("#code").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(source.decode())


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved", **SOON)


def test_a_member_tries_mends_and_enters_a_bot_by_keyboard(visit, link):
    page = open_editor(visit(link))
    outcome = page.locator("#outcome")
    expect(page.locator("#guide")).to_contain_text("view.opponent_may_hold")
    expect(page.locator("#guide")).to_contain_text("9 beats Ace")
    page.keyboard.press("Control+Enter")
    expect(outcome).to_contain_text("against random in 20 games", **SOON)
    assert_replays(page)

    write(page, BROKEN)
    page.keyboard.press("Control+Enter")
    expect(outcome).to_contain_text("ZeroDivisionError", **SOON)
    expect(page.locator(".ace_gutter-cell.ace_error")).to_have_text("4")
    expect(page.locator("#choice option")).to_contain_text(["forfeit"])
    assert_replays(page)
    page.get_by_role("button", name="Go to line 4").press("Enter")
    for _ in "1 / 0":
        page.keyboard.press("Backspace")
    page.keyboard.type("view.legal[-1]")
    assert code(page) == HIGH.decode()
    expect(page.locator(".ace_error")).to_have_count(0)

    page.keyboard.press("Escape")
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Enter it")).to_be_focused()
    page.keyboard.press("Enter")
    expect(outcome).to_contain_text("Version 1 passed its check", **SOON)


def test_it_fits_a_phone_and_works_in_a_plain_text_box(visit, link):
    page = open_editor(visit(link, width=390))
    page.get_by_label("Plain text box").check()
    page.locator("#plain").fill(bot("return (").decode())
    page.get_by_role("button", name="Try it").click()
    page.get_by_role("button", name="Go to line 4").click(**SOON)
    assert page.evaluate("getSelection().toString()").strip() == "return ("
    page.keyboard.insert_text("        return view.legal[-1]")
    page.get_by_role("button", name="Try it").click()
    page.get_by_role("link", name="Watch the").click(**SOON)
    expect(page.locator("#felt")).to_be_in_viewport()
    assert_fits(page)
    page.reload()
    expect(ready(page).locator("#plain")).to_have_value(HIGH.decode())


def test_a_draft_survives_a_quick_reload_and_a_tab_closed_offline(visit, link):
    page = open_editor(visit(link))
    write(page, b"# at once")
    page.wait_for_function("() => localStorage.length")
    page.reload()
    assert code(ready(page)) == "# at once"

    profile, address = page.context, page.url.partition("?")[0]
    profile.set_offline(True)
    write(page, b"# on the train")
    expect(page.locator("#trouble")).to_contain_text("kept in this browser")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#outcome")).to_contain_text("not answering")
    assert "train" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    page.close()
    profile.set_offline(False)
    page = profile.new_page()
    page.goto(address)
    assert code(ready(page)) == "# on the train"
    assert page.evaluate("localStorage.length") == 0


def test_two_tabs_lose_nothing(visit, link):
    one = open_editor(visit(link))
    write(one, b"# start")
    saved(one)
    other = one.context.new_page()
    other.goto(one.url)
    for page, text in (one, b"# one"), (ready(other), b"# other"):
        write(page, text)
        saved(page)
    expect(other.locator("#trouble")).to_contain_text("there are now two")
    for page, text in (one, "# one"), (other, "# other"):
        page.reload()
        assert code(ready(page)) == text


def test_the_next_person_sees_no_draft_and_its_author_gets_it_back(server, visit, link):
    page = open_editor(visit(link))
    other = page.context.new_page()
    other.on("dialog", lambda dialog: dialog.accept())
    other.goto(link)
    other.get_by_role("button", name="Sign out").click()
    other.goto(server.invite("The next person"))
    open_editor(other)
    page.evaluate("ace.edit('code').setValue('# hers')")
    expect(page.locator("#desk")).to_be_hidden()
    other.reload()
    assert "hers" not in code(ready(other))

    other.get_by_role("link", name="My bot").click()
    other.get_by_role("button", name="Sign out").click()
    other.goto(link)  # a new session, so her first tab's form token is out of date
    saved(page)
    expect(page.locator("#desk")).to_be_visible()
    assert code(open_editor(other)) == "# hers"
