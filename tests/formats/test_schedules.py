import subprocess
import sys
from collections import Counter
from functools import partial
from hashlib import blake2b
from itertools import combinations
from random import Random

import pytest
from on_paper import all_drawn, by_luck, by_name, flat, names, walk

from arena.formats.duel import Duel
from arena.formats.knockout import Knockout
from arena.formats.ladder import Ladder
from arena.formats.round_robin import Gauntlet, RoundRobin
from arena.formats.swiss import Swiss


def tables(rounds):
    return [frozenset(pairing.bots) for pairing in flat(rounds)]


def seatings(rounds):
    return Counter(bot for table in tables(rounds) for bot in table)


@pytest.mark.parametrize(
    ("format", "bots", "seats", "digest"),
    [
        (RoundRobin(), 5, 2, "50a2ddb4b81e"),
        (RoundRobin(max_tables=30), 9, 4, "946b087d76e2"),
        (Ladder(budget=900), 7, 2, "d8e300733402"),
        (Ladder(budget=400), 7, 3, "3979729f4fb8"),
        (Gauntlet(challengers=("b01", "b04"), max_tables=9), 9, 4, "d9a2a8b0913b"),
        (Swiss(), 9, 2, "45a83c44655c"),
        (Swiss(rounds=20), 20, 2, "bd3523e225e2"),
        (Swiss(rounds=21), 21, 2, "82695edb9cad"),
        (Knockout(seeding="random"), 11, 2, "852a1ca8cfd8"),
        (Duel(), 2, 2, "93cfcc74d76a"),
    ],
)
def test_a_schedule_never_changes_for_old_runs_are_checked_against_it(format, bots, seats, digest):
    rounds, _ = walk(format, names(bots), seats=seats)
    plain = [[(p.bots, p.deals.start, p.deals.stop) for p in pairings] for pairings in rounds]
    assert blake2b(repr(plain).encode(), digest_size=6).hexdigest() == digest


def test_the_formats_load_no_numpy():
    code = "import sys, arena.config.shipped as shipped; shipped.arena_formats()\n"
    code += "sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("format", "seats"),
    [
        (RoundRobin(), 2),
        (RoundRobin(max_tables=20), 4),
        (Ladder(budget=300), 3),
        (Gauntlet(challengers=("b03",)), 2),
        (Swiss(), 2),
        (Knockout(seeding="random"), 2),
    ],
)
def test_the_order_of_the_config_does_not_change_the_pairings(format, seats):
    assert walk(format, names(9), seats=seats) == walk(format, names(9)[::-1], seats=seats)


@pytest.mark.parametrize("format", [Swiss(), Knockout(), Duel()])
def test_a_format_of_matches_refuses_four_seats(format):
    with pytest.raises(ValueError, match=f"{format.name} needs a game of two seats.* has 4"):
        walk(format, names(5), seats=4)


def test_a_round_robin_pairs_everyone_once_over_the_same_deals():
    rounds, _ = walk(RoundRobin(), names(21))
    assert Counter(tables(rounds)) == Counter(map(frozenset, combinations(names(21), 2)))
    assert {pairing.deals for pairing in flat(rounds)} == {range(4)}


@pytest.mark.parametrize("seats", [2, 4])
@pytest.mark.parametrize("format", [RoundRobin(), Gauntlet(field=("b01", "b02", "b03"))])
def test_a_late_entry_only_adds_pairings(format, seats):
    before, _ = walk(format, names(6), seats=seats)
    after, _ = walk(format, ["a-late", *names(6)], seats=seats)
    assert set(flat(before)) < set(flat(after))
    assert all("a-late" in pairing.bots for pairing in set(flat(after)) - set(flat(before)))


@pytest.mark.parametrize(
    ("bots", "seats", "cap"), [(7, 3, 34), (8, 4, 69), (9, 8, 9), (13, 4, 13), (40, 8, 160)]
)
def test_sampled_tables_differ_and_seat_every_bot_equally_often(bots, seats, cap):
    rounds, _ = walk(RoundRobin(max_tables=cap), names(bots), seats=seats)
    assert cap - bots < len(set(tables(rounds))) == len(tables(rounds)) <= cap
    assert len(seatings(rounds)) == bots
    assert len(set(seatings(rounds).values())) == 1


def test_sampled_tables_bring_each_two_bots_together_about_equally_often():
    rounds, outcome = walk(RoundRobin(), names(21), seats=4)
    met = Counter(pair for table in tables(rounds) for pair in combinations(sorted(table), 2))
    assert len(met) == 210
    assert max(met.values()) - min(met.values()) <= 2
    assert "84 of the 5,985 possible tables" in outcome.notes[0]


def test_neighbours_at_the_table_are_not_decided_by_the_alphabet():
    rounds, _ = walk(RoundRobin(), names(8), seats=4)
    shared = [p.bots for p in flat(rounds) if {"b00", "b01"} <= set(p.bots)]
    assert {(bots.index("b00") - bots.index("b01")) % 4 for bots in shared} == {1, 2, 3}


def test_too_low_a_cap_on_tables_is_refused():
    with pytest.raises(ValueError, match="max_tables must be at least 9"):
        walk(RoundRobin(max_tables=8), names(9), seats=4)


@pytest.mark.parametrize(
    "format", [Gauntlet(challengers=("b00", "b01")), Gauntlet(field=("b02", "b03", "b04"))]
)
def test_challengers_meet_the_field_and_not_each_other(format):
    rounds, _ = walk(format, names(5))
    assert tables(rounds) == [{a, b} for a in names(2) for b in names(5)[2:]]


def test_the_first_bot_is_the_challenger_by_default():
    rounds, _ = walk(Gauntlet(), ["b02", "b00", "b01"])
    assert tables(rounds) == [{"b02", "b00"}, {"b02", "b01"}]


def test_every_challenger_gets_the_same_tables():
    rounds, _ = walk(Gauntlet(challengers=("b00", "b01"), max_tables=14), names(9), seats=4)
    first, second = ([t - {bot} for t in tables(rounds) if bot in t] for bot in names(2))
    assert first == second
    assert len(first) == 14


def test_a_challenger_may_sit_a_variant_out():
    rounds, _ = walk(Gauntlet(challengers=("b00", "b03")), names(3), entered=names(4))
    assert tables(rounds) == [{"b00", "b01"}, {"b00", "b02"}]


@pytest.mark.parametrize(
    ("format", "message"),
    [
        (Gauntlet(challengers=("b001",)), "unknown bot 'b001'; did you mean"),
        (Gauntlet(challengers=("b00",), field=("b00",)), "both a challenger and in the field"),
        (Gauntlet(challengers=("b00",), field=("b01",)), "b02 is neither"),
        (Gauntlet(field=tuple(names(3))), "no challenger"),
        (Gauntlet(challengers=tuple(names(3))), "needs a field of at least 1"),
    ],
)
def test_a_gauntlet_with_muddled_sides_is_refused(format, message):
    with pytest.raises(ValueError, match=message):
        walk(format, names(3))


@pytest.mark.parametrize(
    ("bots", "seats", "budget"), [(2, 2, 1), (3, 2, 3), (7, 2, 1001), (5, 5, 33), (9, 4, 250)]
)
def test_a_ladder_spends_exactly_its_budget_after_a_balanced_warm_up(bots, seats, budget):
    rounds, outcome = walk(Ladder(budget=budget), names(bots), seats=seats)
    assert sum(len(pairing.deals) for pairing in flat(rounds)) == budget
    assert len(seatings(rounds[:1])) == bots
    assert len(set(seatings(rounds[:1]).values())) == 1
    course = outcome.details["course"]
    assert (course["deals"][0], course["deals"][-1]) == (0, budget)
    assert len(course["deals"]) <= 101
    assert {len(line) for line in course["ratings"].values()} == {len(course["deals"])}


def test_a_ladder_pairs_neighbours_and_leaves_a_fifth_to_chance():
    rounds, _ = walk(Ladder(budget=6000), names(15))
    gaps = [abs(int(p.bots[0][1:]) - int(p.bots[1][1:])) for p in flat(rounds[5:])]
    assert 0.7 < sum(gap <= 3 for gap in gaps) / len(gaps) < 0.95  # 0.37 if all were by lot


@pytest.mark.parametrize("broken", [{"b06"}, {"b05", "b06"}])
def test_a_ladder_does_not_spend_its_budget_on_bots_that_always_forfeit(broken):
    def places(seating, rotation, deal):
        out = [bot in broken for bot in seating]
        return tuple(1 + (own > min(out)) for own in out) if any(out) else by_luck(seating, 0, deal)

    rounds, _ = walk(Ladder(budget=3000), names(7), places)
    deals = sum(len(p.deals) for p in flat(rounds) if "b06" in p.bots)
    assert deals < 3000 * 2 / 7  # an even share


def test_a_small_ladder_warms_up_with_every_pair():
    rounds, _ = walk(Ladder(budget=200), names(8))
    assert len(set(tables(rounds[:1]))) == 28


def test_the_course_of_a_ladder_is_the_classic_update():
    _, outcome = walk(Ladder(budget=1, k_factor=32), names(2), by_name)
    # 16 for the first win, and 32 / (1 + 10 ** (32 / 400)) for the second.
    assert outcome.details["course"]["ratings"] == {"b00": [1500, 1530.5], "b01": [1500, 1469.5]}


def test_a_budget_that_cannot_seat_everyone_is_refused():
    with pytest.raises(ValueError, match="at least 9 deals"):
        walk(Ladder(budget=8), names(9))


@pytest.mark.parametrize("bots", range(2, 14))
def test_swiss_has_no_rematch_and_no_second_bye_up_to_a_full_round_robin(bots):
    for count in range(1, bots + bots % 2):
        rounds, outcome = walk(Swiss(rounds=count), names(bots), deals=1, seed=count)
        assert [len(seatings([pairings])) for pairings in rounds] == [bots - bots % 2] * count
        assert len(set(tables(rounds))) == len(tables(rounds))
        byes = {played["bye"] for played in outcome.details["rounds"]} - {None}
        assert len(byes) == count * (bots % 2)


def test_swiss_beyond_a_round_robin_spreads_the_rematches_and_byes():
    rounds, outcome = walk(Swiss(rounds=10), names(5))
    assert set(Counter(tables(rounds)).values()) == {2}
    assert set(Counter(played["bye"] for played in outcome.details["rounds"]).values()) == {2}


def test_swiss_pairs_winners_with_winners():
    rounds, outcome = walk(Swiss(rounds=3), names(8), by_name)
    winners = {min(table) for table in tables(rounds[:1])}
    assert all(len(table & winners) in (0, 2) for table in tables(rounds[1:2]))
    assert sorted(outcome.columns["Points"].values()) == [0, 1, 1, 1, 2, 2, 2, 3]
    assert (outcome.places["b00"], outcome.places["b07"]) == (1, 8)


def test_the_swiss_bye_goes_to_the_lowest_bot_and_is_worth_a_point():
    rounds, outcome = walk(Swiss(rounds=2), names(5), by_name)
    assert outcome.details["rounds"][1]["bye"] in {max(table) for table in tables(rounds[:1])}
    assert sum(outcome.columns["Points"].values()) == 6


def test_a_swiss_records_each_rounds_winners_and_the_points_after_it():
    _, outcome = walk(Swiss(rounds=3), names(5), by_name)
    points = Counter()
    for played in outcome.details["rounds"]:
        winners = [match["winner"] for match in played["matches"]]
        assert winners == [min(match["bots"]) for match in played["matches"]]
        points.update([*winners, played["bye"]])
        assert played["match_points"] == {bot: points[bot] for bot in names(5)}


def test_swiss_ties_go_by_buchholz_and_then_sonneborn_berger():
    rounds, outcome = walk(Swiss(rounds=4), names(12))
    points, buchholz, berger = outcome.columns.values()
    for bot in names(12):
        opponents = [other for table in tables(rounds) if bot in table for other in table - {bot}]
        assert buchholz[bot] == sum(points[other] for other in opponents)
    order = sorted(names(12), key=outcome.places.get)
    figures = [(points[bot], buchholz[bot], berger[bot]) for bot in order]
    assert figures == sorted(figures, reverse=True)
    assert len(set(figures)) > len(set(points.values()))


def test_swiss_bots_level_on_everything_share_a_place():
    _, outcome = walk(Swiss(), names(6), all_drawn)
    assert set(outcome.places.values()) == {1}


def test_the_best_seeds_get_the_byes_and_meet_last():
    rounds, outcome = walk(Knockout(), names(5), by_name)
    assert [tables([pairings]) for pairings in rounds] == [
        [{"b03", "b04"}],
        [{"b00", "b03"}, {"b01", "b02"}],
        [{"b00", "b01"}],
    ]
    assert outcome.places == {"b00": 1, "b01": 2, "b02": 3, "b03": 3, "b04": 5}
    stages = [stage["name"] for stage in outcome.details["bracket"]]
    assert stages == ["Quarter-finals", "Semi-finals", "Final"]


@pytest.mark.parametrize("bots", [2, 3, 7, 8, 9, 33])
def test_the_best_bot_wins_a_knockout_from_the_last_seed(bots):
    rounds, outcome = walk(Knockout(), names(bots)[::-1], by_name)
    assert len(flat(rounds)) == bots - 1
    assert [bot for bot, place in outcome.places.items() if place == 1] == ["b00"]


@pytest.mark.parametrize(
    "seeds", [("b03", "gone", "b01", "b03"), {"smf": ("b03", "b01"), "starr": ("b00",)}]
)
def test_given_seeds_come_first_and_the_other_bots_follow(seeds):
    _, outcome = walk(Knockout(seeds=seeds), names(4), by_name, variant="smf")
    assert list(outcome.columns["Seed"]) == ["b03", "b01", "b00", "b02"]
    assert "seeded last: b00 and b02." in " ".join(outcome.notes)
    assert outcome.details["champion"] == "b00"


def test_a_level_knockout_match_goes_on_and_then_to_the_better_seed():
    rounds, outcome = walk(Knockout(), ["b01", "b00"], all_drawn, deals=8)
    [match] = outcome.details["bracket"][0]["matches"]
    assert [len(pairing.deals) for pairing in flat(rounds)] == [8, 2, 2, 2]
    assert (match["winner"], match["decided_by"], match["points"]) == ("b01", "seed", [14, 14])


def test_extra_deals_can_settle_a_knockout_match_against_the_seeds():
    def level_at_first(seating, rotation, deal):
        return (all_drawn if deal < 4 else by_name)(seating, rotation, deal)

    _, outcome = walk(Knockout(), ["b01", "b00"], level_at_first)
    [match] = outcome.details["bracket"][0]["matches"]
    assert (match["winner"], match["decided_by"], match["deals"]) == ("b00", "extra deals", 5)


def duel(bots, places, **options):
    return walk(Duel(**options), bots, places)[1].details["duel"]


@pytest.mark.parametrize(
    ("bots", "places", "margin", "verdict", "most"),
    [
        (["b00", "b01"], by_name, None, "better", 20),
        (["b01", "b00"], by_name, None, "worse", 20),
        (["b00", "b01"], all_drawn, None, "undecided", 400),
        (["b00", "b01"], by_name, 50, "better", 40),
        (["b01", "b00"], by_name, 50, "worse", 40),
        (["b00", "b01"], all_drawn, 10, "short", 250),
        (["b00", "b01"], all_drawn, 0, "undecided", 400),
        (["b00", "b01"], all_drawn, -10, "better", 250),
    ],
)
def test_a_duel_with_no_luck_in_it_ends_promptly(bots, places, margin, verdict, most):
    result = duel(bots, places, margin=margin)
    assert result["verdict"] == verdict
    assert result["deals"] <= most


def three_in_four(seating, rotation, deal):
    """A lead of 191 Elo."""
    return by_name(seating, rotation, deal) if deal % 2 else all_drawn(seating, rotation, deal)


@pytest.mark.parametrize(("margin", "verdict"), [(150, "better"), (230, "short")])
def test_a_margin_is_passed_only_by_a_lead_beyond_it(margin, verdict):
    assert duel(names(2), three_in_four, margin=margin)["verdict"] == verdict


def stopped_duels(true_score, trials, **options):
    """Duels in which b00 wins each game with that chance."""

    def places(seed, seating, rotation, deal):
        won = Random(f"{seed} {deal} {rotation}").random() < true_score
        return (1, 2) if won == (seating[0] == "b00") else (2, 1)

    return [duel(names(2), partial(places, seed), **options) for seed in range(trials)]


@pytest.mark.slow
@pytest.mark.parametrize("true_score", [0.5, 0.53, 0.6, 0.7, 0.9])
def test_a_duels_range_holds_whenever_it_stops(true_score):
    results = stopped_duels(true_score, 400, budget=1000)
    covered = sum(each["score_low"] <= true_score <= each["score_high"] for each in results) / 400
    print(f"{true_score}: {covered:.1%}")
    assert covered >= 0.95


def test_a_duels_range_leaves_out_a_half_just_when_there_is_a_verdict():
    results = stopped_duels(0.6, 20, budget=100)
    assert {each["verdict"] for each in results} == {"better", "undecided"}
    assert all((each["score_low"] > 0.5) == (each["verdict"] == "better") for each in results)


def test_a_duel_stops_undecided_at_exactly_its_budget():
    result = duel(names(2), three_in_four, margin=191, budget=133)
    assert (result["verdict"], result["deals"]) == ("undecided", 133)
    assert result["counts"] == [0, 0, 67, 0, 66]


def test_a_duel_by_points_prefers_one_large_win_to_three_small_ones():
    def points(rotation, deal):
        own = (1, 0) if deal % 4 else (0, 10)
        return own[::-1] if rotation else own

    def places(seating, rotation, deal):
        own = points(rotation, deal)
        return (1, 2) if own[0] > own[1] else (2, 1)

    assert duel(names(2), places)["verdict"] == "better"
    result = walk(Duel(), names(2), places, points=points)[1].details["duel"]
    assert result["verdict"] == "worse"
    assert result["lead_low"] < -1.75 < result["lead_high"] < 0
