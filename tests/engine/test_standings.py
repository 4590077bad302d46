import json
from random import Random

import pytest
from made_up_runs import game, round_robin, standings_of, write_run
from msgspec.structs import replace

from arena.results import scorebook
from arena.results.log import Fault
from arena.results.manifest import Finding
from arena.results.run import Run

FIVE = {"ace": 300, "king": 100, "queen": 90, "jack": -100, "ten": -390}


def by_bot(rows):
    return {row.bot: row for row in rows}


def test_ratings_average_1500_and_find_the_true_strengths(tmp_path):
    standings = standings_of(tmp_path, round_robin(FIVE, 300))
    rows = standings.variants["smf"]
    assert standings.finished
    assert standings.overall == rows
    assert sum(row.elo for row in rows) / 5 == pytest.approx(1500, abs=0.01)
    assert all(row.elo_low < 1500 + FIVE[row.bot] < row.elo_high for row in rows)
    assert [(r.rank_best, r.rank_worst) for r in rows] == [(1, 1), (2, 3), (2, 3), (4, 4), (5, 5)]
    [verdict] = standings.analysis["smf"].verdicts
    assert (verdict.leader, set(verdict.race.bots)) == ("ace", {"king", "queen"})
    assert verdict.sentence.startswith("ace is clearly first; the closest race")


def test_a_challenger_is_said_to_be_first_only_in_its_gauntlet(tmp_path):
    games = round_robin({"ace": 300, "house": 0}, 30)
    format = {"use": "gauntlet", "challengers": ["ace"]}
    verdict = standings_of(tmp_path, games, format=format).analysis["smf"].verdict
    assert verdict.startswith("ace is clearly first in this gauntlet")


def test_the_deals_that_a_race_is_said_to_need_do_settle_it(tmp_path):
    def match(deals):
        """52.5% for a."""
        won = [(1, 0), (1, 1), (0, 0), (0, 1)] * 4 + [(1, 1), (1, 0), (0, 1), (1, 0)]
        return [
            game(("ab", "ba")[turn], (1, 2) if won[deal % 20][turn] != turn else (2, 1), deal, turn)
            for deal in range(deals)
            for turn in (0, 1)
        ]

    more = standings_of(tmp_path, match(100)).analysis["smf"].verdicts[0].race.more_deals
    assert standings_of(tmp_path, match(100 + more)).analysis["smf"].verdicts[0].leader == "a"
    assert standings_of(tmp_path, match(more * 3 // 4)).analysis["smf"].verdicts[0].leader is None


@pytest.mark.parametrize("played", ["smf", "starr"])
def test_neither_line_order_nor_repeated_lines_change_anything(tmp_path, monkeypatch, played):
    monkeypatch.setattr(scorebook, "_BLOCK_SEATS", 128)
    games = round_robin(FIVE, 40) + round_robin({"ace": 0, "ten": 50}, 40, variant="starr")
    variants = {"smf": list(FIVE), "starr": ["ace", "ten"]}
    shuffled = Random(1).sample(games + games[:99], len(games) + 99)
    in_order = standings_of(tmp_path, games, variants=variants, played=played)
    assert standings_of(tmp_path, shuffled, variants=variants, played=played) == in_order
    monkeypatch.undo()
    assert standings_of(tmp_path, games, variants=variants, played=played) == in_order


@pytest.mark.parametrize("deals", [1, 30])
@pytest.mark.parametrize("played", ["smf", "starr"])
def test_renaming_and_reordering_bots_changes_no_figure(tmp_path, deals, played):
    games = round_robin(FIVE, deals) + round_robin(dict(list(FIVE.items())[:3]), 9, variant="war")
    alias = dict(zip(FIVE, "zyxwv"))
    renamed = [replace(g, bots=tuple(alias[bot] for bot in g.bots)) for g in reversed(games)]
    before, after = (standings_of(tmp_path, each, played=played) for each in (games, renamed))
    for old, new in zip(
        [*before.variants.values(), before.overall], [*after.variants.values(), after.overall]
    ):
        assert by_bot([replace(row, bot=alias[row.bot]) for row in old]) == by_bot(new)


@pytest.mark.parametrize("played", ["smf", "starr"])
def test_games_on_one_deal_are_one_observation(tmp_path, played):
    def width(second_game):
        games = [game("ab", ((1, 2), (2, 1))[deal % 2], deal) for deal in range(200)]
        games += [game("ba", second_game(g.places), g.deal, 1) for g in games]
        row = standings_of(tmp_path, games, played=played).overall[0]
        return row.elo_high - row.elo_low

    cards_decide, sweeps = width(lambda places: places), width(lambda places: places[::-1])
    assert sweeps == pytest.approx(2 * 1.96 * 173.7 / 200**0.5, rel=0.02)
    assert 0 < cards_decide < sweeps / 5


def test_four_seats_are_scored_by_opponents_outplaced(tmp_path):
    games = [game("abcd", (1, 2, 2, 4)), game("bcda", (1, 1, 3, 4), rotation=1)]
    rows = by_bot(standings_of(tmp_path, games).overall)
    assert [rows[bot].score for bot in "abcd"] == pytest.approx([1 / 2, 2 / 3, 2 / 3, 1 / 6])
    assert [(rows[bot].wins, rows[bot].draws, rows[bot].losses) for bot in "abd"] == [
        (1, 0, 1),
        (0, 1, 1),
        (0, 0, 2),
    ]


def test_a_perfect_score_is_a_bound_and_blurs_nobody_else(tmp_path):
    alone = by_bot(standings_of(tmp_path, round_robin(FIVE, 100)).overall)["king"]
    rows = by_bot(standings_of(tmp_path, round_robin(FIVE | {"zero": -1e5}, 100)).overall)
    assert [rows[bot].bound for bot in ("zero", "ace")] == ["upper", None]
    assert rows["zero"].rank_best == 6
    king = rows["king"]
    assert king.elo_high - king.elo_low < 1.2 * (alone.elo_high - alone.elo_low)
    assert (king.elo_high + king.elo_low) / 2 == pytest.approx(king.elo, abs=3)


@pytest.mark.parametrize(("deals", "leader"), [(1, None), (3, None), (10, "a")])
def test_a_whitewash_shows_a_leader_once_luck_cannot_explain_it(tmp_path, deals, leader):
    standings = standings_of(tmp_path, round_robin({"a": 1e5, "b": 0}, deals))
    assert standings.overall_analysis.verdicts[0].leader == leader


def test_all_draws_tell_no_bot_apart(tmp_path):
    standings = standings_of(tmp_path, [replace(g, places=(1, 1)) for g in round_robin(FIVE, 50)])
    assert {(r.elo, r.place, r.rank_best, r.rank_worst) for r in standings.overall} == {
        (1500, 1, 1, 5)
    }
    assert standings.overall_analysis.verdict.startswith("No bot can be told apart")


def test_groups_that_never_met_are_rated_apart(tmp_path):
    games = round_robin({"a": 200, "b": 0, "c": 0}, 50)
    games += round_robin({"x": 0, "y": 300}, 50, variant="starr")
    standings = standings_of(tmp_path, games)
    assert [(row.group, row.place) for row in standings.overall] == [
        (1, 1),
        (1, 2),
        (1, 3),
        (2, 1),
        (2, 2),
    ]
    assert [verdict.leader for verdict in standings.overall_analysis.verdicts] == ["a", "y"]
    assert sum(row.elo for row in standings.overall[3:]) == pytest.approx(3000, abs=0.01)


@pytest.mark.parametrize("skill_tells", [0, 1, 2], ids=["luck", "alike", "more skill"])
@pytest.mark.parametrize("original", ["ace", "jack"])
def test_sitting_a_variant_out_neither_helps_nor_harms(tmp_path, original, skill_tells):
    stretched = {bot: elo * skill_tells / 2 for bot, elo in FIVE.items()}
    halved = {bot: elo / 2 for bot, elo in FIVE.items()}
    games = round_robin(halved | {"twin": halved[original]}, 400)
    standings = standings_of(tmp_path, games + round_robin(stretched, 400, variant="other"))
    rows = by_bot(standings.overall)
    assert standings.analysis["other"].sat_out == ["twin"]
    # Pooling the games would put the twin of ace 65 Elo ahead of it beside a game of luck.
    assert rows["twin"].elo == pytest.approx(rows[original].elo, abs=20)


def test_a_variant_with_more_games_counts_no_more_overall(tmp_path):
    def three_in_four(winner, deals, variant):
        places = ((1, 2), (2, 1)) if winner == "a" else ((2, 1), (1, 2))
        return [game("ab", places[deal % 4 == 0], deal, 0, variant) for deal in range(deals)]

    standings = standings_of(tmp_path, three_in_four("a", 400, "x") + three_in_four("b", 40, "y"))
    assert [row.elo for row in standings.overall] == [1500, 1500]


@pytest.mark.parametrize(
    "format", [{"use": "round-robin"}, {"use": "elo"}], ids=["shared", "fresh"]
)
def test_the_overall_ranking_is_that_of_a_run_without_the_other_bots(tmp_path, format, monkeypatch):
    monkeypatch.setattr(scorebook, "_BLOCK_SEATS", 128)
    games = round_robin(FIVE | {"x": 0}, 20) + round_robin(FIVE | {"y": 0}, 30, variant="other")
    for played in games:
        played.faults = (Fault(0, "timeout", "", 1),) * (played.deal == 3)
        if format["use"] == "elo":
            played.deal += 30 * sum(2 ** [*FIVE, "x", "y"].index(bot) for bot in played.bots)
    ranking = standings_of(tmp_path, games, format=format).overall_ranking
    without = standings_of(tmp_path, [g for g in games if set(g.bots) <= set(FIVE)], format=format)
    assert ranking.rows == without.overall == without.overall_ranking.rows
    assert ranking.analysis.faults == without.overall_analysis.faults
    assert ranking.analysis.sat_out == ["x", "y"]


def test_two_bots_that_shared_every_table_with_others_get_no_overall_ranking(tmp_path):
    games = [*round_robin({"a": 0, "b": 0}, 5), game("abc", (1, 2, 3), variant="three")]
    assert "in three they have too few games" in standings_of(tmp_path, games).overall_ranking


def circle(edge):
    beaten = {"rock": "scissors", "scissors": "paper", "paper": "rock"}
    return round_robin(beaten, 100, lambda a, b: edge if beaten[a] == b else 1 - edge)


def test_a_cycle_is_named_only_when_every_edge_is_sure(tmp_path):
    assert standings_of(tmp_path, circle(0.53)).analysis["smf"].cycles == []
    analysis = standings_of(tmp_path, circle(0.8)).analysis["smf"]
    assert analysis.cycles == [("paper", "rock", "scissors")]
    assert "uneven" not in " ".join(analysis.notes)


def test_a_cycle_under_an_uneven_schedule_widens_the_ranges(tmp_path):
    even, uneven = (standings_of(tmp_path, circle(0.8)[first:]).overall for first in (0, 150))
    for row in uneven:
        assert row.elo_low < 1500 < row.elo_high
        assert (row.rank_best, row.rank_worst) == (1, 3)
    assert uneven[0].elo_high - uneven[0].elo_low > 1.3 * (even[0].elo_high - even[0].elo_low)


def test_seats_faults_and_probe_findings_are_reported(tmp_path):
    games = round_robin({"a": 0, "b": 0}, 50, lambda a, b: 1)
    for number, kind in enumerate(["timeout", "illegal", "timeout"]):
        games[number].faults = (Fault(1, kind, "", 1),)
    standings = standings_of(tmp_path, games, probe={"a": Finding(one_by_one="it has globals")})
    analysis = standings.analysis["smf"]
    assert [(seat.wins, seat.score) for seat in analysis.seats] == [(100, 1), (0, 0)]
    assert analysis.faults == {"b": {"illegal": 1, "timeout": 2}}
    assert by_bot(standings.overall)["b"].faults == 3
    assert (analysis.one_by_one, analysis.retired) == ({"a": "it has globals"}, {})


def test_a_run_still_going_lists_bots_with_no_games_last(tmp_path):
    games = round_robin({"b": 0, "c": 0}, 5)
    standings = standings_of(tmp_path, games, variants={"smf": ["a", "b", "c"]})
    assert not standings.finished
    assert [(row.bot, row.group) for row in standings.overall][-1] == ("a", 0)


def test_two_broken_bots_are_bounds_that_blur_nobody_and_make_no_race(tmp_path):
    honest = {"a": 300, "b": 0, "c": -5}
    games = round_robin(honest | {"x": -1e5, "y": -1e5}, 100)
    for played in games:
        out = [seat for seat, bot in enumerate(played.bots) if bot in "xy"]
        played.faults = tuple(Fault(seat, "retired", "", 1) for seat in out)
        played.places = (1, 1) if len(out) == 2 else played.places
    standings = standings_of(tmp_path, games)
    rows, alone = (
        by_bot(standings.overall),
        by_bot(standings_of(tmp_path, round_robin(honest, 100)).overall),
    )
    assert (rows["x"].bound, rows["y"].bound) == ("upper", "upper")
    assert rows["b"].elo_high - rows["b"].elo_low < 1.2 * (alone["b"].elo_high - alone["b"].elo_low)
    assert set(standings.overall_analysis.verdicts[0].race.bots) == {"b", "c"}


def test_while_first_place_is_open_that_is_the_race_named(tmp_path):
    games = round_robin({"a": 400, "b": 400, "c": 0}, 60, seed=2)
    games += [
        replace(g, bots=tuple(b.replace("c", "d") for b in g.bots)) for g in games if "c" in g.bots
    ]
    [verdict] = standings_of(tmp_path, games).overall_analysis.verdicts
    assert set(verdict.race.bots) == {"a", "b"}
    assert "the closest race for first" in verdict.sentence


@pytest.mark.parametrize("seed", range(10))
def test_the_race_for_first_is_always_the_top_bots(tmp_path, seed):
    standings = standings_of(
        tmp_path, round_robin({f"b{n}": 9 * n for n in range(10)}, 3, seed=seed)
    )
    [verdict] = standings.overall_analysis.verdicts
    assert "the closest race for first" in verdict.sentence
    assert verdict.race.bots[0] == standings.overall[0].bot


@pytest.mark.parametrize("played", ["starr", "a plugin's game"])
@pytest.mark.parametrize("deals", [1, 2, 3])
def test_a_few_shuffles_prove_no_seat_better_however_many_pairings_play_them(
    tmp_path, deals, played
):
    games = round_robin("abcdefgh", deals, lambda a, b: 1)
    for seat in standings_of(tmp_path, games, played=played).analysis["smf"].seats:
        assert seat.score_low < 0.5 < seat.score_high


def test_in_a_game_with_no_chance_every_pairings_deal_counts(tmp_path):
    games = round_robin({f"b{number:02}": 0 for number in range(30)}, 5)
    seat = standings_of(tmp_path, games).analysis["smf"].seats[0]
    assert seat.score_high - seat.score_low == pytest.approx(1.96 / len(games) ** 0.5, rel=0.05)


def test_rules_from_a_program_may_shuffle_whatever_game_they_extend(tmp_path):
    write_run(tmp_path, round_robin("abcdefgh", 2, lambda a, b: 1))
    manifest = json.loads((tmp_path / "run.json").read_text())
    manifest["variants"][0]["rules_class"] = "ShuffledSmf"
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    assert Run(tmp_path).standings.analysis["smf"].seats[0].score_low < 0.5


def test_a_circle_of_bots_that_never_vary_is_not_taken_for_luck(tmp_path):
    sure, lucky = (standings_of(tmp_path, circle(edge)).overall[0] for edge in (1, 0.5))
    assert 0 < sure.elo_high - sure.elo_low < (lucky.elo_high - lucky.elo_low) / 5


def test_a_ladders_ranges_allow_for_who_met_whom(tmp_path):
    # Each bot beats one and loses to one, so all are level; but rock has mostly met scissors.
    games = [g for g in circle(0.8) if g.deal < 20 or "paper" not in g.bots]
    for played in games:
        played.deal += 100 * ("rock" in played.bots) + 200 * ("paper" in played.bots)
    standings = standings_of(tmp_path, games, format={"use": "elo"})
    assert standings.overall[0].elo > 1570
    assert all(row.elo_low < 1500 < row.elo_high for row in standings.overall)
    assert {(row.rank_best, row.rank_worst) for row in standings.overall} == {(1, 3)}


@pytest.mark.slow
def test_a_ladder_of_many_bots_in_a_strict_order_has_finite_ranges(tmp_path):
    bots = [f"b{number:03}" for number in range(200)]
    pairs = [(a, b) for i, a in enumerate(bots) for b in bots[i + 1 :: 7]]
    games = [game(pair, (1, 2), deal) for deal, pair in enumerate(pairs * 10)]
    rows = standings_of(tmp_path, games, format={"use": "elo"}).overall
    assert (rows[0].bot, rows[-1].bot) == ("b000", "b199")
    assert all(row.elo - 1500 < row.elo_low <= row.elo_high < row.elo + 1500 for row in rows)


def test_a_ladders_figures_do_not_depend_on_names_or_the_order_of_lines(tmp_path):
    def figures(games, name=str):
        rows = by_bot(standings_of(tmp_path, games, format={"use": "elo"}).overall)
        return [replace(rows[name(bot)], bot="") for bot in "abcde"]

    rng, games = Random(1), []
    for deal in range(600):
        pair = rng.sample("aabcde", 2)
        for turn, seating in enumerate((pair, pair[::-1]) if pair[0] != pair[1] else ()):
            in_circle = (ord(seating[1]) - ord(seating[0])) % 5 < 3
            won = rng.random() < (0.8 if in_circle else 0.2)
            games.append(game(seating, (1, 2) if won else (2, 1), deal, turn))
    renamed = dict(zip("abcde", "zqxpy")).get
    mixed = [replace(g, bots=tuple(map(renamed, g.bots))) for g in rng.sample(games, len(games))]
    assert figures(mixed, renamed) == figures(games)


def test_a_closed_contest_is_not_told_to_play_more_deals(tmp_path):
    games = round_robin(FIVE, 10)
    run = Run(write_run(tmp_path, games))
    assert "more deal" in run.standings.overall_analysis.verdict
    closed = Run(run.path, manifest=replace(run.manifest, closed=True)).standings
    assert closed.overall == run.standings.overall
    assert closed.overall_analysis.verdict.endswith("was too close to call.")
