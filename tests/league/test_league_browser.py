"""A member, a spectator and the organiser, in a real Chromium against a served league."""

import csv
import os
import shutil
import zipfile

import pytest
from clubs import BROKEN, HIGH, LOW, RANDOM, RARELY_BROKEN, served, write_config
from support import invoke, wait_for

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--no-first-run"]

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium")]

SOON = {"timeout": 60_000}
MARKUP = "Student <img src=x onerror=hit()> {{7*7}}"
LONG = "Student B " + "Placeholder-Longname " * 3 + "W" * 25


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a page in a new profile. A script's error, or a request elsewhere, fails the test."""
    troubles, profiles = [], []

    def open_page(url, width=1280):
        profiles.append(profile := browser.new_context(viewport={"width": width, "height": 1080}))
        page, origin = profile.new_page(), "/".join(url.split("/")[:3])
        page.on("pageerror", troubles.append)
        page.on("console", lambda said: "Content Security" in said.text and troubles.append(said))
        page.on("request", lambda r: r.url.startswith(origin) or troubles.append(r.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        return page

    yield open_page
    for profile in profiles:
        profile.close()
    assert troubles == []


def send(page, button, name, data):
    form = page.locator("form", has=page.get_by_role("button", name=button, exact=True))
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    form.locator("input[type=file]").set_input_files(file)
    form.locator("button").click()


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.path()


def rows_in(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def assert_replays(page):
    expect(page.locator("#now")).to_contain_text("dealt")
    page.locator("#felt").focus()
    page.keyboard.press("End")
    expect(page.locator("#now")).not_to_contain_text("dealt")


def test_a_member_goes_from_the_link_to_a_better_bot(tmp_path, visit):
    house = ["highest", {"use": "highest", "name": "highest again"}]
    config = write_config(tmp_path, bots=house, deals=60, league={"upload_mb": 1})
    with served(config, tmp_path / "league") as server:
        page = visit(server.invite(MARKUP), width=390)
        assert page.url == f"{server.address}/me"
        expect(page.locator("h2").first).to_have_text(MARKUP)
        status = page.locator("#status")

        starter = downloaded(page, page.get_by_role("link", name="Download the starter").click)
        send(page, "Upload", "bot.py", starter.read_bytes())
        expect(status).to_contain_text("Version 1 passed its check", **SOON)
        expect(status).to_contain_text("240 games", **SOON)
        send(page, "Upload", "bot.py", BROKEN)
        expect(status).to_contain_text("Version 1 still plays", **SOON)
        expect(status).to_contain_text("ZeroDivisionError: division by zero (bot.py:4)")
        expect(page.locator("#quota")).to_contain_text("19 of 20")
        send(page, "Upload", "large.py", b"#" * 1_000_001)
        assert "limit of 1 MB" in page.locator("[type=file]").evaluate("e => e.validationMessage")

        # With some luck, or all its games would be one game, which settles nothing.
        lucky = RARELY_BROKEN.replace(b"view.legal[0]", b"self.rng.choice(view.legal[:2])")
        send(page, "Upload", "bot.py", lucky)
        expect(status).to_contain_text("Version 3 is really worse than version 1", **SOON)
        expect(page.locator("#details")).to_contain_text("raise ValueError('private message')")
        page.get_by_text("What it printed last in that game").click()
        expect(page.locator("#details details pre").first).to_contain_text("private output")
        expect(page.locator("#details")).to_contain_text("A move takes it")
        assert_fits(page)
        page.get_by_role("link", name="Watch the first").click()
        assert_replays(page)
        expect(page.locator("#now")).to_contain_text("private message")
        assert_fits(page)

        page.get_by_role("link", name="My bot").click()
        with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
            archive.writestr("mine/bot.py", RANDOM)
        send(page, "Upload", "mine.zip", (tmp_path / "mine.zip").read_bytes())
        expect(status).to_contain_text("Version 4 is really better than version 3", **SOON)
        expect(page.locator(".versions .range")).to_have_count(3)
        kept = downloaded(page, page.get_by_role("link", name="The file of version 2").click)
        assert kept.read_bytes() == BROKEN

        page.locator("#opponents").get_by_role("link", name="highest again").click()
        expect(page.locator("#matches li").first).to_contain_text("highest again")
        page.get_by_role("link", name="Standings").click()
        expect(page.locator("tr.own")).to_contain_text(MARKUP)
        page.get_by_role("link", name="Crosstable").click()
        expect(page.locator("tr.own bdi")).to_have_attribute("title", MARKUP)
        page.get_by_role("link", name="My bot").click()
        page.get_by_role("button", name="Sign out").click()
        assert page.goto(f"{server.address}/me").status == 403


def test_an_update_keeps_what_the_reader_is_doing(tmp_path, visit):
    def update(page, part):
        """As if the part had changed on the server."""
        page.evaluate("id => (served.set(id, ''), refresh())", part)

    with served(write_config(tmp_path, deals=12), tmp_path / "league") as server:
        server.upload(link := server.invite("Student A"), RARELY_BROKEN)
        wait_for(server.rests, 60)
        page = visit(link)
        page.locator("[type=file]").set_input_files(tmp_path / "contest.yaml")
        page.get_by_text("The first of what it printed").click()
        output = page.locator("#details pre").last
        output.evaluate("pre => pre.scrollTo(0, 80)")
        scrolled = page.evaluate("scrollY")
        for part in "upload", "details":
            update(page, part)
        assert (output.evaluate("pre => pre.scrollTop"), page.evaluate("scrollY")) == (80, scrolled)
        expect(page.get_by_text("The first of what it printed")).to_be_focused()
        assert page.locator("[type=file]").input_value().endswith("contest.yaml")
        page.locator("#details pre").first.select_text()
        update(page, "details")
        assert "raise ValueError" in page.evaluate("String(getSelection())")

        page.goto(f"{server.address}/matches?bot=Student A&opponent=random")
        oldest = page.locator("#matches a").last
        assert page.locator("#matches a").count() > 1
        oldest.focus()
        update(page, "matches")
        expect(oldest).to_be_focused()


def test_a_double_click_does_not_lose_the_links(tmp_path, visit):
    (tmp_path / "roster.csv").write_text("id,name\n1,Student A\n")
    with served(write_config(tmp_path, roster="roster.csv"), tmp_path / "league") as server:
        page, posts = visit(server.organiser_link), []
        page.on("request", lambda request: request.method == "POST" and posts.append(request))
        button = page.get_by_role("button", name="Get links for those without")
        links = rows_in(downloaded(page, lambda: button.dblclick(delay=100)))
        assert len(posts) == 1
        expect(visit(links["Student A"]["link"]).locator("#status")).to_contain_text("No bot yet")


def test_a_spectator_watches_the_standings_move_by_keyboard(tmp_path, visit):
    (tmp_path / "roster.csv").write_text(f"id,name,alias\n1,Student A,{LONG[8:]}\n")
    config = write_config(tmp_path, roster="roster.csv", league={"aliases": True})
    with served(config, tmp_path / "league") as server:
        projector, phone = visit(server.address, 1920), visit(f"{server.address}/crosstable", 390)
        expect(projector.locator("#state")).to_contain_text("Resting", **SOON)
        projector.evaluate("window.neverReloaded = true")
        projector.get_by_role("region", name="Standings").focus()
        server.upload(server.invite("Student A"), LOW)
        expect(projector.locator("#results tbody tr")).to_have_count(3, **SOON)
        expect(projector.locator("#results")).to_contain_text(LONG[8:])
        expect(projector.get_by_role("region", name="Standings")).to_be_focused()
        assert projector.evaluate("window.neverReloaded")
        assert projector.locator(".standings").bounding_box()["width"] > 1500
        expect(phone.locator(".cross tbody tr")).to_have_count(3, **SOON)

        for path in "/", "/crosstable", "/matches", "/matches/3", "/me":
            phone.goto(server.address + path)
            assert_fits(phone)
            assert "Student A" not in phone.content()

        def tab_to(name):
            for _ in range(30):
                projector.keyboard.press("Tab")
                if projector.evaluate("document.activeElement.textContent") == name:
                    with projector.expect_navigation():
                        return projector.keyboard.press("Enter")
            raise AssertionError(f"the keyboard does not reach {name}")

        projector.reload()
        tab_to("Replays")
        tab_to("Watch")
        assert_replays(projector)

        phone.goto(server.address)
        server.stop()
        expect(phone.locator("#offline")).to_be_visible(**SOON)
    with served(config, tmp_path / "league", port=server.port):
        expect(phone.locator("#offline")).to_be_hidden(**SOON)


def test_the_organiser_goes_from_a_roster_to_grades(tmp_path, visit):
    config = write_config(tmp_path, league={"spectators": "members"})
    with served(config, tmp_path / "league") as server:
        page = visit(server.organiser_link, width=390)
        expect(visit(server.address).get_by_role("alert")).to_contain_text("personal link")
        roster = f"id,name\n101,Student A\n102,{LONG}\n103,Student C\n".encode()
        load = "Load, and get the links", "class.csv", roster
        links = rows_in(downloaded(page, lambda: send(page, *load)))
        expect(page.locator(".members tbody tr")).to_have_count(3, **SOON)
        student = visit(links["Student A"]["link"])
        expect(student.locator("#status")).to_contain_text("No bot yet")

        with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as canvas:
            canvas.writestr("astudent_101_5001_bot.py", LOW)
            canvas.writestr("bstudent_102_5002_bot.py", HIGH)
        send(page, "Take it in", "submissions.zip", (tmp_path / "submissions.zip").read_bytes())
        expect(page.locator("main")).to_contain_text("Not in this download: Student C")
        assert_fits(page)
        page.get_by_role("link", name="The list of members").click()
        expect(page.locator(".badge.playing")).to_have_count(2, **SOON)
        expect(student.locator("#status")).to_contain_text("Version 1 passed", **SOON)
        expect(page.locator("#queue")).to_contain_text("Resting", **SOON)
        assert_fits(page)

        page.get_by_role("button", name=f"Remove the entry of {LONG}").click()
        expect(page.locator(".badge.removed")).to_be_visible()
        page.get_by_role("button", name="Revoke the link of Student A").click()
        expect(student.get_by_role("alert")).to_contain_text("link", **SOON)
        page.get_by_role("button", name="New link for Student A").click()
        student.goto(page.locator("#link").input_value())
        expect(student.locator("#status")).to_contain_text("Version 1 passed")
        page.get_by_role("link", name="Back to").click()
        page.get_by_label("Add one by name").fill("Student D")
        page.get_by_role("button", name="Add, and show the link").click()
        late = page.locator("#link").input_value()
        page.get_by_role("link", name="Back to").click()

        page.wait_for_load_state()
        entry = server.league.entry_folder(server.entrant("Student A").playing)
    entry.rename(tmp_path / "aside")
    with served(config, tmp_path / "league", port=server.port) as server:
        server.upload(late, HIGH)
        expect(page.locator("#failures")).to_contain_text("the entry of Student A", **SOON)
        (tmp_path / "aside").rename(entry)
        page.get_by_role("button", name="Clear the list").click()

        page.get_by_label("leave it empty").fill("2001-05-17T18:00")
        page.get_by_role("button", name="Set the deadline").click()
        expect(student.locator("#upload")).to_contain_text("closed on 17 May 2001, 18:00", **SOON)
        wait_for(lambda: server.entrant("Student D").playing)
        assert invoke("league", "final", "--data", server.data, "--workers", 1).exit_code == 0
        student.get_by_role("link", name="Final").click(**SOON)
        expect(student.locator(".standings tbody tr")).to_have_count(4, **SOON)
        student.get_by_role("link", name="Watch its games").click()
        student.get_by_role("link", name="Watch Student A v Student D").click()
        assert_replays(student)
        grades = rows_in(downloaded(page, page.get_by_role("button", name="the marks").click))
        statuses = [row["status"] for row in grades.values()]
        assert statuses == ["played", "left out", "missing", "played"]
