"""Links, the deadline, the rules and the final, in a real Chromium against a served league."""

import json
import re
import shutil
import sqlite3
import subprocess
import time
import unicodedata
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest
from clubs import HIGH, LOW, RANDOM, SHORT_SMF, free_port, secret_of, served, write_config, zipped
from support import ROOT, invoke, wait_for, write
from test_league_browser import CHROMIUM, QUIET, SOON, assert_fits, downloaded, rows_in, send

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium")]


@pytest.fixture(scope="module")
def chromium():
    with playwright.sync_playwright() as driver:
        yield driver.chromium


@pytest.fixture
def visit(chromium):
    """Opens a page in a new profile, and waits until a link has signed in."""
    browser, troubles = chromium.launch(executable_path=CHROMIUM, args=QUIET), []

    def open_page(url, width=1280, **settings):
        page = browser.new_page(viewport={"width": width, "height": 1080}, **settings)
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        expect(page.get_by_text("Signing you in")).to_have_count(0, **SOON)
        page.wait_for_load_state()
        return page

    yield open_page
    browser.close()
    assert troubles == []


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A league for the tests that leave it open."""
    folder, plugin = tmp_path_factory.mktemp("served"), str(ROOT / "docs/examples/fifteen.py")
    config = write_config(folder, plugins=[plugin], variants=[SHORT_SMF, "fifteen"], deals=2)
    with served(config, folder / "league") as server:
        yield server


def click(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


@pytest.mark.parametrize("style", ["/join/#", "/join/"])
def test_after_signing_out_the_browser_offers_no_way_back_in(server, chromium, tmp_path, style):
    secret = secret_of(server.invite("Ann"))
    with chromium.launch_persistent_context(tmp_path, executable_path=CHROMIUM, args=QUIET) as lab:
        page = lab.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(server.address + style + secret)
        page.wait_for_url("**/me")
        copied = lab.cookies()
        click(page, "Sign out")
        expect(page.get_by_role("status").last).to_contain_text("signed out")
        while page.url != "about:blank":
            page.go_back()
            assert secret not in page.url + page.content()
        lab.add_cookies(copied)
        assert page.goto(f"{server.address}/me").status == 403
    with closing(sqlite3.connect(tmp_path / "Default" / "History")) as history:
        suggested = [url for (url,) in history.execute("SELECT url FROM urls WHERE NOT hidden")]
    assert f"{server.address}/me" in suggested
    assert not any(secret in url for url in suggested)


def test_without_scripts_a_link_is_pasted(server, visit):
    link = server.invite("Ann")
    page = visit(link, java_script_enabled=False)
    page.get_by_label("Paste your personal link").fill(link)
    page.keyboard.press("Enter")
    expect(page.locator("h2").first).to_have_text("Ann")


def test_someone_elses_link_asks_first_and_a_bad_one_says_so(server, visit):
    page = visit(server.invite("Ann"))
    page.goto(server.invite("Bo"))
    page.get_by_role("button", name="Switch").click()
    expect(page.locator("h2").first).to_have_text("Bo")
    page.goto(f"{server.address}/join/#wrong")
    expect(page.get_by_role("alert")).to_contain_text("This link does not work")


def test_a_member_replaces_her_own_link(server, visit):
    old = server.invite("Ann")
    page, left_open = visit(old, width=390), visit(old)
    click(page, "My link", "link")
    assert_fits(page)
    click(page, "Replace my link")
    new = page.locator("#link").input_value()
    page.reload()
    expect(page.locator("#link")).to_have_value(new)
    expect(left_open.get_by_role("alert")).to_contain_text("personal link", **SOON)
    expect(visit(old).get_by_role("alert")).to_contain_text("does not work")
    expect(visit(new).locator("h2").first).to_have_text("Ann")


@contextmanager
def caddy(folder, port, upstream, handle="handle"):
    """Plain HTTP on the loopback. Yields its log, which has every request."""
    config, log = folder / "Caddyfile", folder / "caddy.log"
    config.write_text(
        "{\nadmin off\nauto_https off\n}\n"
        f"http://127.0.0.1:{port} {{\nbind 127.0.0.1\nlog\n"
        f"{handle} {{\nreverse_proxy 127.0.0.1:{upstream}\n}}\n}}\n"
    )
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(folder))
    with log.open("w") as output:
        command = [shutil.which("caddy"), "run", "--config", config]
        process = subprocess.Popen(command, stdout=output, stderr=output, env=homes)
    try:
        wait_for(lambda: "serving initial configuration" in log.read_text())
        yield log
    finally:
        process.kill()
        process.wait()


@pytest.mark.skipif(not shutil.which("caddy"), reason="there is no Caddy")
def test_caddy_never_logs_a_link_even_on_a_502(tmp_path, visit, here):
    front, back = free_port(), free_port()
    config = write_config(tmp_path, league={"url": f"http://127.0.0.1:{front}"})
    with caddy(tmp_path, front, back) as log:
        with served(config, tmp_path / "league", port=back) as server:
            link = server.invite("Ann")
            page = visit(link)
            assert page.url == f"http://127.0.0.1:{front}/me"
            assert invoke("submit", write("bot.py", LOW.decode()), "--link", link).exit_code == 0
        with pytest.raises(urllib.error.HTTPError, match="502"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link)
        assert invoke("submit", "bot.py", "--link", link).exit_code == 2
        with page.expect_response("**/join/") as answer:
            page.evaluate("link => location.assign(link)", link)
        assert answer.value.status == 502

        def failed():
            lines = [json.loads(line) for line in log.read_text().splitlines(True) if "}\n" in line]
            return [line["request"]["uri"] for line in lines if line.get("status") == 502]

        wait_for(lambda: failed().count("/join/") >= 3 and "/api/me" in failed())
    assert secret_of(link) not in log.read_text()


@pytest.mark.skipif(not shutil.which("caddy"), reason="there is no Caddy")
@pytest.mark.parametrize("handle", ["handle /cs/war*", "handle_path /cs/war*"])
def test_the_site_lives_under_a_path_that_caddy_keeps_or_strips(tmp_path, visit, here, handle):
    front, back = free_port(), free_port()
    url = f"http://127.0.0.1:{front}/cs/war"
    config = write_config(tmp_path, bots=["random"], deals=2, league={"url": url})
    with caddy(tmp_path, front, back, handle) as log:
        with served(config, tmp_path / "league", port=back) as server:
            page = visit(link := server.invite("Ann"))
            page.wait_for_url(f"{url}/me")
            assert [cookie["path"] for cookie in page.context.cookies()] == ["/cs/war"]
            assert invoke("submit", write("bot.py", LOW.decode()), "--link", link).exit_code == 0
            expect(page.locator("#status")).to_contain_text("Version 1 passed", timeout=60_000)
            wait_for(server.rests)
            for name in "Standings", "Rules", "Replays", "Watch":
                page.get_by_role("link", name=name).first.click()
            expect(page.locator("#viewer")).to_be_visible()
            assert page.goto(url).ok

            organiser = visit(server.organiser_link)
            large = zipped({"Bo.py": LOW, "Cy.py": LOW, "Cy.txt": bytes(25_000_000)})
            send(organiser, "Take it in", "class.zip", large)
            expect(organiser.locator("#outcomes")).to_contain_text("Bo")

            direct = visit(link.replace(str(front), str(back)))
            direct.wait_for_url(f"http://127.0.0.1:{back}/cs/war/me")
            expect(direct.locator("#status")).to_contain_text("Version 1 passed")
        asked = re.findall(r'"uri":"(.*?)"', log.read_text())
    assert len(asked) > 10
    assert [path for path in asked if not path.startswith("/cs/war")] == []


def test_a_deadline_is_set_and_read_in_each_persons_own_time(server, visit):
    organiser = visit(server.organiser_link, timezone_id="Europe/Amsterdam")
    expect(organiser.get_by_label("Time zone")).to_have_value("Europe/Amsterdam")
    organiser.get_by_label("leave it empty").fill("2101-05-17T23:59")
    click(organiser, "Set the deadline")
    expect(organiser.get_by_label("leave it empty")).to_have_value("2101-05-17T23:59")
    last_second = datetime(2101, 5, 17, 21, 59, 59, tzinfo=UTC).timestamp()
    assert last_second < server.contest.deadline < last_second + 1

    student = visit(server.invite("Ann"), width=390, timezone_id="Asia/Shanghai")
    facts = student.locator("#facts")
    expect(facts).to_contain_text(re.compile(r"18 May 2101, 05:59 GMT\+8, in [\d,]+ days"))
    assert_fits(student)
    server.contest.set(deadline=time.time() + 3 * 86_400 + 4.5 * 3_600)
    expect(facts).to_contain_text("GMT+8, in 3 days and 4 hours", **SOON)

    student.locator("[type=file]").set_input_files(server.log)  # which keeps the form on the page
    server.contest.set(deadline=60.0)
    click(student, "Upload")
    expect(student.get_by_role("alert")).to_have_text("Entries closed on 1 Jan 1970, 08:01 GMT+8.")
    server.contest.set(deadline=None)


def test_reloading_repeats_nothing_and_a_name_is_added_once(server, visit):
    page, posts = visit(server.organiser_link), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))

    def assert_reloads_alike():
        link, sent = page.locator("#link").input_value(), len(posts)
        page.reload()
        assert (page.locator("#link").input_value(), len(posts)) == (link, sent)
        click(page, "Back to your page", "link")
        return link

    page.get_by_label("Add one by name").fill("Zoë")
    click(page, "Add, and show the link")
    assert_reloads_alike()
    click(page, "New link for Zoë")
    link = assert_reloads_alike()
    page.get_by_label("Add one by name").fill(unicodedata.normalize("NFD", "Zoë"))
    click(page, "Add, and show the link")
    expect(page.get_by_role("alert")).to_contain_text("already someone")
    expect(visit(link).locator("h2").first).to_have_text("Zoë")


def test_celik_is_listed_before_young(server, visit):
    for name in "Young", "Çelik", "Cole":
        server.invite(name)
    names = visit(server.organiser_link).locator(".members tbody th a").all_inner_texts()
    assert names.index("Çelik") + 1 == names.index("Cole") < names.index("Young")


def test_the_rules_are_on_the_site_and_fit_a_phone(server, visit):
    page = visit(server.address, width=390)
    click(page, "Rules", "link")
    for text in "max_rounds: 12", "9 beats Ace", "An Ace counts 1.", "1,024 MB":
        expect(page.locator("main")).to_contain_text(text)
    assert_fits(page)


def test_a_match_whose_folder_is_gone_shows_no_path(server, visit):
    wait_for(server.rests, 60)
    shutil.rmtree(server.league.run_folder(1))
    page = visit(f"{server.address}/matches/1")
    expect(page.get_by_role("alert")).to_be_visible()
    assert str(server.data) not in page.content()


def test_a_projector_shows_all_of_forty(tmp_path, visit):
    names = [f"Student {number} " + "Placeholder-Longname " * (number % 3) for number in range(40)]
    bots = [{"use": "random", "name": name.strip()} for name in names]
    with served(write_config(tmp_path, bots=bots, deals=1), tmp_path / "league") as server:
        page = visit(server.address, width=1920)
        expect(page.locator(".standings tbody tr")).to_have_count(40, **SOON)
        expect(page.locator(".standings tbody tr").nth(17)).to_be_in_viewport()
        click(page, "Projector view", "link")
        rows = page.locator(".board li")
        expect(rows).to_have_count(40)
        for width, height in (1920, 1080), (1024, 768):
            page.set_viewport_size({"width": width, "height": height})
            for row in rows.all():
                expect(row).to_be_in_viewport(ratio=0.99)
            size = rows.first.evaluate("row => parseFloat(getComputedStyle(row).fontSize)")
            assert size > height / 45


def test_after_the_final_the_front_page_has_the_result_and_the_organiser_grades(tmp_path, visit):
    (tmp_path / "roster.csv").write_text("id,name,alias\n1,Ann,Owl\n2,Bo,Elk\n3,Cy,Fox\n")
    config = write_config(tmp_path, roster="roster.csv", deals=1, league={"aliases": True})
    with served(config, tmp_path / "league") as server:
        for name, source in ("Ann", HIGH), ("Bo", RANDOM):
            server.upload(server.invite(name), source)
        wait_for(server.rests, 60)
        front, page = visit(server.address), visit(server.organiser_link)
        expect(page.locator("#grades")).to_contain_text("there are none until it is over")
        stale = visit(server.organiser_link)
        stale.route(f"{server.address}/organiser", lambda route: route.abort())

        assert invoke("league", "final", "--data", server.data, "--workers", 1).exit_code == 0
        expect(front.locator("#state")).to_contain_text("The final:", **SOON)
        expect(front.locator(".verdict")).to_contain_text("was too close to call")
        grades = rows_in(downloaded(page, page.get_by_role("button", name="the marks").click))
        assert [row["status"] for row in grades.values()] == ["played", "played", "missing"]

        expect(page.get_by_role("button", name="Remove the entry")).to_have_count(0)
        click(stale, "Remove the entry of Ann")
        expect(stale.get_by_role("alert")).to_contain_text("To reopen the entries")
        assert server.entrant("Ann").playing
        roster = "Load, and get the links", "class.csv", b"id,name,alias\n1,Ann,Heron\n"
        downloaded(page, lambda: send(page, *roster))
        expect(front.locator(".standings")).to_contain_text("Heron", **SOON)
        click(page, "Set the deadline")
        expect(page.get_by_role("alert")).to_contain_text("too late to set a deadline")
