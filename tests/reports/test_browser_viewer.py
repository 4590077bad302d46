"""The report's viewer of games, in a real Chromium."""

import pytest
import yaml
from report_runs import crowd, play
from support import ROOT, story

import arena
from arena.lab.review.jobs import review_run
from arena.lab.review.output import for_report
from arena.reports.commentary import Story, ending, rounds_of
from arena.reports.html.page import Report
from arena.results.replay import seed_of

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

pytestmark = pytest.mark.slow


def rounds(run, game):
    return list(rounds_of(story(run.rules(game.variant), seed_of(run.manifest, game), game)))


@pytest.fixture(scope="module")
def lively(club):
    """A game of smf with a war played out, and an upset."""
    for game in club.games():
        played = rounds(club, game)
        wars = [one for one in played[:-1] if one.has_war]
        upsets = [one for one in played if one.has_upset]
        if game.variant == "smf" and game.rounds >= 10 and len(wars) > 1 and upsets:
            return game, played, wars, upsets
    raise AssertionError("this seed gives no such game")


def laid(page, seat):
    cards = page.locator(".seat").nth(seat).locator(".spot .card")
    return cards.evaluate_all("cards => cards.map(card => card.getAttribute('aria-label'))")


def test_the_keyboard_steps_through_a_game(show, club, lively):
    game, played, *_ = lively
    page = show(club, game)
    page.focus("#felt")
    page.keyboard.press("ArrowRight")
    first = [card.replace("T", "10") for card in played[0].events[0].cards]
    assert laid(page, 0) + laid(page, 1) == first
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#where")).to_have_text("The deal")
    assert page.locator(".size").all_inner_texts() == ["12", "12"]
    page.keyboard.press("End")
    expect(page.locator("#now")).to_contain_text(ending(game))
    assert page.locator(".size").all_inner_texts() == [str(held) for held in played[-1].held]
    page.keyboard.press("Home")
    expect(page.locator("#viewer")).to_have_attribute("data-step", "0")


def test_play_runs_to_the_end_and_stops(show, club, lively):
    page = show(club, lively[0])
    page.select_option("#speed", label="a blur")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#now")).to_contain_text(ending(lively[0]), timeout=60_000)
    expect(page.locator("[data-do=play]")).to_have_text("Play")
    page.select_option("#speed", label="slow")
    page.focus("#felt")
    for label in "Pause", "Play":
        page.keyboard.press("Space")
        expect(page.locator("[data-do=play]")).to_have_text(label)


def test_the_mouse_scrubs_along_the_graph_and_the_slider(show, club, lively):
    game = lively[0]
    page = show(club, game)
    page.locator("#scrub").scroll_into_view_if_needed()
    box = page.locator(".graph").bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 7 / game.rounds, box["y"] + 20)
    page.mouse.up()
    expect(page.locator("#where")).to_have_text(f"Round 7 of {game.rounds}")
    page.fill("#scrub", "3")
    expect(page.locator("#where")).to_have_text(f"Round 3 of {game.rounds}")
    assert page.locator(".graph polyline").count() == 2


def test_wars_and_upsets_are_marked_and_can_be_jumped_to(show, club, lively):
    game, _, wars, upsets = lively
    page = show(club, game)
    assert page.locator(".marks.upsets .mark").count() == len(upsets)
    page.focus("#felt")
    for key, played, flag in [
        ("w", wars[0], "war"),
        ("w", wars[1], "war"),
        ("Shift+W", wars[0], "war"),
        ("Home", None, ""),
        ("u", upsets[0], "upset"),
    ]:
        page.keyboard.press(key)
        if played:
            expect(page.locator("#where")).to_have_text(f"Round {played.number} of {game.rounds}")
            expect(page.locator("#now")).to_contain_text(f"{flag}!")


def test_one_seats_view_hides_the_other_seats_stakes(show, club, lively):
    game, _, wars, _ = lively
    page = show(club, game)
    page.click("[data-do=wars]")
    while "stake" not in page.inner_text("#now"):
        page.click("[data-do=next]")
    stake = next(event for event in wars[0].events if event.kind == "stake")
    first, second = (card.replace("T", "10") for card in stake.cards)
    hidden = "a hidden card"
    for eyes, cards in ("", [first, second]), ("0", [first, hidden]), ("1", [hidden, second]):
        page.select_option("#eyes", eyes)
        assert [laid(page, 0)[1], laid(page, 1)[1]] == cards
        assert ("face down" in page.inner_text("#now")) == bool(eyes)


def test_in_starr_a_seat_does_not_see_its_own_pile(show, club):
    page = show(club, next(game for game in club.games() if game.variant == "starr"))
    assert (page.locator(".chip").count(), page.locator(".chip.back").count()) == (52, 0)
    page.select_option("#eyes", "0")
    assert page.locator(".chip.back").count() == 52


def test_at_every_step_of_more_war_the_counts_are_true(show, club):
    game = next(game for game in club.games() if len(game.bots) == 4)
    page = show(club, game)
    sizes = page.evaluate("""() => {
        const found = [], next = document.querySelector('[data-do=next]');
        for (let at = null; at !== viewer.dataset.step; next.click()) {
            at = viewer.dataset.step;
            found.push([...document.querySelectorAll('.size')].map(size => +size.textContent));
        }
        return found;
    }""")
    played = rounds(club, game)
    assert len(sizes) == 2 + sum(len(one.events) for one in played)
    assert sizes[0] == [40] * 4 and sizes[-1] == list(played[-1].held)
    assert min(map(min, sizes)) >= 0 and max(map(sum, sizes)) == 160


@pytest.mark.parametrize("control", ["#choice", "#eyes", "#speed"])
def test_after_the_mouse_picks_from_a_list_the_arrows_still_step(show, club, control):
    page = show(club)
    page.click(control)
    page.keyboard.press("Enter")  # closes the list, which the page cannot see
    before = page.input_value(control)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#viewer")).to_have_attribute("data-step", "1")
    assert page.input_value(control) == before


def test_after_a_click_on_a_button_space_plays(show, club, lively):
    page = show(club, lively[0])
    page.click("[data-do=start]")
    page.keyboard.press("Space")
    expect(page.locator("[data-do=play]")).to_have_text("Pause")


def test_a_control_reached_by_tab_keeps_its_own_keys(show, club, lively):
    page = show(club, lively[0])
    page.click("#felt")
    for key in "Shift+Tab", "ArrowRight":
        page.keyboard.press(key)
    assert page.input_value("#eyes") == "0"
    for key in *["Tab"] * 5, "Space":
        page.keyboard.press(key)
    expect(page.locator("#viewer")).to_have_attribute("data-step", "1")
    expect(page.locator("[data-do=play]")).to_have_text("Play")


def test_a_doubtful_hand_is_drawn_as_some_of_its_possible_cards(show, club, lively):
    page = show(club, lively[0])
    page.click("[data-do=wars]")
    while "stake" not in page.inner_text("#now"):
        page.click("[data-do=next]")
    sizes = page.locator(".size").all_inner_texts()
    size = page.locator(".seat").last.locator(".holding").first.locator(".chip").count()
    page.select_option("#eyes", "0")
    expect(page.locator(".seat").last).to_contain_text(f"hand: {size} of these")
    assert page.locator(".doubtful .chip").count() > size
    assert page.locator(".size").all_inner_texts() == sizes


LONG_NAMES = [
    "عبد الرحمن بن محمد بن خلدون الحضرمي",
    "דנה כהן-לוי 2",
    "Maximiliana Wolkenstein-Featherstonehaugh the Third",
    "W" * 60,
    "Introduction-to-Programming-Section-B-Student-Alpha",
    "Introduction-to-Programming-Section-B-Student-Beta",
    "山田太郎と愉快な仲間たちのチーム",
    "Al",
]

UNREADABLE = """(steps) => {
    const found = new Set(), box = (node) => node.getBoundingClientRect();
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    for (let step = 0; step < steps; step++) {
        for (const seat of felt.querySelectorAll('.seat')) {
            const name = seat.querySelector('.name'), tags = [...seat.querySelectorAll('.tag')];
            const line = parseFloat(getComputedStyle(name).lineHeight);
            if (box(name).height > 3.1 * line) found.add(`squeezed: ${name.textContent}`);
            for (const part of [name, ...tags]) {
                const isCut = part.scrollWidth > part.clientWidth + 1;
                if (isCut || box(part).right > box(seat).right + 1)
                    found.add(`cut: ${part.textContent}`);
            }
            for (const tag of tags) {
                const covered = [name, seat.querySelector('.size')];
                if (covered.some((part) => overlap(box(tag), box(part))))
                    found.add(`in the way: ${tag.textContent}`);
            }
        }
        if (document.documentElement.scrollWidth > innerWidth) found.add('the page is too wide');
        document.querySelector('[data-do=next]').click();
    }
    return [...found];
}"""


@pytest.mark.parametrize("width", [390, 1920])
def test_the_four_player_example_is_readable_with_both_badges_on_one_seat(show, tmp_path, width):
    config = yaml.safe_load((ROOT / "configs/four-players.yaml").read_text())
    page = show(play(tmp_path, **config | {"seed": 4, "deals": 1}), width=width, height=1080)
    page.evaluate("""() => {
        const next = document.querySelector('[data-do=next]');
        for (let n = 0; n < 2000 && !felt.querySelector('.tag + .tag.good'); n++) next.click();
    }""")
    expect(page.locator(".tag + .tag.good")).to_be_visible()
    assert page.evaluate(UNREADABLE, 60) == []


@pytest.mark.parametrize("seats", range(2, 9))
def test_long_and_right_to_left_names_are_readable_at_any_table(show, tmp_path, seats):
    rules = {"players": seats, "extras": ["wheel"], "max_rounds": 40}
    bots = [{"use": "random", "name": name} for name in LONG_NAMES[:seats]]
    page = show(play(tmp_path, [{"game": "more-war", "rules": rules}], bots, deals=1))
    for width, height in (390, 844), (1920, 1080):
        page.set_viewport_size({"width": width, "height": height})
        page.click("[data-do=start]")
        assert page.evaluate(UNREADABLE, 70) == []
        assert len(set(page.locator(".who .name").all_inner_texts())) == seats
        assert page.locator("#felt").bounding_box()["height"] < 0.65 * height


def test_right_to_left_names_keep_their_order_in_a_sentence(show, tmp_path):
    bots = [{"use": "random", "name": name} for name in ("דנה", "אבי", "יעל")]
    variant = {"game": "more-war", "rules": {"players": 3, "max_rounds": 5}}
    page = show(play(tmp_path, [variant], bots, deals=1), width=1920)
    page.click("[data-do=end]")
    lefts = page.locator("#now bdi").evaluate_all(
        "names => names.map(name => name.getBoundingClientRect()).map(box => [box.top, box.left])"
    )
    assert len(lefts) == 3 and lefts == sorted(lefts)


@pytest.mark.parametrize("seats", [4, 8])
def test_a_phone_shows_the_table_the_buttons_and_the_sentence_together(show, tmp_path, seats):
    variant = {"game": "more-war", "rules": {"players": seats, "max_rounds": 20}}
    page = show(play(tmp_path, [variant], crowd(seats), deals=1), width=375, height=667)
    needed, cut, places = page.evaluate("""() => {
        const box = (name) => document.querySelector(name).getBoundingClientRect();
        const told = document.querySelector('.commentary'), places = new Set();
        let needed = 0, cut = 0;
        for (let step = 0; step < 40; step++) {
            document.querySelector('[data-do=next]').click();
            const bottom = Math.max(box('#now').bottom, box('.controls').bottom);
            needed = Math.max(needed, box('nav').height + bottom - box('#felt').top);
            cut = Math.max(cut, told.scrollHeight - told.clientHeight);
            places.add(box('.controls').top - box('#felt').top);
        }
        return [needed, cut, places.size];
    }""")
    assert needed <= 667 and (cut, places) == (0, 1)


def test_after_every_round_the_counts_are_those_of_the_graph(show, club, lively):
    game, played, *_ = lively
    page = show(club, game)
    for one in played:
        page.fill("#scrub", str(one.number))
        assert page.locator(".size").all_inner_texts() == [str(held) for held in one.held]


def choices(page):
    return [*dict.fromkeys(page.evaluate("[...choice.options].map(option => option.value)"))]


def test_a_short_id_opens_its_game_and_an_unknown_one_opens_none(show, club):
    page = show(club)
    wanted = choices(page)[-1]
    for id, complaint in ("zzz", "No game in this page has the id “zzz”"), ("", "Give more of it"):
        page.evaluate("id => location.hash = '#game-' + id", id)
        expect(page.locator("#lost")).to_contain_text(complaint)
        expect(page.locator("#felt")).to_be_hidden()
    page.evaluate("id => location.hash = '#game-' + id", wanted[:7])
    expect(page.locator("#viewer")).to_have_attribute("data-game", wanted)
    expect(page.locator("#lost")).to_be_hidden()


@pytest.mark.parametrize(
    ("plugin", "name", "hand", "score"),
    [
        (ROOT / "docs/examples/fifteen.py", "fifteen", 3, "points"),
        (ROOT.parent / "shared/cases/tricks.py", "tricks", 5, "tricks"),
    ],
    ids=["fifteen", "tricks"],
)
def test_a_turn_based_game_is_drawn_with_hands_cards_and_points(
    show, tmp_path, plugin, name, hand, score
):
    if not plugin.exists():
        pytest.skip("the shared cases are not here")
    run = play(tmp_path, [name], crowd(2), plugins=[str(plugin)], deals=1)
    game = run.line_at(0)
    page = show(run, game)
    assert page.locator(".seat .chip.suited").count() == 2 * hand
    page.select_option("#eyes", "0")
    assert [page.locator(f".seat .chip.{look}").count() for look in ("suited", "back")] == [
        hand
    ] * 2
    page.click("[data-do=next]")
    assert (laid(page, 0), laid(page, 1)) == ([game.moves[0][0]], [])
    page.click("[data-do=end]")
    for seat, points in enumerate(
        Story(run.rules(name), seed_of(run.manifest, game), game).final_points
    ):
        expect(page.locator(".seat").nth(seat)).to_contain_text(f"{score}: {points}")
        expect(page.locator("#now")).to_contain_text(f"{game.bots[seat]} {points}")
    expect(page.locator(".measure")).to_contain_text("Points")
    expect(page.locator("[data-do=wars]")).to_be_hidden()


def test_a_costly_moment_opens_the_viewer_just_before_the_move(tab, tmp_path):
    config = {"variants": ["smf"], "bots": ["highest", "thrifty", "random"], "isolation": "none"}
    run = arena.run(config | {"seed": 1, "deals": 10}, out=tmp_path / "run", workers=1)
    reviews = review_run(run, ["highest"], 100, 0)["highest"]
    path = tmp_path / "page.html"
    path.write_bytes(Report(run, owners=["highest"]).for_entrant("highest", for_report(reviews)))
    tab.set_viewport_size({"width": 360, "height": 800})
    tab.goto(path.as_uri())
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert reviews[0].worst
    for number, moment in enumerate(reviews[0].worst):
        tab.locator("#review a.watch").nth(number).click()
        expect(tab.locator("#viewer")).to_have_attribute("data-game", moment.game)
        expect(tab.locator("#eyes")).to_have_value(str(moment.seat))
        tab.locator('[data-do="next"]').click()
        expect(tab.locator("#where")).to_have_text(f"Round {moment.round}")
        laid = tab.locator("#felt .seat").nth(moment.seat).locator(".fresh")
        expect(laid).to_contain_text(moment.move.replace("T", "10"))


def test_a_board_fits_a_phone_and_marks_the_last_move(show, tmp_path):
    plugins = [str(ROOT / "docs/examples/connect_four.py")]
    config = {"plugins": plugins, "variants": ["connect-four"], "bots": crowd(2), "seed": 1}
    run = arena.run(config | {"deals": 1}, out=tmp_path / "run", isolation="none", workers=1)
    game = next(iter(run.games()))
    page = show(run, game, width=320)
    page.focus("#felt")
    page.keyboard.press("ArrowRight")
    bottom = page.locator(".board tr").last.locator("td")
    assert bottom.all_inner_texts() == ["X" * (column == game.moves[0][0]) for column in "1234567"]
    expect(page.locator(".board .fresh")).to_have_text("X")
    page.keyboard.press("End")
    expect(page.locator(".board .piece")).to_have_count(game.rounds)
    assert page.locator(".drawing").evaluate("shown => shown.scrollWidth <= shown.clientWidth")
