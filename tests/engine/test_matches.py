"""Matches: games in a row, through which bots remember."""

import json
from collections import Counter
from random import Random

import msgspec
import pytest
from made_up_runs import game as made_up
from made_up_runs import write_run
from support import ROOT, games, invoke, lines, needs_sandbox, play, read_json, write

import arena
from arena.results.run import Run

RANKS = "9TJQKA"
FOUR = {"game": "smf", "rules": {"max_rounds": 8}, "match": 4}
SANDBOX = pytest.param("sandbox", marks=needs_sandbox)
EXAMPLES = ROOT / "docs" / "examples"


def counting(folder, choose="pass", end="pass", name="counting"):
    """A bot whose first card tells how many games of its match have ended."""
    return str(
        write(
            folder / f"{name}.py",
            f"""
            import os, time, arena
            class Counting(arena.Bot):
                def __init__(self):
                    self.ended = self.match_memory.get("ended", 0)
                def choose(self, view):
                    assert view.seat == self.seat
                    {choose}
                    if view.round == 1 and not view.table:
                        return view.legal[self.ended]
                    return self.rng.choice(view.legal)
                def on_game_end(self, view):
                    self.match_memory["ended"] = self.ended + 1
                    {end}
            """,
        )
    )


def counts(run, bot="counting"):
    """What the bot counted in the games at each place in a match; None for a forfeit."""
    found = [set() for _ in range(4)]
    for game in games(run):
        for seat in (seat for seat, name in enumerate(game["bots"]) if name == bot):
            lost = any(fault["seat"] == seat for fault in game["faults"])
            found[game["deal"] % 4].add(None if lost else RANKS.index(game["moves"][seat][0]))
    return [own for [own] in found]


def in_matches(out, bots, **config):
    return play(out, bots, **{"variants": [FOUR], "deals": 8, **config})


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matches")
    bots = [counting(folder), "scout", "sniper"]
    return in_matches(folder / "run", bots, isolation="process"), bots


def test_memory_lasts_through_a_match_and_no_longer(whole):
    run, _ = whole
    assert counts(run) == [0, 1, 2, 3]
    assert Counter(game["deal"] for game in games(run)) == dict.fromkeys(range(8), 6)
    assert invoke("verify", run.path).exit_code == 0


@pytest.mark.parametrize("isolation", ["none", "process"])
def test_outside_matches_memory_is_new_and_nothing_is_called(tmp_path, isolation):
    bot = counting(tmp_path, "self.match_memory['ended'] = 1", "os.abort()")
    run = in_matches(tmp_path / "run", [bot, "random"], variants=["smf"], isolation=isolation)
    assert counts(run) == [0] * 4


@pytest.mark.parametrize(
    ("isolation", "workers"), [("none", 1), pytest.param("sandbox", 2, marks=needs_sandbox)]
)
def test_the_lines_are_the_same_anywhere(whole, tmp_path, isolation, workers):
    run, bots = whole
    assert lines(in_matches(tmp_path, bots, isolation=isolation, workers=workers)) == lines(run)


@pytest.mark.parametrize("isolation", ["none", SANDBOX])
def test_seats_change_and_no_deal_comes_twice_even_to_a_global(tmp_path, isolation):
    source = """
        import arena
        SEEN = []
        class Hoarder(arena.Bot):
            def choose(self, view):
                if view.round == 1 and not view.events:
                    assert len(SEEN) == len(self.match_memory) < 4
                    assert not SEEN or SEEN[-1] != self.seat
                    SEEN.append(self.seat)
                    self.match_memory[len(SEEN)] = True
                return view.legal[0]
    """
    bot = str(write(tmp_path / "hoarder.py", source))
    starr = {"game": "starr", "rules": {"max_rounds": 5}, "match": 4}
    run = in_matches(tmp_path / "run", [bot, "top"], variants=[starr], isolation=isolation)
    assert not any(game["faults"] for game in games(run))
    assert len({json.dumps(game["start"]) for game in games(run)}) == 8


@pytest.mark.slow
def test_on_game_end_is_told_the_rest_and_the_winner_in_every_game(tmp_path):
    told = []

    class Listener(arena.Bot):
        def choose(self, view):
            return self.rng.choice(view.legal)

        def on_game_end(self, view):
            end = view.events[-1]
            told.append((view.seat, view.legal, end.kind, end.seat, end.note, end.round))

    variants = [{"game": game, "match": 3} for game in ("war", "smf", "starr", "more-war")]
    variants += [{"game": game, "match": 3} for game in ("dilemma", "connect-four")]
    plugins = [str(EXAMPLES / "dilemma.py"), str(EXAMPLES / "connect_four.py")]
    rivals = [{"use": "random", "name": name} for name in "abc"]
    run = play(tmp_path, [Listener, *rivals], variants=variants, plugins=plugins, isolation="none")
    assert Counter(told) == Counter(
        (game["bots"].index("listener"), (), "end", game["winner"], game["end"], game["rounds"])
        for game in games(run)
        if "listener" in game["bots"]
    )
    assert invoke("verify", run.path).exit_code == 0


def test_a_dict_that_is_assigned_lasts_too(tmp_path):
    bot = counting(tmp_path, end="self.match_memory = {'ended': self.match_memory.pop('ended')}")
    assert counts(in_matches(tmp_path / "run", [bot, "random"], isolation="none")) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("failure", "kind"),
    [("1 / 0", "exception"), ("os._exit(3)", "exit"), ("time.sleep(2)", "timeout")],
)
def test_a_fault_forfeits_one_game_and_the_memory_outlives_it(tmp_path, failure, kind):
    bot = counting(tmp_path, f"if self.ended == 1: {failure}")
    config = {"isolation": "process", "deals": 4, "limits": {"move_seconds": 0.2}}
    run = in_matches(tmp_path / "run", [bot, "random"], **config)
    assert counts(run) == [0, None, 2, 3]
    assert {fault["kind"] for game in games(run) for fault in game["faults"]} == {kind}
    assert invoke("verify", run.path).exit_code == 0


def test_the_memory_outlives_a_game_that_ran_out_of_time(tmp_path):
    bot = counting(tmp_path, "time.sleep(0.1 * (self.ended == 1))")
    config = {"isolation": "process", "deals": 4, "limits": {"game_seconds": 0.3}}
    assert counts(in_matches(tmp_path / "run", [bot, "random"], **config)) == [0, None, 2, 3]


def test_a_process_that_is_lost_in_on_game_end_costs_one_game(tmp_path):
    bot = counting(tmp_path, end="if self.ended == 1 and view.round > 1: os._exit(1)")
    run = in_matches(tmp_path / "run", [bot, "random"], isolation="process", deals=4)
    assert counts(run) == [0, 1, None, 2]  # the call that failed is not made again


def test_a_bot_that_keeps_losing_its_process_is_reminded_only_three_times(tmp_path):
    bot = counting(tmp_path, "if self.ended > 1: os._exit(1)")
    config = {"variants": [FOUR | {"match": 7}], "isolation": "process", "deals": 7}
    run = in_matches(tmp_path / "run", [bot, "random"], **config)
    assert {game["deal"] for game in games(run) if game["faults"]} == {2, 3, 4, 5}


def test_a_larger_table_turns_by_one_seat_and_survives_a_forfeit(tmp_path):
    source = """
        import os, arena
        class Turning(arena.Bot):
            def choose(self, view):
                if len(self.match_memory) == 1:
                    os._exit(1)
                return view.legal[0]
            def on_game_end(self, view):
                seats = self.match_memory
                assert not seats or (seats[len(seats) - 1] - 1) % 3 == self.seat
                seats[len(seats)] = self.seat
    """
    bots = [str(write(tmp_path / "turning.py", source)), "random", "wheelwright"]
    variant = {"game": "more-war-chaos", "rules": {"players": 3, "max_rounds": 200}, "match": 4}
    run = in_matches(tmp_path / "run", bots, variants=[variant], isolation="process", deals=4)
    faults = {(game["deal"], fault["kind"]) for game in games(run) for fault in game["faults"]}
    assert faults == {(1, "exit")}
    assert invoke("verify", run.path).exit_code == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["kuhn_poker", "matrix_rps", "tic_tac_toe"])
def test_openspiels_games_have_a_last_view(tmp_path, name):
    pytest.importorskip("pyspiel")
    variant = {"game": "openspiel", "rules": {"load": name}, "match": 4}
    bots = ["random", {"use": "random", "name": "other"}]
    run = in_matches(tmp_path, bots, variants=[variant], isolation="process")
    assert not any(game["faults"] for game in games(run))


def test_a_memory_that_outgrows_the_limit_starts_afresh(tmp_path):
    bot = counting(tmp_path, "if self.ended == 2: self.match_memory['all'] = b'x' * 400_000_000")
    config = {"isolation": "process", "deals": 4, "limits": {"memory_mb": 100}}
    assert counts(in_matches(tmp_path / "run", [bot, "random"], **config)) == [0, 1, None, 1]


def test_a_failure_in_on_game_end_forfeits_the_next_game_alike_anywhere(tmp_path):
    bots = [counting(tmp_path, end="assert self.ended not in (1, 2, 3)"), "random"]
    run = in_matches(tmp_path / "one", bots, isolation="process")
    assert counts(run) == [0, 1, None, 3]
    assert lines(in_matches(tmp_path / "two", bots, isolation="none")) == lines(run)
    lost = next(game for game in games(run) if game["faults"])
    assert "on_game_end" in lost["faults"][0]["message"]
    again = invoke("replay", run.path, lost["id"], "--rerun", bots[0], "--isolation", "process")
    assert " ".join(again.output.split()).count("on_game_end of the game before") == 2


def test_each_game_has_its_own_time_and_so_has_on_game_end(tmp_path):
    bot = counting(tmp_path, end="assert self.move_seconds_left() <= 0.5; time.sleep(0.1)")
    config = {"isolation": "process", "deals": 4, "limits": {"game_seconds": 0.3}}
    assert counts(in_matches(tmp_path / "run", [bot, "random"], **config)) == [0, 1, 2, 3]


def test_a_match_that_was_cut_short_is_played_again_from_its_start(whole, tmp_path):
    run, bots = whole
    (tmp_path / "run.json").write_bytes((run.path / "run.json").read_bytes())
    logged = (run.path / "games.jsonl").read_bytes().splitlines(keepends=True)
    kept = [line for line in logged if json.loads(line)["deal"] < 6]
    (tmp_path / "games.jsonl").write_bytes(b"".join(kept))
    assert lines(in_matches(tmp_path, bots, isolation="process", resume=True)) == lines(run)
    with pytest.raises(arena.InputError, match="match was 4 and is now 2"):
        longer = [FOUR | {"match": 2}]
        in_matches(tmp_path, bots, variants=longer, isolation="process", resume=True)


def test_self_play_gives_each_copy_its_own_memory(tmp_path):
    format = {"use": "round-robin", "self_play": True}
    run = in_matches(
        tmp_path / "run", [counting(tmp_path), "random"], format=format, isolation="none"
    )
    assert counts(run) == [0, 1, 2, 3]
    assert sum(game["bots"] == ["counting"] * 2 for game in games(run)) == 8


@pytest.mark.filterwarnings("ignore:.*to make whole matches")
@pytest.mark.parametrize("format", ["round-robin", "gauntlet", "elo", "swiss", "knockout"])
def test_every_format_plays_whole_matches(tmp_path, format):
    bots = [counting(tmp_path), "random", "sniper", "counter"]
    run = in_matches(tmp_path / "run", bots, format=format, deals=9, isolation="none")
    sizes = Counter((frozenset(game["bots"]), game["deal"] // 4) for game in games(run))
    assert set(sizes.values()) == {8}
    assert counts(run) == [0, 1, 2, 3]
    assert invoke("verify", run.path).exit_code == 0


@pytest.mark.parametrize("seats", [2, 3])
def test_games_that_go_as_their_match_does_give_the_ranges_of_one_game_a_match(tmp_path, seats):
    def rows(match):
        rng, table = Random(1), "abc"[:seats]
        results = [rng.sample(range(1, seats + 1), seats) for _ in range(12 * seats)]
        log = [
            made_up(table[r:] + table[:r], results[deal // match * seats + r], deal, r)
            for deal in range(12 * match)
            for r in range(seats)
        ]
        path = write_run(tmp_path / str(match), log)
        manifest = read_json(path, "run.json") | {"dealing_version": 2}
        manifest["variants"][0]["match"] = match
        (path / "run.json").write_bytes(msgspec.json.encode(manifest))
        standings = Run(path).standings
        assert standings.analysis["smf"].deals == 12 * match
        return [end for row in standings.overall for end in (row.elo_low, row.elo_high)]

    assert rows(10) == pytest.approx(rows(1), abs=2)


def test_a_duel_bets_on_whole_matches(tmp_path):
    flags = "--match", 5, "--seed", 1, "--isolation", "none", "--format", "json"
    done = invoke("duel", "scout", "highest", *flags, "--out", tmp_path / "in")
    found = json.loads(done.stdout)
    assert (found["verdict"], found["match"]) == ("better", 5)
    assert sum(found["counts"]) * 5 == found["deals"] == found["games"] / 2
    assert sum(found["counts"]) >= 6  # four sweeps, of 20 deals, prove too little


def test_matches_that_repeat_count_once(tmp_path):
    flags = "--match", 3, "--budget", 30, "--isolation", "none", "--out", tmp_path
    done = invoke("duel", "tracker", "highest", *flags)
    assert "6 games, each repeated" in done.output
    assert done.exit_code == 1


def test_replays_place_a_game_in_its_match_and_a_rerun_remembers(whole, tmp_path):
    run, bots = whole
    game = next(g for g in games(run) if g["deal"] == 7 and "counting" in g["bots"])
    assert "game 4 of 4 in its match" in invoke("replay", run.path, game["id"]).output
    again = "--rerun", bots[0], "--isolation", "process", "--format", "json"
    shown = invoke("replay", run.path, game["id"], *again).stdout
    asked = json.loads(shown)["rerun"]
    assert asked
    assert all(turn["logged"] == turn["move"] for turn in asked)
    assert invoke("report", run.path, "--out", tmp_path / "page.html").exit_code == 0
    assert "matches of 4 games" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_check_finds_a_bug_that_only_a_match_shows(tmp_path):
    bot = counting(tmp_path, "assert self.ended < 2")
    flags = "--variant", "smf", "--deals", 4, "--isolation", "process"
    assert invoke("check", bot, *flags).exit_code == 0
    assert invoke("check", bot, *flags, "--match", 2).exit_code == 0
    assert "AssertionError" in invoke("check", bot, *flags, "--match", 3).output


def test_a_program_has_a_process_for_each_match_and_is_told_how_games_ended(tmp_path):
    write(tmp_path / "counting" / "bot.yaml", "command: [python, main.py]")
    source = """
        import json, sys
        ended = 0
        for line in sys.stdin:
            view = json.loads(line)
            if new := view["new_game"]:
                assert all(last["events"][-1]["kind"] == "end" for last in new["ended"])
                assert len(new["ended"]) <= ended + 1 <= new["match"]
                ended += len(new["ended"])
            print(json.dumps(view["legal"][ended if new else 0]), flush=True)
    """
    write(tmp_path / "counting" / "main.py", source)
    bots = [str(tmp_path / "counting"), "random"]
    assert counts(in_matches(tmp_path / "run", bots, isolation="process")) == [0, 1, 2, 3]


def test_a_milestone_goes_by_whole_matches(tmp_path):
    milestone = {"beat": "highest", "score": 0.1, "deals": 800}
    config = {"isolation": "none", "milestones": [milestone]}
    run = in_matches(tmp_path / "run", [counting(tmp_path), "highest"], **config)
    [verdict] = run.milestones["counting"]
    assert (verdict.status, verdict.deals % 4, verdict.spoilt) == ("met", 0, 0)
    assert counts(run.attempt("counting", "1").path, "entry") == [0, 1, 2, 3]
    assert invoke("verify", run.path).exit_code == 0
    milestone["deals"] = 799
    with pytest.raises(arena.InputError, match="`deals: 800`"):
        in_matches(tmp_path / "other", ["random", "highest"], **config)
