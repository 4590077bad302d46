"""What games share in a process counts against a bot only if it happens with one game alone."""

from itertools import chain, combinations, product

import pytest
from seated import at_one_table
from support import entrant, needs_sandbox, play, variant, write, write_bot

import arena
from arena.config.plugins import Origin, Variant
from arena.engine.batches import BATCH, Batch, Sizes, _groups, share_out
from arena.engine.referee import Referee
from arena.engine.workers import seatings_of
from arena.sandbox.choice import choose_isolation

SCRATCH = "os.environ['TMPDIR']"
PATIENT = {"move_seconds": 30, "game_seconds": 60}
THINK = "until = time.process_time() + {}\nwhile time.process_time() < until: pass"


def sit(bot, deals, *, one_by_one=False, game="smf-small", **limits):
    with Referee(choose_isolation(None), arena.Limits(**limits)) as referee:
        players = [entrant(bot), entrant("random")]
        return referee.play(at_one_table(variant(game), players, "s", range(deals), one_by_one))


def moves(played):
    return [(game.moves, game.faults) for game in played.games]


# What each game takes and never gives back, and enough deals to run out of it.
KEPT = {
    "files": ("KEPT.append([open(__file__) for _ in range(20)])", 8),
    "threads": (
        "from threading import Thread\n"
        "for _ in range(5): Thread(target=time.sleep, args=[20], daemon=True).start()",
        8,
    ),
    "memory": ("KEPT.append(b'x' * 30_000_000)", 6),
    "one-file": (f"with open({SCRATCH} + '/log', 'ab') as log: log.write(bytes(6_000_000))", 4),
    "scratch": (
        f"with open({SCRATCH} + f'/{{id(self)}}', 'wb') as f: f.write(bytes(15_000_000))\n"
        "KEPT.append(self); time.sleep(0.07)",
        4,
    ),
    "a-name": (f"os.mkdir({SCRATCH} + '/work')", 4),
    "a-hidden-error": ("KEPT.append(1)\nif len(KEPT) > 1: self.choose = lambda view: None", 4),
}


@needs_sandbox
@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("name", KEPT)
@pytest.mark.slow
def test_what_only_many_games_use_up_is_no_fault(tmp_path, name, one_by_one):
    init, deals = KEPT[name]
    greedy = write_bot(tmp_path / "1/a.py", init=init, top="KEPT = []")
    played = sit(greedy, deals, one_by_one=one_by_one, memory_mb=100, **PATIENT)
    assert moves(played) == moves(sit(write_bot(tmp_path / "2/a.py"), deals))


@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_pause_that_other_games_cause_is_no_timeout(tmp_path, one_by_one):
    """As the collector's is, which grows with every game that is alive."""
    pause = "if view.round == 2 and len(ALIVE) > 2: time.sleep(20)"
    bot = write_bot(tmp_path / "a.py", pause, init="ALIVE.append(self)", top="ALIVE = []")
    played = sit(bot, 5, one_by_one=one_by_one, move_seconds=0.1)
    assert not any(game.faults for game in played.games)


@pytest.mark.slow
@needs_sandbox
def test_a_memory_map_for_each_game_is_no_fault(tmp_path):
    import numpy

    init = "self.table = numpy.load('table.npy', mmap_mode='r')"
    write_bot(tmp_path / "a/bot.py", init=init, top="import numpy")
    numpy.save(tmp_path / "a/table.npy", numpy.zeros(9))
    assert not any(game.faults for game in sit(tmp_path / "a", 300).games)


@pytest.mark.slow
def test_a_tree_that_grows_all_game_is_no_timeout(tmp_path):
    grow = "self.tree += [[view] for _ in range(8000)]"
    played = sit(write_bot(tmp_path / "a.py", grow, init="self.tree = []"), 100, move_seconds=0.1)
    assert not any(game.faults for game in played.games)


@pytest.mark.slow
def test_a_bot_may_use_most_of_a_games_time(tmp_path):
    think = "if self.left:\n    self.left -= 1\n    " + THINK.format(0.004).replace("\n", "\n    ")
    bot = write_bot(tmp_path / "a.py", think, init="self.left = 26")
    assert not any(game.faults for game in sit(bot, 50, game="smf", game_seconds=0.125).games)


@pytest.mark.slow
def test_a_bot_that_often_hangs_is_waited_for_once_a_game(tmp_path):
    """That holds while a wait costs far more than a new process, so the limit is a long one."""
    hang = "if self.hangs: print('hang'); time.sleep(20)"
    bot = write_bot(tmp_path / "a.py", hang, init="self.hangs = self.rng.random() < 0.5")
    played = sit(bot, 10, move_seconds=2)
    forfeits = sum(bool(game.faults) for game in played.games)
    assert forfeits > 2 and played.usage[0].output.split().count("hang") <= forfeits + 1


ALL_CALL_AT_ONCE = """
    import arena
    class Calls(arena.State):
        def start_round(self): self.decision, self.choices = "call", (("heads", "tails"),) * 3
        def play(self, moves): self.end_round()
        def view(self, seat): return arena.View(seat, "call", self.choices[seat], self.round, ())
        def held(self): return 1, 1, 1
        def withdraw(self, seats): self.finish("called")
    class CallRules(arena.Rules, frozen=True):
        game, seats = "calls", 3
        def deal(self, chance): return [""] * 3
        def lay_out(self, deal, chance): return Calls(self, chance)
    @arena.hookimpl
    def arena_games(): return [CallRules]
"""


@pytest.mark.parametrize("seat", [1, 2])
def test_a_batch_lost_at_a_later_seat_keeps_the_earlier_seats_answers(tmp_path, seat):
    players = [entrant("random")] * 3
    players[0] = entrant(write_bot(tmp_path / "a.py", "assert self.rng.random() > 0.05"))
    players[seat] = entrant(
        write_bot(tmp_path / "b.py", "if self.rng.random() < 0.05: os._exit(3)")
    )
    path = write(tmp_path / "calls.py", ALL_CALL_AT_ONCE)
    game = Variant("calls", "calls", {}, Origin(path.name, str(path), path.read_text()))
    with Referee(choose_isolation(None), arena.Limits(**PATIENT)) as referee:
        together, alone = (
            moves(referee.play(at_one_table(game, players, "s", range(12), one_by_one)))
            for one_by_one in (False, True)
        )
    assert together == alone
    assert {fault.seat for _, faults in alone for fault in faults} == {0, seat}


def test_a_plain_bug_is_confirmed_once_and_keeps_the_batch(tmp_path):
    bot = write_bot(tmp_path / "a.py", "1 / 0", top="print('loaded')")
    played = sit(bot, 30)
    assert all(game.faults for game in played.games) and played.usage[0].output == "loaded\n"


@needs_sandbox
def test_too_many_files_in_one_game_is_a_fault_in_that_game_only(tmp_path):
    init = "self.files = [open(__file__) for _ in range(99 if self.rng.random() < 0.3 else 30)]"
    bot = write_bot(tmp_path / "a.py", init=init)
    together = sit(bot, 8)
    assert 0 < sum(bool(game.faults) for game in together.games) < 8
    assert moves(together) == moves(sit(bot, 8, one_by_one=True))


def test_a_program_that_wears_out_is_started_again(tmp_path):
    write(tmp_path / "p/bot.yaml", "command: python main.py")
    script = """
        import json, sys
        games = 0
        for view in map(json.loads, sys.stdin):
            games += bool(view["new_game"])
            assert games < 3
            print(json.dumps(view["legal"][0]))
    """
    write(tmp_path / "p/main.py", script)
    assert not any(game.faults for game in sit(tmp_path / "p", 5).games)


@pytest.mark.parametrize(
    ("bot", "game"),
    [
        ("tracker", ["smf"]),
        ("peek", ["starr", "max_rounds=40"]),
        ("wheelwright", ["more-war-chaos", "max_rounds=120"]),
    ],
)
def test_310_deals_are_the_same_in_batches_as_one_by_one(bot, game):
    players, deals = [entrant(bot), entrant("random")], range(310)
    assert len(deals) > 2 * BATCH
    with Referee("process") as referee:
        batched, alone = (
            referee.play(at_one_table(variant(*game), players, "pin", deals, one_by_one=flag)).games
            for flag in (False, True)
        )
    assert batched == alone and len(alone) == 310 and not any(game.faults for game in alone)


def test_the_seat_that_a_host_is_given_does_not_tell_whose_name_comes_first():
    seatings = [
        seating
        for rival in range(1, 41)
        for seating in seatings_of([0, rival], f"seed {rival}", [range(2)] * 2)
    ]
    tables, _ = share_out(Batch(variant("starr"), [entrant("random")] * 41, seatings))
    seats = [table.index((0, 0)) for table in tables if (0, 0) in table]
    assert len(seats) == 40 and 10 < sum(seats) < 30


@pytest.mark.parametrize(
    ("size", "seats", "deals"), [(16, 2, 10), (32, 2, 1), (9, 3, 40), (3, 2, 0)]
)
def test_each_game_of_a_batch_is_in_one_group_of_a_few_hosts(size, seats, deals):
    game = Variant.of("more-war", arena.MoreWarRules(players=seats))
    seatings = [
        seating
        for table in combinations(range(size), seats)
        for seating in seatings_of(list(table), str(table), [range(deals)] * seats)
    ]
    batch = Batch(game, [entrant("random")] * size, seatings)
    tables, shown = share_out(batch)
    assert len(shown) == size * seats * bool(deals)
    groups = list(_groups(batch, tables, Sizes()))
    assert sorted(chain(*groups)) == list(product(range(len(seatings)), range(deals)))
    assert all(len({seat for at, _ in group for seat in tables[at]}) <= 16 for group in groups)
    assert len(groups) <= len(seatings) / 3


RELAY = """
    from typing import ClassVar
    import arena

    class RelayView(arena.View, frozen=True):
        last: tuple[str, ...]

    class RelayRules(arena.GameRules, frozen=True, kw_only=True):
        game: ClassVar = "relay"
        view_type: ClassVar = RelayView
        max_rounds: int = 12

        def lay_out(self, deal, chance):
            return RelayState(self, chance)

    class RelayState(arena.GameState):
        last, steps = ("", ""), 0

        def start_round(self):
            both = self.round % 3 != 0
            self.decision, self.choices = "move", (tuple("abcd"), tuple("abcd") if both else ())

        def play(self, moves):
            self.last = moves
            self.steps += sum(map(ord, "".join(moves)))
            self.end_round()

        def points_so_far(self):
            return self.steps, 0

        def view(self, seat):
            return self.make_view(seat, tuple(self.last))

    @arena.hookimpl
    def arena_games():
        return [RelayRules]
"""


@pytest.mark.parametrize("isolation", ["none", "process"])
def test_a_game_gets_each_steps_moves_as_a_replay_does(tmp_path, isolation):
    """It may keep the list without showing a move early, and a seat with no part has no move."""
    echo = write_bot(tmp_path / "echo.py", "if view.last[0]: return view.last[0]")
    plugins = [str(write(tmp_path / "relay.py", RELAY))]
    bots = ["random", str(echo)]
    run = play(tmp_path / "run", bots, variants=["relay"], plugins=plugins, isolation=isolation)
    echoed = [d for game in run.games() for d in game.decisions() if d.bot == "echo"]
    assert len(echoed) == 3 * (12 + 8)
    assert all(d.move == d.view.last[0] for d in echoed if d.round > 1)
    assert all(game.points() == game.seat_points for game in run.games())
