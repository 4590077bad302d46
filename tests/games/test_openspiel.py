"""OpenSpiel's games as variants."""

import json
import re
import sys
from collections import Counter, defaultdict
from random import Random

import pytest
from support import ROOT, games, invoke, play, write_bot

import arena
from arena import OpenSpielRules
from arena.games import openspiel
from arena.games.core import result_points

pyspiel = pytest.importorskip("pyspiel")

PARAMETERS = {
    "add_noise": "game=kuhn_poker(),epsilon=0.5,seed=1",
    "bridge": "use_double_dummy_result=False",  # solving a deal takes seconds
    "bridge_uncontested_bidding": "num_redeals=1",
    "cached_tree": "game=kuhn_poker()",
    "misere": "game=tic_tac_toe()",
    "normal_form_extensive_game": "game=kuhn_poker()",
    "repeated_game": "stage_game=matrix_pd(),num_repetitions=5",
    "repeated_poker": "max_num_hands=3,reset_stacks=True,rotate_dealer=True,"
    "universal_poker_game_string=universal_poker(betting=nolimit,blind=100 50)",
    "restricted_nash_response": "game=kuhn_poker()",
    "start_at": "game=tic_tac_toe(),history=0;1",
    "turn_based_simultaneous_game": "game=goofspiel(num_cards=4)",
    "zerosum": "game=sheriff()",
}


def every_game():
    """A `load` for each game that OpenSpiel has, with parameters where it needs them."""
    import open_spiel.python.games  # noqa: F401

    names = sorted(pyspiel.registered_names())
    return [f"{name}({PARAMETERS.get(name, '')})" for name in names]


def variant(load, **rules):
    name = load.partition("(")[0].replace("_", "-")
    return {"name": name, "game": "openspiel", "rules": {"load": load, **rules}}


def random_steps(rules, rng):
    """A random game at each step, with the seats that are asked."""
    state = rules.new_game(rng)
    while state.places is None:
        yield state, [seat for seat, legal in enumerate(state.choices) if len(legal) > 1]
        state.step([rng.choice(legal) if legal else None for legal in state.choices])


@pytest.mark.slow
def test_every_game_is_played_and_verified_or_else_refused(tmp_path, monkeypatch):
    refusals = {load: openspiel.trial(load) for load in every_game()}
    monkeypatch.setattr(openspiel, "_refusal", refusals.get)  # to spare a process for each
    batches = defaultdict(list)
    for load in (load for load, refusal in refusals.items() if not refusal):
        rules = OpenSpielRules(load=load)
        batches[rules.seats, rules.rank_by].append(variant(load))
    played = set()
    for (seats, rank_by), variants in batches.items():
        bots = [{"use": "random", "name": f"bot-{seat}"} for seat in range(seats)]
        out = tmp_path / f"{seats}-{rank_by}"
        run = play(out, bots, variants=variants, deals=1, isolation="none")
        logged = games(run)
        assert {game["end"] for game in logged} == {"game_over"}
        verified = invoke("verify", run.path, "--format", "json")
        assert (verified.exit_code, json.loads(verified.stdout)["replayed"]) == (0, len(logged))
        played |= {game["variant"] for game in logged}
    manual = " ".join((ROOT / "docs/rules/openspiel.md").read_text().split())
    stated = re.search(r"(\d+) games of OpenSpiel (\S+), (\d+) can be played", manual)
    assert len(played) == list(refusals.values()).count("") >= int(stated[3])
    if pyspiel.__version__ == stated[2]:
        assert (len(refusals), len(played)) == (int(stated[1]), int(stated[3]))


@pytest.mark.parametrize(
    "load",
    [
        "tic_tac_toe",
        "pig(winscore=10,players=3)",
        "matrix_rps",
        "oshi_zumo(coins=6)",
        "leduc_poker(players=3)",
        "python_tic_tac_toe",
    ],
)
def test_a_game_has_every_property_and_can_be_searched(load):
    assert OpenSpielRules(load=load).has_sample
    arena.check_game(OpenSpielRules(load=load), games=5)


def test_a_bot_gets_its_moves_as_text_and_the_game_replays_and_verifies(tmp_path):
    first = write_bot(tmp_path / "first.py", "return view.legal[0]")
    last = write_bot(tmp_path / "last.py", "return view.legal[-1]")
    run = play(tmp_path / "run", [str(first), str(last)], variants=[variant("tic_tac_toe")])
    assert [game["places"] for game in games(run)] == [[1, 2]] * 6
    assert json.loads(invoke("verify", run.path, "--format", "json").stdout)["replayed"] == 6
    game = next(game for game in games(run) if game["bots"][0] == "first")
    told = invoke("replay", run.path, game["id"]).stdout
    assert "first plays x(0,0)." in told
    assert "  position  xxx\n            ...\n            .oo\n" in told


def test_a_run_records_openspiels_version_and_names_it_when_that_differs(tmp_path, monkeypatch):
    bots = ["random", {"use": "random", "name": "other"}]
    config = {"variants": [variant("tic_tac_toe")], "isolation": "none"}
    run, was = play(tmp_path / "run", bots, **config), f"OpenSpiel {pyspiel.__version__}"
    assert run.manifest.variants[0].library == was
    monkeypatch.setattr(pyspiel, "__version__", "99")
    with pytest.raises(arena.InputError, match=f"was {was} and is now OpenSpiel 99"):
        play(run.path, bots, resume=True, **config)
    assert invoke("verify", run.path).exit_code == 0
    monkeypatch.setattr(openspiel.OpenSpielState, "points_so_far", lambda _: [5, 5])
    assert f"played with {was}, and OpenSpiel 99 is installed" in invoke("verify", run.path).stderr


def test_points_are_openspiels_returns():
    *_, (state, _) = random_steps(OpenSpielRules(load="hearts"), Random(0))
    assert list(result_points(state)) == state.spiel.returns() != [0] * 4


def test_chance_follows_openspiels_odds():
    rules, rng = OpenSpielRules(load="hanabi"), Random(0)
    ranks = [rules.new_game(rng).spiel.history()[0] % 5 for _ in range(1000)]
    shares = [ranks.count(rank) / len(ranks) for rank in range(5)]
    assert shares == pytest.approx([0.3, 0.2, 0.2, 0.2, 0.1], abs=0.04)


@pytest.mark.parametrize(
    "load", ["gin_rummy", "hanabi", "negotiation", "phantom_ttt", "goofspiel(imp_info=True)"]
)
def test_a_seat_gets_only_its_own_observation_and_its_own_moves(load):
    rules = OpenSpielRules(load=load)
    assert not rules.has_sample
    for state, asked in random_steps(rules, Random(0)):
        for view in map(state.view, asked):
            assert view.observation == state.spiel.observation_string(view.seat)
            if view.information_state:
                assert view.information_state == state.spiel.information_state_string(view.seat)
            assert view.history == ()
            for event in view.events:
                others = event.moves[1 - view.seat :: 2] if event.seat is None else event.moves
                assert not event.note and (event.seat == view.seat or not any(others))


@pytest.mark.parametrize("name", openspiel.RESAMPLED)
def test_a_made_up_history_depends_only_on_what_the_seat_knows(name):
    rules, rng, alike = OpenSpielRules(load=name), Random(0), defaultdict(dict)
    for _ in range(400):
        for state, asked in random_steps(rules, rng):
            for view in map(state.view, asked):
                alike[view.seat, view.information_state][*state.spiel.history()] = view.history
    told = [set(by_truth.values()) for by_truth in alike.values() if len(by_truth) > 1]
    assert len(told) > 10 and {len(histories) for histories in told} == {1}


@pytest.mark.slow
def test_in_the_sandbox_a_bot_can_sample_and_does_not_learn_the_other_card(tmp_path):
    guess = """
        state = self.rules.sample(view, self.rng)
        assert state.view(view.seat) == view
        other = view.history[1 - view.seat]
        return "Bet" if other == min({0, 1, 2} - {view.history[view.seat]}) else "Pass"
    """
    bots = [str(write_bot(tmp_path / "guess.py", guess)), "random"]
    run = play(tmp_path / "run", bots, variants=[variant("kuhn_poker")], deals=30)
    assert run.manifest.isolation == "sandbox"
    opened = defaultdict(set)
    for game in run.games():
        assert not game.faults
        if game.bots[0] == "guess":
            deal = re.search(r"Deal:(\d), Deal:(\d)", invoke("replay", run.path, game.id).stdout)
            opened[deal[1]].add((deal[2], game.moves[0][0]))
    for seen in opened.values():  # against either other card, it made the same move
        assert len({card for card, _ in seen}) == 2 and len({move for _, move in seen}) == 1


def test_three_seats_play_on_after_a_forfeit():
    rng = Random(0)
    state = OpenSpielRules(load="pig(winscore=20,players=3)").new_game(rng)
    state.forfeit([0])
    while state.places is None:
        assert len(state.legal(0)) < 2
        state.step([rng.choice(legal) if legal else None for legal in state.choices])
    assert state.places[0] == 3 and state.round > 3


@pytest.mark.parametrize(
    ("load", "why"),
    [
        ("tictactoe", "did you mean 'tic_tac_toe'"),
        ("blackjack", "it has one player"),
        ("mfg_garnet", "it is a mean-field game"),
        ("go(size=3)", "Unknown parameter 'size'"),
        ("misere(game=efg_game(filename=a.efg))", "it reads a file"),
        ("zerosum(game=negotiation())", "its luck cannot be seeded"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused_by_name(tmp_path, load, why):
    with pytest.raises(arena.InputError, match=rf"{re.escape(load)} cannot be played: .*{why}"):
        play(tmp_path / "run", ["random", "sniper"], variants=[variant(load)])
    assert not (tmp_path / "run").exists()


def test_without_the_extra_only_this_game_is_missed(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    assert "openspiel" in invoke("variants").stdout
    refused = invoke("play", "openspiel", "--rule", "load=hex(board_size=4)")
    assert refused.exit_code == 2 and "needs the 'openspiel' extra" in refused.stderr


def test_a_new_bot_passes_the_check_that_is_suggested(here):
    told = invoke("new", "mine", "--game", "openspiel", "--rule", "load=tic_tac_toe").output
    checked = invoke(*told.partition("Next: arena ")[2].split())
    assert checked.exit_code == 0 and "openspiel" in checked.stdout


@pytest.mark.parametrize("load", ["tic_tac_toe", "kuhn_poker", "matrix_pd"])
def test_a_searchs_quick_playouts_end_as_random_games_do(load):
    rules, rng = OpenSpielRules(load=load), Random(0)
    quick, usual = Counter(), Counter()
    for _ in range(1000):
        state = rules.new_game(rng)
        twin = state.copy()
        twin.play_at_random(iter(rng.random, None), 100)
        while state.places is None:
            state.step([rng.choice(legal) if legal else None for legal in state.choices])
        quick[twin.final_points] += 1
        usual[state.final_points] += 1
    assert quick.keys() == usual.keys() and (quick - usual).total() < 60
