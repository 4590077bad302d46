"""What the report holds. The browser tests have what it does."""

import re
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from msgspec import structs
from report_runs import crowd, play, replays, report_page, rewrite_log, tripper
from support import write_bot
from typer.testing import CliRunner

from arena.cli import app
from arena.reports.bracket import lay_out_bracket
from arena.reports.html import charts, page
from arena.reports.html.highlights import Highlights
from arena.reports.html.page import Report
from arena.reports.html.replays import replay_data
from arena.results.log import Fault, Game, Result
from arena.results.replay import seed_of
from arena.results.run import Run

PEACE = Path(__file__).parents[2] / "docs" / "examples" / "peace.py"
SEED = "918273645546372819"


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    folder = tmp_path_factory.mktemp("club")
    return play(folder, bots=["random", "sniper", "thrifty", tripper(folder)], seed=SEED)


@pytest.fixture
def copy(club, tmp_path):
    return Run(shutil.copytree(club.path, tmp_path / "copy"))


def report(*words):
    return CliRunner().invoke(app, ["report", *map(str, words)])


def test_the_command_writes_the_same_page_every_time_and_says_where(copy):
    assert report(copy.path).stdout == f"{copy.path / 'report.html'}\n"
    assert (copy.path / "report.html").read_bytes() == report_page(copy)


def test_the_page_keeps_the_seed_secret(club):
    assert SEED.encode() not in report_page(club)


def test_each_bot_gets_its_best_win_its_worst_loss_and_a_fault(club):
    ratings = {"random": 1, "tripper": 2, "thrifty": 3, "sniper": 4}
    picks = list(Highlights(club.counted(Result), {"smf": ratings}).picks(list(ratings), ["smf"]))
    assert [pick.bot for pick in picks[:4]] == list(ratings)
    by_reason = {(pick.bot, pick.reason): pick.game for pick in picks}
    assert [key for key in by_reason if key[1] == "fault"] == [("tripper", "fault")]
    for bot in ratings:
        for reason, place, extreme in ("best win", 1, max), ("worst loss", 2, min):

            def rival(game, bot=bot):
                return ratings[game.bots[1 - game.bots.index(bot)]]

            alike = [
                game
                for _, game in club.counted(Result)
                if game.winner is not None and not game.faults
                if dict(zip(game.bots, game.places)).get(bot) == place
            ]
            assert by_reason[bot, reason] in alike
            assert rival(by_reason[bot, reason]) == extreme(map(rival, alike))


def test_a_best_win_is_over_another_bot_if_there_is_one(tmp_path):
    run = play(
        tmp_path, bots=["random", "sniper"], format={"use": "round-robin", "self_play": True}
    )
    ratings = {"smf": {"random": 1, "sniper": 2}}
    win, *_ = Highlights(run.counted(Result), ratings).best("sniper", "smf")
    assert (win.reason, sorted(win.game.bots)) == ("best win", ["random", "sniper"])


def test_an_embedded_game_ends_as_the_log_says(club):
    embedded = replays(report_page(club))
    assert len(embedded) >= 5
    for id, found in embedded.items():
        game = club.find(id)
        assert len(found["held"]) == game.rounds + 1
        assert found["steps"][-1][:3] == ["end", game.rounds, game.winner]
        assert len(found["tables"]) == len(found["steps"])


def test_named_games_replace_the_chosen_ones(club, tmp_path):
    first, second, *_ = (game.id for game in club.games())
    out = tmp_path / "new" / "two.html"
    assert report(club.path, "--game", first[:9], "--game", second, "--out", out).exit_code == 0
    assert list(replays(out.read_bytes())) == [first, second]


def test_an_unknown_game_is_bad_input(copy):
    done = report(copy.path, "--game", "zzz")
    assert done.exit_code == 2 and "no game has the id 'zzz'" in done.stderr


def test_the_report_cannot_be_written_over_the_log(copy):
    log = copy.path / "games.jsonl"
    before = log.read_bytes()
    assert report(copy.path, "--out", log).exit_code == 2
    assert log.read_bytes() == before


def test_games_stay_out_once_the_page_is_full(club, monkeypatch):
    whole = report_page(club)
    monkeypatch.setattr(page, "_ROOM_FOR_GAMES", 5000)
    small = report_page(club)
    assert 0 < len(replays(small)) < len(replays(whole))
    assert b"had to stay out" in small and b"had to stay out" not in whole
    assert set(re.findall(r'href="#game-(\w+)"', small.decode())) == set(replays(small))


def test_replaying_stops_at_its_budget_of_rounds(club, monkeypatch):
    monkeypatch.setattr("arena.reports.html.replays.MOST_ROUNDS", 60)
    assert 0 < sum(len(f["held"]) - 1 for f in replays(report_page(club)).values()) <= 60


def test_a_run_still_going_says_so(copy):
    rewrite_log(copy, lambda games: games[:7])
    with (copy.path / "games.jsonl").open("a") as log:
        log.write('{"id": "half a li')
    html = report_page(copy)
    assert b"not finished: these are the results after 7 games" in html and replays(html)


@pytest.mark.parametrize("format", ["round-robin", {"use": "elo", "budget": 30}, "knockout"])
def test_a_run_with_no_games_still_has_a_report(tmp_path, format):
    run = play(tmp_path, format=format)
    (run.path / "games.jsonl").unlink()
    html = report_page(run)
    assert b"after 0 games" in html and b"No game to show yet" in html


def test_a_line_written_twice_counts_once(club, copy):
    rewrite_log(copy, lambda games: games + games)
    assert report_page(copy) == report_page(club)


def test_without_moves_only_games_with_no_choices_replay(tmp_path):
    run = play(
        tmp_path, ["smf", {"game": "war", "rules": {"max_rounds": 20}}], crowd(2), log="results"
    )
    html = report_page(run)
    assert {run.find(id).variant for id in replays(html)} == {"war"}
    assert b"This run kept no moves" in html


def test_an_altered_game_costs_only_its_replay(copy):
    before = list(replays(report_page(copy)))
    spoil = {"moves": [["2"], ["2"]]}
    rewrite_log(copy, lambda games: [g | spoil if g["id"] == before[0] else g for g in games])
    warnings = []
    assert list(replays(report_page(copy, warn=warnings.append))) == before[1:]
    assert f"Game {before[0]} does not replay" in warnings[0]
    assert report(copy.path, "--game", before[0]).exit_code == 1


def test_a_plugins_game_replays_and_without_the_plugin_the_rest_remains(tmp_path):
    plugin = Path(shutil.copy(PEACE, tmp_path))
    peace = {"game": "peace", "rules": {"max_rounds": 20}}
    run = play(tmp_path, [peace], crowd(2), plugins=[str(plugin)])
    assert any(
        "attack" in step[-1] for f in replays(report_page(run)).values() for step in f["steps"]
    )
    plugin.unlink()
    html = report_page(Run(run.path))
    assert not replays(html) and b"No replays of peace" in html and b"Crosstable" in html
    assert replays(report_page(Run(run.path, [PEACE])))
    assert report(run.path, "--plugin", plugin).exit_code == 2


def test_a_ladder_shows_its_course_and_a_knockout_its_bracket(tmp_path):
    ladder = report_page(play(tmp_path / "a", format={"use": "elo", "budget": 60})).decode()
    assert len(re.findall(r'<polyline class="line s\d" points="0,', ladder)) == 3
    cup = report_page(play(tmp_path / "b", format="knockout")).decode()
    assert cup.count('<div class="match">') == cup.count('<p class="through"') == 2


def test_lengths_have_the_right_figures_and_lose_no_game():
    lengths = charts.Lengths.of(Counter(range(1, 100)) + Counter([50_000]))
    assert (lengths.median, lengths.p95, lengths.longest) == (50, 95, 50_000)
    assert lengths.mean == pytest.approx(549.5)
    assert (sum(bar.games for bar in lengths.bars), lengths.beyond) == (99, 1)
    assert [bar.games for bar in charts.Lengths.of(Counter([1, 1])).bars] == [2]


def test_the_heat_map_shades_a_score_and_its_mirror_alike():
    for percent in range(101):
        assert charts.shade(percent / 100) + charts.shade((100 - percent) / 100) == 10
    assert [charts.shade(score) for score in (0, 0.5, 1)] == [0, 5, 10]


def holdings(found):
    """By step, viewer and seat: the hand and the reserve. A doubtful hand comes with its size."""

    def of(groups, seat):
        return tuple((g.cards, g.size) if g.size else g.cards for g in groups if g.seat == seat)

    return [[(of(seen, 0), of(seen, 1)) for seen in table.groups] for table in found["tables"]]


@pytest.mark.parametrize("rules", [{}, {"copies": 1, "stakes": 1}, {"open_wars": True}])
def test_what_a_seat_is_shown_of_its_opponent_is_true_and_complete(tmp_path, rules):
    run = play(tmp_path, [{"game": "smf", "rules": rules}], crowd(2), deals=60)
    rules = run.rules("smf")
    for game in run.games():
        found = replay_data(rules, seed_of(run.manifest, game), game)
        hidden = False
        for (kind, *_), (truth, *views) in zip(found["steps"], holdings(found)):
            hidden |= kind == "stake" and not rules.open_wars
            assert hidden or views == [truth, truth]
            for other, view in zip((1, 0), views):
                (hand, reserve), (real_hand, real_reserve) = view[other], truth[other]
                may_hold, size = (hand, len(hand)) if isinstance(hand, str) else hand
                assert Counter(real_hand) <= Counter(may_hold) and size == len(real_hand)
                assert Counter(reserve.replace("?", "")) <= Counter(real_reserve)
                assert len(reserve) == len(real_reserve)


def test_a_seats_view_does_not_betray_a_stake_that_it_never_saw(club):
    def seen(stakes):
        moves = [[*"J9TQ9"], [*f"J{stakes}KKQ"]]
        resigned = [Fault(0, "resigned", "quit", round=3)]
        game = structs.replace(club.line_at(0), moves=moves, faults=resigned, places=(2, 1))
        found = replay_data(club.rules("smf"), seed_of(club.manifest, game), game)
        return [views[1][1] for views in holdings(found)]

    assert seen("99") == seen("AT")
    assert seen("99")[-1] == (("99TTJQQAA", 7), "99TJJQKK??")


def test_a_played_game_is_reported_as_a_game_and_not_as_a_tournament(tmp_path):
    words = "play starr --against top --rule start=[AKQ,234] --isolation none --out"
    CliRunner().invoke(app, [*words.split(), str(tmp_path)], input="b\nt\n")
    html = report_page(Run(tmp_path)).decode()
    assert re.findall(r'<section id="(\w+)"', html) == ["replays", "bots", "run"]
    assert "<h1>you v top</h1>" in html and html.count(" · 3 rounds</option>") == 1
    assert not re.search("Elo|Tournament|guest|best win", html[html.index("<header") :])


def test_each_kind_of_fault_has_its_own_link_and_is_told_once(tmp_path):
    slip = "if self.rng.random() < 0.05: return 'x' if self.rng.random() < 0.5 else 1 / 0"
    flaky = write_bot(tmp_path / "flaky.py", slip)
    html = report_page(play(tmp_path, bots=["random", str(flaky)], deals=20)).decode()
    assert sorted(re.findall(r">(fault [^<]*)</a>", html)) == [
        "fault (exception)",
        "fault (illegal)",
    ]
    assert "Faults of" not in html and "1 bot forfeited games" in html


def test_remarks_past_the_first_dozen_are_folded_away_and_not_lost(club, monkeypatch):
    monkeypatch.setattr(page.words, "remarks", lambda _: [f"Remark {n}." for n in range(14)])
    html = report_page(club).decode()
    assert "<summary>2 more remarks</summary>" in html and "Remark 13." in html


def test_a_faults_text_is_embedded_only_on_request_and_never_in_another_seats_view(club):
    game = next(game for _, game in club.counted(Game) if game.faults)
    rules, seed, seat = club.rules("smf"), seed_of(club.manifest, game), game.faults[0].seat
    for allowed in (), [game.bots[1 - seat]]:
        assert not re.search("tripped|tripper.py", str(replay_data(rules, seed, game, allowed)))
    found = replay_data(rules, seed, game, ["tripper"])
    last = len(found["steps"]) - 1
    assert "tripped" in found["steps"][last][-1] and last not in found["seen"][seat]
    assert found["seen"][1 - seat][last][-1].endswith("in round 4 (exception).")


def test_the_overall_table_has_only_bots_that_played_every_variant(tmp_path):
    variants = ["smf", {"game": "starr", "rules": {"max_rounds": 5}}]
    html = report_page(play(tmp_path / "a", variants, [*crowd(2), "sniper"], deals=1)).decode()
    overall = html.split('data-name="Overall"')[1].split("</table>")[0]
    assert sorted(re.findall(r'"row" class="words">(.*?)<', overall)) == ["bot-0", "bot-1"]
    html = report_page(play(tmp_path / "b", variants, ["random", "top", "sniper"], deals=1))
    assert b"no overall ranking, because only random" in html and b'"Overall"' not in html


def test_a_swiss_shows_whom_each_bot_met_in_each_round(tmp_path):
    run = play(tmp_path, bots=crowd(5), format={"use": "swiss", "rounds": 3}, deals=1)
    table = report_page(run).decode().split('class="cross rounds"')[1].split("</table>")[0]
    cells = [re.findall(r">([WDL]\d|bye)", row) for row in table.split("<tr>")[2:]]
    bots = [row.bot for row in run.standings.variants["smf"]]
    for number, played in enumerate(run.standings.analysis["smf"].outcome.details["rounds"]):
        assert cells[bots.index(played["bye"])][number] == "bye"
        for match in played["matches"]:
            for bot, other in match["bots"], match["bots"][::-1]:
                letter = "D" if not match["winner"] else "W" if match["winner"] == bot else "L"
                assert cells[bots.index(bot)][number] == f"{letter}{bots.index(other) + 1}"


def test_a_bracket_that_is_half_played_has_each_match_in_a_row_of_its_own(tmp_path):
    run = play(tmp_path, bots=crowd(11), format="knockout", deals=1)
    bracket = run.standings.analysis["smf"].outcome.details["bracket"]
    for played in range(1, len(bracket) + 1):
        for _, matches in lay_out_bracket(bracket[:played]).rounds:
            assert all(below.row - above.row >= 1 for above, below in pairwise(matches))
    assert sum(len(matches) for _, matches in lay_out_bracket(bracket).rounds) == 10


@pytest.mark.parametrize("anonymous", [False, True])
def test_the_page_has_the_ranges_of_the_standings_where_games_only_end_alike(tmp_path, anonymous):
    entries = [str(write_bot(tmp_path / f"{name}.py", "pass")) for name in ("ann", "bob")]
    short = {"game": "smf", "rules": {"max_rounds": 1}}
    run = play(tmp_path, [short], entries, deals=20)
    assert run.standings.analysis["smf"].repeated_games == 0
    assert b"are repeats" not in Report(run, anonymous=anonymous).for_everyone()


def test_a_full_page_leaves_out_the_mildest_losses(tmp_path, monkeypatch):
    monkeypatch.setattr("arena.reports.html.highlights._MOST_LOSSES", 3)
    bots = [*crowd(6), *({"use": "sniper", "name": f"z-{n}"} for n in range(3))]
    run = play(tmp_path, bots=bots, deals=10)
    met = run.standings.analysis["smf"].crosstable["bot-0"]
    html = Report(run, owners=["bot-0"]).for_entrant("bot-0").decode()
    watched = re.findall(r"<bdi>([^<]*)</bdi><small[^>]*><a [^>]*>watch a loss", html)
    assert [met[bot].score for bot in watched] == sorted(m.score for m in met.values())[:3]


def test_a_right_to_left_name_is_set_apart_in_a_sentence(tmp_path):
    bots = [{"use": "random", "name": name} for name in ("דנה כהן 2", "אבי")]
    html = report_page(play(tmp_path, bots=bots, deals=1)).decode()
    assert re.search('class="verdict">[^<]*\u2068דנה כהן 2\u2069', html)


def test_a_gauntlets_columns_are_named_where_they_go_by_number(tmp_path):
    field = [f"bot-{number}" for number in range(5)]
    run = play(tmp_path, bots=crowd(11), format={"use": "gauntlet", "field": field}, deals=1)
    order = [row.bot for row in run.standings.variants["smf"]]
    named = re.findall(r"(\d+) is <bdi>(.*?)</bdi>", report_page(run).decode())
    assert {bot: int(n) for n, bot in named} == {bot: order.index(bot) + 1 for bot in field}
