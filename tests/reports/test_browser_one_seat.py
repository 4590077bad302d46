"""Watching a game as one seat, and the address that holds the place, in a real Chromium."""

import pytest
from msgspec.structs import replace
from report_runs import crowd, play
from support import ROOT

from arena.lab.review.jobs import review_run
from arena.lab.review.output import for_report
from arena.reports.html.page import Report
from arena.reports.html.replays import packed, replay_data
from arena.results.log import Fault, Result
from arena.results.replay import seed_of, set_up, turns

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

pytestmark = pytest.mark.slow

FIFTEEN = ROOT / "docs/examples/fifteen.py"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return play(tmp_path_factory.mktemp("run"), bots=["random", "highest", "thrifty"], deals=10)


@pytest.fixture(scope="module")
def long_games(run):
    """Two games of over 30 rounds, with `random` in seat 1 and then in seat 0."""
    games = [game for game in run.games() if game.rounds > 30]
    return [next(game for game in games if game.bots[seat] == "random") for seat in (1, 0)]


def place(page):
    """The game, the step and the seat that the viewer shows."""
    return page.evaluate("[viewer.dataset.game, viewer.dataset.step, eyes.value]")


def expect_place(page, wanted):
    game, step, seat = wanted
    expect(page.locator("#viewer")).to_have_attribute("data-game", game)
    expect(page.locator("#viewer")).to_have_attribute("data-step", step)
    expect(page.locator("#eyes")).to_have_value(seat)


def step_to(page, round):
    """Goes to the first step of a round."""
    page.fill("#scrub", str(round - 1))
    page.click("[data-do=next]")
    expect(page.locator("#where")).to_contain_text(f"Round {round}")


def settled_address(page):
    """After a burst of steps, the address follows within a moment."""
    round = page.inner_text("#where").split()[1]
    page.wait_for_function("round => location.hash.split('/')[2] === round", arg=round)
    page.wait_for_timeout(400)
    return page.url


@pytest.mark.parametrize("seat", ["1", ""], ids=["seat", "onlooker"])
def test_a_reload_or_a_shared_address_gives_the_same_game_step_and_seat(
    show, run, long_games, seat
):
    page = show(run, *long_games)
    page.select_option("#choice", long_games[1].id)
    expect_place(page, [long_games[1].id, "0", ""])
    page.select_option("#eyes", seat)
    step_to(page, 25)
    address, wanted, table = settled_address(page), place(page), page.inner_html("#felt")
    page.reload()
    expect_place(page, wanted)
    page.goto("about:blank")
    page.goto(address)
    expect_place(page, wanted)
    assert page.inner_html("#felt") == table


def test_every_step_of_a_game_has_its_own_address(show, run, long_games):
    page = show(run, long_games[0])
    page.select_option("#eyes", "0")
    addresses = [page.url]
    for _ in range(20):
        page.click("[data-do=next]")
        addresses.append(page.url)
    for step, address in enumerate(addresses):
        page.goto(address)
        expect_place(page, [long_games[0].id, str(step), "0"])


def test_the_address_keeps_up_with_the_fastest_play(show, tmp_path):
    run = play(tmp_path, [{"game": "war", "rules": {"max_rounds": 300}}], crowd(2))
    page = show(run, max(run.games(), key=lambda game: game.rounds))
    page.evaluate("for (let n = 0; n < 250; n++) document.querySelector('[data-do=next]').click()")
    wanted = place(page)
    assert int(wanted[1]) > 200, "more changes of address than Chromium takes at once"
    settled_address(page)
    page.reload()
    expect_place(page, wanted)


def test_back_and_forward_return_to_each_place_and_the_watched_bot_is_kept(show, run, long_games):
    page = show(run, *long_games)
    page.select_option("#eyes", "1")
    step_to(page, 7)
    first = place(page)
    page.select_option("#choice", long_games[1].id)
    expect_place(page, [long_games[1].id, "0", "0"])
    expect(page.locator("#eyes option:checked")).to_have_text("what random saw")
    page.select_option("#eyes", "")
    step_to(page, 3)
    second = place(page)
    page.click("nav a[href='#faults']")
    for move, wanted in (page.go_back, second), (page.go_back, first), (page.go_forward, second):
        move()
        expect_place(page, wanted)


@pytest.mark.parametrize("ending", ["/9/3/1", "/x", "/-1/x/y", "/0/99999/99"])
def test_a_garbled_address_shows_no_more_than_one_seat_saw(show, run, long_games, ending):
    page = show(run, long_games[0])
    page.evaluate("hash => location.hash = hash", f"#game-{long_games[0].id}{ending}")
    expect(page.locator("#eyes")).to_have_value("0")
    expect(page.locator("#now")).not_to_be_empty()


def test_after_watch_it_a_loss_from_the_other_seat_opens_as_her_own(tab, run, tmp_path):
    reviews = review_run(run, ["highest"], 100, 0)["highest"]
    path = tmp_path / "page.html"
    path.write_bytes(Report(run, owners=["highest"]).for_entrant("highest", for_report(reviews)))
    tab.goto(path.as_uri())
    seats = set()
    for moment in tab.get_by_role("link", name="Watch it").all():
        for loss in tab.get_by_role("link", name="watch a loss").all():
            shown = []
            for link in moment, loss:
                link.click()
                game = link.get_attribute("href").removeprefix("#game-").split("/")[0]
                expect(tab.locator("#viewer")).to_have_attribute("data-game", game)
                expect(tab.locator("#eyes option:checked")).to_have_text("what highest saw")
                shown.append(tab.input_value("#eyes"))
            seats.add(len(set(shown)))
    assert 2 in seats, "some loss is from the other seat"


def given_up(run, game, round):
    """The same game, but the first seat to be asked from `round` on resigns."""
    _, state = set_up(run.rules(game.variant), seed_of(run.manifest, game), game.variant, game.deal)
    moves = [[] for _ in game.bots]
    for view, move in turns(state, game):
        if view.round >= round:
            if len(state.legal(other := 1 - view.seat)) > 1:  # it moves at the same time
                moves[other] = game.moves[other][: len(moves[other]) + 1]
            faults = (Fault(view.seat, "resigned", "", view.round),)
            places = tuple(1 + (seat == view.seat) for seat in range(2))
            ended = {"rounds": view.round, "end": "forfeit", "winner": other}
            return replace(game, moves=moves, faults=faults, places=places, **ended)
        moves[view.seat].append(move)
    raise AssertionError("the game is too short")


WHOLE_VIEWER_AT_EACH_STEP = """(round) => {
    const found = [];
    while (where.textContent !== `Round ${round}` && found.length < 300) {
        felt.style.minHeight = '';
        const copy = viewer.cloneNode(true);
        copy.querySelector('#choice').replaceWith(choice.selectedOptions[0].text);
        found.push(copy.outerHTML);
        document.querySelector('[data-do=next]').click();
    }
    return found;
}"""


@pytest.mark.parametrize(
    ("variant", "round"),
    [("smf", 12), ({"game": "starr", "rules": {"max_rounds": 90}}, 40), ("fifteen", 3)],
    ids=["smf", "starr", "fifteen"],
)
def test_as_one_seat_the_viewer_is_the_same_whatever_is_still_to_come(
    show, tmp_path, variant, round
):
    run = play(tmp_path, [variant], crowd(2), plugins=[str(FIFTEEN)], deals=5)
    game = max((run.line_at(at) for at, _ in run.counted(Result)), key=lambda game: game.rounds)
    rules, page = run.rules(game.variant), show(run, game)
    seen = []
    for version in game, given_up(run, game, round):
        data = packed(replay_data(rules, seed_of(run.manifest, game), version))
        page.locator(f"#replay-{game.id}").evaluate("(at, data) => at.textContent = data", data)
        for seat in "01":
            page.evaluate("hash => location.hash = hash", f"#game-{game.id}/{seat}")
            expect_place(page, [game.id, "0", seat])
            seen.append(page.evaluate(WHOLE_VIEWER_AT_EACH_STEP, round))
        page.click("[data-do=end]")
        expect(page.locator("#where")).to_have_text(f"Round {version.rounds} of {version.rounds}")
    for whole, cut_short in zip(seen[0] + seen[1], seen[2] + seen[3], strict=True):
        assert whole.split("><") == cut_short.split("><")
    assert len(seen[0]) >= round


def test_as_one_seat_no_caption_tells_the_length_or_the_result(show, run):
    page = show(run)
    game = run.find(place(page)[0])
    links = page.locator(f"#bots a[href='#game-{game.id}']")
    expect(links.first).to_be_visible()
    expect(page.locator("#choice option:checked")).to_contain_text(f"{game.rounds} rounds")
    page.select_option("#eyes", "0")
    labels = " ".join(page.locator("#choice option").all_inner_texts())
    assert not [word for word in ("rounds", "win", "loss") if word in labels]
    assert links.locator("visible=true").count() == 0
    page.click("[data-do=end]")
    expect(links.first).to_be_visible()


def test_going_back_as_one_seat_forgets_what_came_later(show, run, long_games):
    page = show(run, long_games[0])
    page.select_option("#eyes", "0")
    page.fill("#scrub", "5")
    early = page.inner_html(".timeline")
    assert page.locator(".graph polyline").first.evaluate("line => line.points.length") == 1 + 5
    for eyes in "", "0":
        page.select_option("#eyes", eyes)
        page.click("[data-do=end]")
        page.fill("#scrub", "5")
    assert page.inner_html(".timeline") == early


def test_a_seat_drags_the_slider_no_further_than_its_span(show, run, long_games):
    page = show(run, long_games[0])
    page.select_option("#eyes", "0")
    page.locator("#scrub").scroll_into_view_if_needed()
    box = page.locator("#scrub").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 9, box["y"] + 10, steps=30)
    page.mouse.up()
    expect(page.locator("#where")).to_have_text("Round 25")
    expect(page.locator("#scrub")).to_have_attribute("max", "50")


SECRET_POINTS = """
    def points(self, view):
        return [points * (seat == view.seat) for seat, points in enumerate(view.points)]

    def actions(self):"""


def test_a_seats_graph_has_only_the_points_that_its_view_gives(show, tmp_path):
    plugin = tmp_path / "secret.py"
    plugin.write_text(FIFTEEN.read_text().replace("\n    def actions(self):", SECRET_POINTS))
    page = show(play(tmp_path, ["fifteen"], crowd(2), plugins=[str(plugin)], deals=1))
    page.click("[data-do=end]")
    for seat in 0, 1:
        page.select_option("#eyes", str(seat))
        heights = page.locator(".graph polyline").evaluate_all(
            "lines => lines.map(line => new Set([...line.points].map(point => point.y)).size)"
        )
        assert heights[seat] > 1 == heights[1 - seat]
