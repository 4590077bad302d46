"""A host serves one bot against many opponents, and never sees a deal twice."""

import os
import signal
from collections import Counter
from itertools import pairwise
from pathlib import Path
from random import Random

import psutil
import pytest
from seated import at_one_table
from support import (
    entrant,
    games,
    is_alive,
    lines,
    needs_linux,
    play,
    variant,
    wait_for,
    write,
    write_bot,
)

import arena
from arena.config.plan import read_plan
from arena.engine import hosts, planner, remote
from arena.engine.batches import Batch, Sizes
from arena.engine.referee import Referee
from arena.engine.tournament import run_plan
from arena.engine.workers import seatings_of
from arena.results.replay import bot_seed, seed_of
from arena.sandbox.choice import choose_isolation

pytestmark = needs_linux

SAY_PID = "print(os.getpid())"
PATIENT = arena.Limits(move_seconds=30, game_seconds=60)


@pytest.fixture(scope="module")
def referee():
    with Referee(choose_isolation(None), PATIENT) as referee:
        yield referee


def sit(referee, bot, seed="s", seat=0):
    """The host that played, and its games."""
    players = [entrant("random")] * 2
    players[seat] = entrant(bot)
    played = referee.play(at_one_table(variant("starr"), players, seed, range(2)))
    return int(played.usage[seat].output.split()[0]), played.games


def test_a_kept_host_plays_as_a_new_one_does_in_either_seat(referee, tmp_path):
    bot = write_bot(tmp_path / "a.py", "assert self.seat == view.seat", init=SAY_PID)
    (first, _), (kept, its_games) = sit(referee, bot, "s"), sit(referee, bot, "t", 1)
    new, new_games = sit(referee, bot, "t", 1)
    assert first == kept != new and its_games == new_games


def test_each_batch_has_its_own_output_after_what_the_bot_printed_as_it_loaded(referee, tmp_path):
    bot = entrant(write_bot(tmp_path / "a.py", init="print('game')", top="print('loaded')"))
    table = variant("smf-small"), [bot, entrant("random")], "s"
    first, second = (referee.play(at_one_table(*table, [deal])).usage[0] for deal in range(2))
    assert first.output == second.output == "loaded\ngame\n" and first.startup > second.startup == 0


def test_a_host_never_sees_a_deal_twice_whatever_the_seat(referee, tmp_path):
    bot = write_bot(tmp_path / "a.py", init=SAY_PID, top="# twice")
    assert sit(referee, bot, seat=0)[0] != sit(referee, bot, seat=1)[0]


def seats_by_host(referee, folder, game, *tables):
    """For each process that plays a bot at `tables`, how many games it has in each seat."""
    bot = entrant(write_bot(folder / "a.py", init="print(self.seat)"))
    seatings = [
        seating
        for table in tables
        for seating in seatings_of(table, str(table), [range(3)] * len(set(table)))
    ]
    played = referee.play(Batch(variant(game), [bot, *[entrant("random")] * 4], seatings))
    return [Counter(seat.usage.output.split()) for seat in played.seats if seat.bot == "a"]


def test_a_bot_has_a_host_for_each_time_that_it_gets_a_shuffled_deal(referee, tmp_path):
    seats = seats_by_host(referee, tmp_path, "starr", [0, 1], [0, 2], [3, 0])
    assert sorted((own["0"], own["1"]) for own in seats) == [(3, 6), (6, 3)]


def test_with_no_shuffle_one_host_takes_every_seat(referee, tmp_path):
    assert seats_by_host(referee, tmp_path, "smf-small", [0, 1], [2, 0]) == [{"0": 6, "1": 6}]


def test_a_bot_that_meets_itself_has_a_host_for_each_side(referee, tmp_path):
    seats = seats_by_host(referee, tmp_path, "smf-small", [0, 0], [0, 1])
    assert seats == [{"0": 6, "1": 3}, {"1": 3}]


def test_a_host_with_a_timer_that_could_wake_it_is_not_kept(referee, tmp_path):
    top = "import ctypes; ctypes.CDLL(None).timer_create(1, None, bytes(8))"
    assert not psutil.pid_exists(
        sit(referee, write_bot(tmp_path / "a.py", init=SAY_PID, top=top))[0]
    )


def opponents_in_order(folder, count, **config):
    """Whom a bot met in seat 0, game by game."""
    bot = str(write_bot("a.py", init="if not self.seat: print(self.rng.getstate()[1][1])"))
    others = [{"use": "random", "name": f"r{n}"} for n in range(count)]
    run = play(folder, [bot, *others], variants=["smf-small"], **config)
    met = {}
    for game in run.games(bot="a"):
        seed = bot_seed(seed_of(run.manifest, game), game.variant, game.deal, game.bots, 0)
        met[Random(int.from_bytes(seed, "big")).getstate()[1][1]] = game.bots[1]
    return [met[int(word)] for word in run.printed("a").split()]


def test_the_games_of_one_opponent_do_not_come_together(here):
    order = opponents_in_order("run", 4, deals=8)
    assert len(order) == 32 and 16 < sum(a != b for a, b in pairwise(order)) < 31


@pytest.mark.slow
def test_when_a_game_comes_says_nothing_of_whom_it_is_against(here):
    orders = [opponents_in_order(f"run{seed}", 7, deals=20, seed=seed) for seed in range(3)]
    assert all(len(order) == 140 for order in orders)
    assert len({frozenset(order[:20]) for order in orders}) == 3


def test_looking_through_a_large_table_takes_no_bot_past_its_memory(tmp_path):
    bot = entrant(write_bot(tmp_path / "a.py", top="TABLE = [[] for _ in range(900_000)]"))
    with Referee(choose_isolation(None), arena.Limits(memory_mb=90)) as referee:
        assert referee.describe(bot, [variant("smf")]).plays == [True]


def test_a_kept_host_is_stopped_and_its_death_costs_no_game(referee, tmp_path):
    bot = write_bot(tmp_path / "a.py", init=SAY_PID, top="# killed")
    pid, _ = sit(referee, bot)
    host = psutil.Process(pid)
    assert host.status() == psutil.STATUS_STOPPED
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not is_alive(host))
    assert not any(game.faults for game in sit(referee, bot, "t")[1])


def test_few_hosts_are_kept_and_a_slow_one_longest(tmp_path, monkeypatch):
    monkeypatch.setattr(hosts, "MOST_HOSTS", 8)
    slow = write_bot(tmp_path / "slow.py", init=SAY_PID, top="time.sleep(0.4)")
    quick = [write_bot(tmp_path / f"{n}.py", init=SAY_PID, top=f"# {n}") for n in range(12)]
    with Referee(choose_isolation(None), PATIENT) as referee:
        pids = [sit(referee, bot, str(n))[0] for n, bot in enumerate((slow, *quick, slow))]
        assert pids[0] == pids[-1]
        assert sum(map(psutil.pid_exists, set(pids))) == 7  # and `random`
    assert not any(map(psutil.pid_exists, pids))


def test_loading_one_bot_again_and_again_keeps_no_more_hosts(tmp_path):
    bot, before = entrant(write_bot(tmp_path / "a.py")), set(psutil.Process().children(True))
    with Referee(choose_isolation(None), PATIENT) as referee:
        for _ in range(4):
            referee.describe(bot, [variant("smf")])
        started = set(psutil.Process().children(True)) - before
        assert sum(one.status() == psutil.STATUS_STOPPED for one in started) == 1


def test_the_caller_gets_its_cores_back(referee, tmp_path):
    before = os.sched_getaffinity(0)
    think = "if view.round == 1: time.sleep(0.3); print(len(os.sched_getaffinity(0)))"
    players = [entrant(write_bot(tmp_path / "a.py", think)), entrant("random")]
    played = referee.play(at_one_table(variant("smf-small"), players, "s", [0]))
    assert int(played.usage[0].output.split()[0]) == len(before)  # as does a bot that is slow
    assert os.sched_getaffinity(0) == before


SHORT_STARR = {"game": "starr", "rules": {"max_rounds": 20}}


def class_of(size, folder, **options):
    """Bots that note each time that they are loaded."""
    top = "open({!r}, 'a').write('{} ')"
    loads = str(Path(folder, "loads").absolute())
    return [
        str(write_bot(f"{folder}/b{n}.py", top=top.format(loads, n), **options))
        for n in range(size)
    ]


@pytest.mark.parametrize(
    "format",
    [
        "round-robin",
        pytest.param("swiss", marks=pytest.mark.slow),
        pytest.param({"use": "elo", "budget": 300}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_a_bot_is_loaded_three_times_however_many_it_meets(here, format):
    options = {"variants": [SHORT_STARR], "format": format, "isolation": "process", "deals": 4}
    play("run", class_of(6, "in"), **options)
    assert set(Counter(Path("in/loads").read_text().split()).values()) == {3}


def test_with_no_shuffle_a_bot_is_loaded_twice_in_a_class_that_just_fits(here, monkeypatch):
    monkeypatch.setattr(hosts, "MOST_HOSTS", 12)
    play("run", class_of(6, "in"), variants=["smf-small"], isolation="process", deals=4)
    assert set(Counter(Path("in/loads").read_text().split()).values()) == {2}


def test_progress_moves_within_a_batch(here):
    bots = [{"use": "random", "name": f"r{n}"} for n in range(6)]
    plan, told = read_plan(write("c.yaml", f"variants: smf-small\ndeals: 11\nbots: {bots}")), []
    run_plan(plan, workers=1, progress=lambda *figures: told.append(figures), warn=print)
    assert told == [(done, 330) for done in (0, 150, 300, 330)]


@pytest.mark.slow
def test_the_games_are_the_same_however_few_hosts_there_is_room_for(here, monkeypatch):
    bots = class_of(9, "in")
    options = {"variants": [SHORT_STARR], "isolation": "process"}
    play("many", bots, workers=2, **options)
    for module in hosts, planner:
        monkeypatch.setattr(module, "MOST_HOSTS", 12)
    before, alive, start = len(psutil.Process().children(True)), [], hosts.Hosts.start

    def counted(*arguments):
        alive.append(len(psutil.Process().children(True)) - before)
        return start(*arguments)

    monkeypatch.setattr(hosts.Hosts, "start", counted)
    play("few", bots, **options)
    assert lines("few") == lines("many") and max(alive) == 12  # with the fork server


def test_most_of_a_batchs_bots_stay_while_the_rest_of_a_large_class_goes_by(here, monkeypatch):
    monkeypatch.setattr(hosts, "MOST_HOSTS", 24)
    batches, play_batch = [], Referee.play

    def noted(referee, batch, *progress):
        batches.extend([] if batch.nameless else [{bot.name for bot in batch.players}])
        return play_batch(referee, batch, *progress)

    monkeypatch.setattr(Referee, "play", noted)
    bots = [{"use": "random", "name": f"r{n:02}"} for n in range(14)]
    play("run", bots, variants=[SHORT_STARR], isolation="none", deals=1)
    assert [len(after - before) for before, after in pairwise(batches)] == [1] * 6 + [6]


def test_quick_bots_play_a_pairings_deals_together_and_pairings_in_a_secret_order(
    here, monkeypatch
):
    monkeypatch.setattr(planner, "sizes_for", lambda isolation: Sizes(games=80))
    monkeypatch.setattr(planner, "_QUICK", 1)
    bots = [{"use": "random", "name": f"r{n}"} for n in range(4)]
    orders = set()
    for seed in range(4):
        options = {"variants": [SHORT_STARR], "isolation": "none", "deals": 20, "seed": seed}
        met = [frozenset(game.bots) for game in play(f"run{seed}", bots, **options).games()]
        assert len(met) == 240 and sum(a != b for a, b in pairwise(met)) == 5
        orders.add(tuple(met))
    assert len(orders) > 1


def test_a_pairings_games_do_not_depend_on_the_other_entrants(here):
    play("two", ["random", "top"], variants=[SHORT_STARR])
    play("three", ["peek", "top", "random"], variants=[SHORT_STARR])
    assert set(lines("two")) < set(lines("three"))
    assert list(Counter(str(game["start"]) for game in games("three")).values()) == [2] * 9


@pytest.mark.slow
def test_bots_that_swell_in_play_take_turns_and_lose_no_game(here, monkeypatch):
    swell = "if view.round == 1: self.more = b'x' * 30_000_000; time.sleep(0.02)"
    options = {"variants": ["smf-small"], "isolation": "process", "deals": 1}
    bots = class_of(5, "in", choose=swell)
    play("roomy", bots, limits={"memory_mb": 150}, **options)
    monkeypatch.setattr(remote, "MOST_BYTES", 1)
    play("tight", bots, limits={"memory_mb": 150}, **options)
    assert lines("tight") == lines("roomy") and not any(g["faults"] for g in games("tight"))


def test_a_class_plays_its_last_games_as_each_pair_would_alone(here):
    """One bot's host is lost in the long games, when most others are over."""
    bots = [{"use": "random", "name": f"r{n}"} for n in range(4)]
    write_bot("late.py", "if view.round > 150: os._exit(1)\nreturn view.legal[0]")
    options = {"variants": [{"game": "starr", "rules": {"max_rounds": 300}}], "deals": 2}
    play("class", [*bots, "late.py"], **options)
    play("pair", bots[:2], **options)
    play("late", [bots[0], "late.py"], **options)
    assert {*lines("pair"), *lines("late")} < set(lines("class")) and len(lines("class")) == 40
    assert any(game["faults"] for game in games("late"))
