"""Who plays whom, and what the games then add up to."""

from collections import Counter
from itertools import combinations, islice
from random import Random

import numpy as np
import pytest
from paper_leagues import rated, verdicts
from ratings.paper import bookings, player

from arena.league.pairing import FIRST_DEALS, Matchmaker
from arena.league.standings import ready
from arena.results.scorebook import LogTally, Scorebook
from arena.results.tally import EvenTally, Sums

WIN, LOSS, SPLIT = [[1, 2], [1, 2]], [[2, 1], [2, 1]], [[1, 2], [2, 1]]


def deals_by_pair(booked):
    deals = Counter()
    for booking in booked:
        for pair in combinations(sorted(p.id for p in booking.players), 2):
            deals[booking.variant, pair] += booking.deals
    return deals


def test_every_pair_gets_just_its_deals_and_then_the_league_rests():
    schedule = Matchmaker([player(i) for i in range(7)], {"game": 2}, 133, ())
    deals = deals_by_pair(bookings(schedule))
    assert len(deals) == 21
    assert set(deals.values()) == {133}
    assert schedule.progress() == (21 * 133, 21 * 133)


def test_at_tables_of_four_every_pair_gets_its_deals_and_none_many_more():
    schedule = Matchmaker([player(i) for i in range(11)], {"game": 4}, 100, ())
    deals = deals_by_pair(bookings(schedule))
    assert len(deals) == 55
    assert 100 <= min(deals.values()) <= max(deals.values()) <= 130


def test_a_new_version_meets_everyone_before_any_other_game():
    half_done = [("game", pair, 25) for pair in combinations(range(39), 2)]
    schedule = Matchmaker([player(i) for i in range(40)], {"game": 2}, 100, half_done)
    deals = deals_by_pair(islice(bookings(schedule), 39))
    assert deals == {("game", (other, 39)): FIRST_DEALS for other in range(39)}


def test_a_bot_is_paired_only_in_the_variants_that_it_plays():
    players = [player(0, variants="ab"), player(1, variants="ab"), player(2, variants="a")]
    deals = deals_by_pair(bookings(Matchmaker(players, {"a": 2, "b": 2, "c": 2}, 9, ())))
    assert sorted(deals) == [("a", (0, 1)), ("a", (0, 2)), ("a", (1, 2)), ("b", (0, 1))]


def test_a_slow_bot_plays_one_deal_at_a_time_and_can_be_passed_over():
    schedule = Matchmaker([player(0), player(1), player(2, seconds=9)], {"game": 2}, 50, ())
    assert (schedule.next().deals, schedule.next().is_slow) == (1, True)
    assert {p.id for p in schedule.next(slow=False).players} == {0, 1}
    assert schedule.next([("game", (0, 1))], slow=False) is None


def test_a_bot_that_is_slow_to_start_can_be_passed_over_and_keeps_its_long_matches():
    schedule = Matchmaker([player(0), player(1), player(2)], {"game": 2}, 50, ())
    schedule.time(2, 0.001, 20)
    assert (schedule.next().deals, schedule.next().is_slow) == (FIRST_DEALS, True)
    assert {p.id for p in schedule.next(slow=False).players} == {0, 1}


@pytest.mark.parametrize(("field", "needed"), [(5, 5), (40, 8)])
def test_a_newcomer_counts_once_it_has_met_everyone_or_eight(field, needed):
    others, own = list(combinations(range(field), 2)), [(other, field) for other in range(needed)]
    assert ready(others + own[:-1]) == set(range(field))
    assert ready(others + own) == set(range(field + 1))


@pytest.mark.parametrize("seats", [2, 3, 4])
def test_running_sums_count_what_a_tally_of_the_games_does(seats):
    rng, bots, tables = Random(seats), list("abcde"), {}
    book, number = Scorebook(bots, seats), 0
    for table in [*combinations(bots, seats)] * 2:
        deals = [[rng.choices([1, 2, 3], k=seats) for _ in table] for _ in range(rng.randint(1, 6))]
        tables[table] = tables[table] + Sums.of(deals) if table in tables else Sums.of(deals)
        for number, deal in enumerate(deals, number + 1):  # noqa: B020
            for places in deal:
                book.add(number, table, places)
    summed = EvenTally(bots, seats, tables)
    counted = LogTally(bots, seats, lambda: book.blocks(bots))
    for figure in ["games", "wins", "draws", "met", "net", "net_squares", "observations"]:
        assert np.array_equal(getattr(summed, figure), getattr(counted, figure)), figure


def test_in_a_circle_more_games_against_its_prey_gain_a_bot_nothing():
    mostly = [WIN] * 8 + [LOSS, SPLIT]
    circle = {("a", "b"): Sums.of(mostly * 20), ("b", "c"): Sums.of(mostly)}
    circle["c", "a"] = Sums.of(mostly * 3)
    assert [row.elo for row in rated(list("abc"), 2, circle)] == [1500] * 3


def test_a_weak_bot_gains_nothing_from_having_few_games():
    def elo_of_c(times):
        tables = {("a", "b"): Sums.of([WIN, LOSS] * 50)}
        tables |= {(other, "c"): Sums.of(([WIN] * 4 + [SPLIT]) * times) for other in "ab"}
        return rated(list("abc"), 2, tables)[-1].elo

    assert elo_of_c(1) == pytest.approx(elo_of_c(20), abs=5)


def test_a_member_who_keeps_looking_is_seldom_told_of_a_gain_that_is_not_there():
    assert verdicts(0, 100, opponents=6, deals=50, looks=5)[None] >= 95
    assert verdicts(0.15, 20, opponents=6, deals=100, looks=5) == {True: 20}
