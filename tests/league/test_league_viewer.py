"""The report's viewer on a league's site, in a real Chromium."""

import test_league_browser
from clubs import RANDOM, served, write_config
from support import wait_for
from test_league_browser import SOON, expect, send

pytestmark = test_league_browser.pytestmark
browser, visit = test_league_browser.browser, test_league_browser.visit


def test_a_seats_place_outlasts_a_reload_and_the_list_of_games_keeps_its_end(tmp_path, visit):
    with served(write_config(tmp_path, bots=["highest"], deals=2), tmp_path / "league") as server:
        page = visit(server.invite("Ann"), width=390)
        send(page, "Upload", "bot.py", RANDOM)
        expect(page.locator("#status")).to_contain_text("Version 1 passed", **SOON)
        wait_for(server.rests)
        page.get_by_role("link", name="Replays").click()
        page.get_by_role("link", name="Watch").first.click()
        page.locator(".games a").last.click()
        page.wait_for_function("() => '#game-' + viewer.dataset.game === location.hash")
        game = page.get_attribute("#viewer", "data-game")
        page.select_option("#eyes", label="what Ann saw")
        for _ in range(3):
            page.click("[data-do=next]")

        def expect_the_same_place():
            expect(page.locator("#viewer")).to_have_attribute("data-game", game)
            expect(page.locator("#viewer")).to_have_attribute("data-step", "3")
            expect(page.locator("#eyes option:checked")).to_have_text("what Ann saw")
            expect(page.locator(f".games a[href$='{game}']")).to_be_hidden()

        page.reload()
        expect_the_same_place()
        page.locator(".games a[aria-current]:visible").click()
        expect(page.locator("#viewer")).not_to_have_attribute("data-game", game)
        expect(page.locator("#eyes option:checked")).to_have_text("what Ann saw")
        page.go_back()
        expect_the_same_place()
        page.locator(".games a").first.click()
        expect(page.locator("#viewer")).not_to_have_attribute("data-game", game)
        page.go_back()
        expect_the_same_place()
