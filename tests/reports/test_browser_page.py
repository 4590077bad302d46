"""The report's tables, tabs and bracket, in a real Chromium."""

import re

import pytest
from report_runs import HOSTILE_ABOUT, HOSTILE_NAMES, crowd, play
from support import write_bot

from arena.reports.standings import points_cells

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

pytestmark = pytest.mark.slow


def test_what_users_wrote_stays_text(show, club):
    page = show(club)
    page.click("#faults a.watch")
    page.wait_for_function("() => '#game-' + viewer.dataset.game === location.hash")
    page.click("[data-do=end]")
    expect(page.locator("#now")).to_contain_text("(exception).")
    assert "hit()</script>" not in page.inner_text("#now")
    assert page.locator("h1").all_inner_texts() == ["</title><h1>club"]
    assert page.locator("#tabs button").last.inner_text() == "<i>four</i>"
    for name in HOSTILE_NAMES:
        expect(page.locator(".standings").first).to_contain_text(name)
    assert page.locator("img, iframe, [onload], [onerror], script:not([type])").count() == 1
    page.goto("about:blank")
    page = show(club, own="tripper")
    spelled_out = r"</pre><script>hit()</script>\x1b[2J\u202e"
    expect(page.locator("#faults pre").first).to_contain_text(spelled_out)
    expect(page.locator("#bot")).to_contain_text(HOSTILE_ABOUT)
    assert page.locator("img, iframe, [onload], [onerror], script:not([type])").count() == 1


def test_tabs_show_one_variant_at_a_time(show, club):
    page = show(club)
    page.get_by_role("button", name="starr").click()
    expect(page.locator(".variant:visible")).to_have_attribute("data-name", "starr")
    rows = club.standings.variants["starr"]
    ratings = page.locator(".standings:visible td > b").all_inner_texts()
    assert [text.lstrip("≥≤") for text in ratings] == [f"{row.elo:.0f}" for row in rows]


def test_nothing_runs_off_the_side_of_a_phone(show, club):
    page = show(club, width=360)
    for button in page.locator("#tabs button").all():
        button.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


CONTRASTS = """() => {
    const pen = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
    const light = (colour) => {
        pen.fillStyle = colour;
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(
            (c) => (c < 11 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (node) => {
        const colour = getComputedStyle(node).backgroundColor;
        return colour === 'rgba(0, 0, 0, 0)' ? behind(node.parentElement) : colour;
    };
    const texts = document.querySelectorAll('main :is(td, th, p, a, h2, pre, button:enabled)');
    const ratios = [...texts].map((at) => light(getComputedStyle(at).color) / light(behind(at)));
    return [light(behind(document.body)), Math.min(...ratios.map((r) => Math.max(r, 1 / r)))];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_without_the_help_of_colour(show, club, scheme):
    background, least_contrast = show(club, scheme=scheme).evaluate(CONTRASTS)
    assert (background < 0.2) == (scheme == "dark")
    assert least_contrast >= 4.5


@pytest.mark.parametrize("rank_by", ["wins", "points"])
def test_a_large_field_gets_a_heat_map_that_can_be_read(show, tmp_path, rank_by):
    short = {"game": "smf", "rules": {"max_rounds": 1, "at_limit": "most_cards"}}
    run = play(tmp_path, [short | {"rank_by": rank_by}], crowd(61), deals=1)
    page = show(run)
    standings = run.standings
    first, *_, last = (row.bot for row in standings.overall)
    canvas = page.locator(".map canvas")
    canvas.hover(position={"x": canvas.bounding_box()["width"] - 3, "y": 3})
    analysis = standings.analysis["smf"]
    took = f"{analysis.crosstable[first][last].score:.0%}"
    if rank_by == "points":
        took = points_cells(analysis.points_against)[first][last] + " points"
    expect(page.locator(".map output")).to_have_text(f"{first} scored {took} against {last}.")
    page.select_option(".row-choice", "60")
    expect(page.locator(".opponents li")).to_have_count(60)


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1920, 1080)])
def test_long_names_that_start_alike_can_be_told_apart(show, tmp_path, width, height):
    start = "Introduction-to-Programming-Section-B-Student-"
    bots = [{"use": "random", "name": start + end} for end in ("Alpha", "Beta")]
    page = show(play(tmp_path, bots=bots, deals=1), width=width, height=height)
    for names in page.locator(".who .name"), page.locator("#eyes option:not([value=''])"):
        assert sorted("Alpha" in name for name in names.all_inner_texts()) == [False, True]
    assert page.locator(".who .name").evaluate_all(
        "names => names.every(name => name.scrollWidth <= name.clientWidth)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("#felt").bounding_box()["height"] < 0.7 * height


def test_the_address_follows_the_tab_and_opens_it(show, club):
    page = show(club)
    page.locator("#tabs button").last.click()
    assert page.url.endswith("#variant-%3Ci%3Efour%3C%2Fi%3E")
    page.reload()
    expect(page.locator(".variant:visible")).to_have_attribute("data-name", "<i>four</i>")
    page.evaluate("location.hash = '#variant-starr'")
    expect(page.locator(".variant:visible")).to_have_attribute("data-name", "starr")


SHORT_SMF = {"game": "smf", "rules": {"max_rounds": 3, "at_limit": "most_cards"}}

CLASS = [
    {"use": "random", "name": f"Introduction to Programming, Student {n:02}"} for n in range(30)
]

ON_SCREEN = """nodes => nodes.length > 0 && nodes.every(node => {
    const box = node.getBoundingClientRect();
    return box.width && box.right <= innerWidth && node.scrollWidth <= node.clientWidth + 1;
})"""


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    variants = [SHORT_SMF, SHORT_SMF | {"name": "again"}]
    return play(tmp_path_factory.mktemp("cup"), variants, CLASS, format="knockout", deals=1)


def test_the_last_of_a_class_has_a_row_and_reaches_it_by_keyboard(show, tmp_path):
    run = play(tmp_path, [SHORT_SMF], CLASS, deals=1)
    page = show(run, width=1920, height=1080)
    assert len(set(page.locator(".cross tbody bdi").all_inner_texts())) == 30
    assert page.locator(".crosstable .scroll").evaluate_all(ON_SCREEN)
    assert page.locator(".crosstable").bounding_box()["width"] > 0.85 * 1920
    page.focus(".crosstable .scroll")
    for key in "Tab", "End":
        page.keyboard.press(key)
    *others, last = (row.bot for row in run.standings.overall)
    met = run.standings.analysis["smf"].crosstable[last]
    expect(page.locator(".opponents bdi")).to_have_text(others)
    expect(page.locator(".opponents b")).to_have_text([f"{met[bot].score:.0%}" for bot in others])


@pytest.mark.parametrize("format", ["swiss", {"use": "elo", "budget": 100}], ids=["swiss", "elo"])
def test_a_phone_shows_every_elo_and_its_bar(show, tmp_path, format):
    page = show(play(tmp_path, [SHORT_SMF], CLASS, format=format, deals=1), width=390)
    assert page.locator("td.elo, td.interval, .scroll:has(.standings)").evaluate_all(ON_SCREEN)


@pytest.mark.parametrize("width", [390, 1920])
def test_a_knockout_opens_with_its_champions_and_its_final_is_on_screen(show, cup, width):
    page = show(cup, width=width, height=1080)
    champions = [a.outcome.details["champion"] for a in cup.standings.analysis.values()]
    expect(page.locator(".champion bdi")).to_have_text(champions)
    expect(page.locator(".champion").last).to_be_in_viewport()
    assert page.locator(".match:visible, .match bdi:visible").evaluate_all(ON_SCREEN)


def test_a_bracket_is_revealed_with_nothing_given_away_before_its_turn(show, cup):
    page = show(cup, width=1920, height=1080)
    page.evaluate("location.hash = '#reveal-again'")
    bracket = cup.standings.analysis["again"].outcome.details["bracket"]
    first, second = [match for match in bracket[0]["matches"] if match["points"]][:2]
    expect(page.locator(".side bdi")).to_have_text(first["bots"])
    assert (
        page.locator(".champion, .standings, #viewer, .won, .points")
        .locator("visible=true")
        .count()
        == 0
    )
    assert page.locator(".match bdi:visible").count() == 30
    page.keyboard.press("Space")
    expect(page.locator(".won bdi")).to_have_text(first["winner"])
    assert page.locator(".match bdi:visible").count() == 31
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(page.locator(".side bdi")).to_have_text(second["bots"])
    for _ in bracket:
        page.keyboard.press("r")
    expect(page.locator(".won bdi")).to_have_text(bracket[-1]["matches"][0]["winner"])
    expect(page.locator(".current")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator(".variant:visible .standings")).to_be_visible()


@pytest.mark.parametrize("side", ["field", "challengers"])
def test_a_gauntlet_of_60_against_3_has_a_60_by_3_crosstable(show, tmp_path, side):
    few = ["sniper", "thrifty", "highest"]
    variants = [SHORT_SMF, SHORT_SMF | {"name": "again"}]
    run = play(tmp_path, variants, crowd(60) + few, format={"use": "gauntlet", side: few}, deals=1)
    page = show(run, width=390)
    for tab, analysis in (
        ("Overall", run.standings.overall_analysis),
        (
            "smf",
            run.standings.analysis["smf"],
        ),
    ):
        page.get_by_role("button", name=tab, exact=True).click()
        table = page.locator(".cross:visible")
        across = table.locator("thead .name:visible").all_inner_texts()
        down = table.locator("tbody bdi").all_inner_texts()
        assert sorted(across) == sorted(few) and len(down) == 60
        assert table.locator("tbody td").all_inner_texts() == [
            f"{100 * analysis.crosstable[bot][other].score:.0f}" for bot in down for other in across
        ]
        assert page.locator(".crosstable:visible .scroll").evaluate_all(ON_SCREEN)


def test_in_a_class_of_30_every_bot_that_beats_her_has_a_loss_to_watch(show, tmp_path):
    rivals = [
        {"use": use, "name": f"{letter}-{use}-{number}"}
        for letter, use, size in (("a", "random", 10), ("m", "thrifty", 10), ("z", "sniper", 9))
        for number in range(size)
    ]
    smf = {"game": "smf", "rules": {"max_rounds": 30, "at_limit": "most_cards"}}
    run = play(tmp_path, [smf], [*rivals, {"use": "random", "name": "her"}], deals=3)
    met = run.standings.analysis["smf"].crosstable["her"]
    stronger = {bot for bot, meeting in met.items() if meeting.score < 0.5}
    assert len(stronger) > 12
    page = show(run, own="her")
    rows = page.locator(".opponents").first.locator("li:has(a.watch)")
    listed = rows.locator("bdi").all_inner_texts()
    assert set(listed) == stronger
    order = [row.bot for row in run.standings.variants["smf"]]
    assert listed == sorted(stronger, key=lambda bot: (met[bot].score, order.index(bot)))
    for number, rival in enumerate(listed):
        link = rows.nth(number).get_by_role("link", name="watch a loss")
        game = run.find(re.search(r"#game-(\w+)", link.get_attribute("href"))[1])
        assert set(game.bots) == {"her", rival} and game.bots[game.winner] == rival
        link.click()
        expect(page.locator("#viewer")).to_have_attribute("data-game", game.id)
        expect(page.locator("#eyes option:checked")).to_have_text("what her saw")


def test_a_bot_that_loses_only_by_forfeit_has_that_loss_to_watch(show, tmp_path):
    broken = write_bot(tmp_path / "broken.py", "if view.round == 2: 1 / 0")
    page = show(play(tmp_path, bots=[str(broken), "random"], deals=1), own="broken")
    page.get_by_role("link", name="watch a loss").click()
    expect(page.locator("#eyes option:checked")).to_have_text("what broken saw")
    page.click("[data-do=end]")
    expect(page.locator("#now")).to_contain_text("ZeroDivisionError")


def test_one_game_repeated_is_said_to_be_that_on_both_pages(show, tmp_path):
    lowest = write_bot(tmp_path / "lowest.py", "return view.legal[0]")
    run = play(tmp_path, bots=["highest", str(lowest)], deals=30)
    page = show(run)
    expect(page.locator("#results")).to_contain_text("60 games on 30 deals; 58 are repeats")
    expect(page.locator("#results")).not_to_contain_text("clearly first")
    assert "with repeats" in page.locator(".cross td[title]").first.get_attribute("title")
    page.goto("about:blank")
    page = show(run, own="highest")
    expect(page.locator(".opponents")).to_contain_text("60 games, with repeats")


def test_a_duel_that_stops_early_shows_no_score_without_its_range(show, tmp_path):
    run = play(tmp_path, bots=["sniper", "random"], format="duel")
    duel = run.standings.analysis["smf"].outcome.details["duel"]
    low, high = duel["score_low"], duel["score_high"]
    page = show(run)
    expect(page.locator("#results")).to_contain_text(f"{low:.1%} to {high:.1%}")
    assert page.locator(".crosstable").count() == 0
    page.goto("about:blank")
    page = show(run, own="random")
    expect(page.locator(".panel.figures")).to_contain_text(f"{1 - high:.1%}–{1 - low:.1%}")
    assert page.locator(".opponents").count() == 0
