"""`arena evolve`, and its arithmetic against Axelrod's and nashpy's."""

import csv
import io
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import ROOT, invoke, play

from arena.lab.evolve.payoffs import Pairings, Payoffs
from arena.lab.evolve.populations import evolution_of, fixation, replicate, unbeaten_mixture
from arena.results.log import Result
from arena.results.manifest import VariantEntry

STORED = Path(__file__).parents[1] / "stored" / "0.2.0" / "runs"
CYCLE = {("a", "b"): 0.7, ("b", "c"): 0.8, ("a", "c"): 0.35}


def evolved(run, *flags):
    result = invoke("evolve", run, *flags, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def from_tables(tables, generations=50):
    bots = list("abcdefgh"[: len(tables[0])])
    payoffs = Payoffs("smf", "wins", bots, np.array(tables, float), 0, [])
    return evolution_of(payoffs, generations, 20, lambda done, total: None)


def resampled(winners, shared_deals=False):
    """The tables for games in which, by pairing and deal, these bots won the two seatings."""
    games = []
    for pair, deals in winners.items():
        for deal, turn in np.ndindex(len(deals), 2):
            bots = pair[::-1] if turn else pair
            places = (1, 2) if deals[deal][turn] == bots[0] else (2, 1)
            games.append(Result("", "smf", deal, turn, bots, ("", ""), places, None, 1, "", ()))
    bots = sorted({bot for pair in winners for bot in pair})
    return Pairings(VariantEntry("smf", "smf", {}, 1, 2, bots), games).tables(shared_deals)


def test_a_share_grows_with_what_its_bot_earns():
    history = list(replicate(np.array([[[3.0, 0.0], [5.0, 1.0]]]), 2))
    assert np.concatenate(history) == pytest.approx(
        np.array([[1 / 2, 1 / 2], [1 / 3, 2 / 3], [3 / 17, 14 / 17]])
    )


def test_fixation_is_the_textbook_chance_for_a_constant_advantage():
    chances = fixation(np.array([[1.1, 1.1], [1, 1]]), 30)
    assert chances[0, 1] == pytest.approx((1 - 1 / 1.1) / (1 - 1.1**-30))
    assert chances[1, 0] == pytest.approx((1 - 1.1) / (1 - 1.1**30))
    assert chances[0, 0] == pytest.approx(1 / 30)


@pytest.mark.slow
def test_fixation_is_as_in_axelrods_moran_process():
    import axelrod

    invader, resident = kinds = axelrod.Defector, axelrod.TitForTat
    matches = [[axelrod.Match((a(), b()), turns=10) for b in kinds] for a in kinds]
    table = np.array([[m.play() and m.final_score()[0] for m in row] for row in matches], float)
    trials, cache = 1000, axelrod.DeterministicCache()
    taken = 0
    for seed in range(trials):
        players = [invader(), resident(), resident(), resident()]
        process = axelrod.MoranProcess(players, turns=10, seed=seed, deterministic_cache=cache)
        process.play()
        taken += process.winning_strategy_name == str(invader())
    chance = fixation(table, 4)[0, 1]
    noise = 3 * (chance * (1 - chance) / trials) ** 0.5
    assert taken / trials == pytest.approx(chance, abs=noise)
    assert abs(chance - 1 / 4) > 2 * noise  # so drift alone would not pass


@pytest.mark.parametrize("size", [2, 3, 7, 40])
def test_the_mixture_is_nashpys(size):
    import nashpy

    for seed in range(3):
        table = np.random.default_rng(seed).random((size, size))
        leads = table - table.T
        assert unbeaten_mixture(leads) == pytest.approx(
            nashpy.Game(leads).linear_program()[0], abs=1e-6
        )


def test_bots_that_cannot_be_told_apart_share_alike_and_either_could_be_the_mixture():
    found = from_tables([[[0.5, 0.5, 1], [0.5, 0.5, 1], [0, 0, 0.5]]] * 100)
    assert found.shares == pytest.approx({"a": 0.5, "b": 0.5, "c": 0})
    assert found.fixation["a"]["b"].value == pytest.approx(1 / 20)
    for part in found.mixture["a"], found.mixture["b"]:
        assert (part.value, part.low, part.high) == pytest.approx((0.5, 0, 1), abs=1e-4)


def test_bots_that_earn_nothing_drift():
    found = from_tables(np.zeros((3, 2, 2)))
    assert found.shares == {"a": 0.5, "b": 0.5}
    assert found.fixation["a"]["b"].value == pytest.approx(1 / 20)


def test_a_deal_is_resampled_with_both_its_seatings():
    split = resampled({("a", "b"): ["ab", "ba"] * 50})[1:, 0, 1]
    swept = resampled({("a", "b"): ["aa", "bb"] * 50})[1:, 0, 1]
    assert swept.std() == pytest.approx(0.05, rel=0.15)
    assert 0.002 < split.std() < 0.01


def test_pairings_that_had_the_same_cards_are_resampled_together():
    winners = {pair: [pair[0] * 2, pair[1] * 2] * 50 for pair in combinations("abc", 2)}
    for shared, expected in (True, 1), (False, 0):
        tables = resampled(winners, shared)[1:]
        assert np.corrcoef(tables[:, 0, 1], tables[:, 0, 2])[0, 1] == pytest.approx(
            expected, abs=0.15
        )


@pytest.mark.slow
def test_the_ranges_hold_the_truth():
    def figures(found):
        invasions = [found.fixation[one][other] for one, other in CYCLE]
        return [[found.history[b][-1] for b in "abc"], invasions, [found.mixture[b] for b in "abc"]]

    table = np.full((3, 3), 0.5)
    table[[0, 1, 0], [1, 2, 2]] = list(CYCLE.values())
    table[[1, 2, 2], [0, 1, 0]] = 1 - np.array(list(CYCLE.values()))
    truth, rng, held = figures(from_tables([table] * 2, 20)), np.random.default_rng(1), []
    for _ in range(40):
        winners = {pair: rng.choice(pair, (30, 2), p=[p, 1 - p]) for pair, p in CYCLE.items()}
        kinds = zip(figures(from_tables(resampled(winners), 20)), truth)
        held.append([[f.low <= t.value <= f.high for f, t in zip(*kind)] for kind in kinds])
    assert np.mean(held, axis=(0, 2)).min() >= 0.9


@pytest.mark.slow
def test_a_cycle_in_smf_does_not_settle_and_its_mixture_has_all_three(here):
    play("run", ["counter", "thrifty", "sniper"], deals=60, isolation="none")
    found = evolved("run")
    assert sum(found["shares"].values()) == pytest.approx(1)
    assert all(part["low"] > 0.05 for part in found["mixture"].values())
    assert found["fixation"]["sniper"]["counter"]["low"] > 0.01
    assert found["fixation"]["counter"]["sniper"]["high"] < 0.01
    assert found == evolved("run")
    assert "have not settled" in invoke("evolve", "run", "--plot", "shares.svg").stdout
    assert "thrifty" in Path("shares.svg").read_text()


@pytest.mark.parametrize("name", ["class", "results-only"])
def test_a_stored_run_gives_the_payoffs_of_its_crosstable(name):
    standings = json.loads(invoke("standings", STORED / name, "--format", "json").stdout)
    payoffs = evolved(STORED / name, "--generations", 3)["payoffs"]
    for bot, row in standings["analysis"]["smf"]["crosstable"].items():
        expected = {bot: 0.5} | {other: met["score"] for other, met in row.items()}
        assert payoffs[bot] == pytest.approx(expected, abs=1e-6)


def test_long_names_are_told_apart_in_the_tables_and_the_plot(here):
    names = [f"Wolfeschlegelsteinhausen-Bergerdorff $x$ {n}" for n in range(10, 20)]
    play("run", [{"use": "random", "name": name} for name in names], deals=1, isolation="none")
    shown = invoke("evolve", "run", "--generations", 1, "--plot", "shares.svg").stdout
    assert all(re.search(f"^Wolfe\\S+…{n} +[\\d.]+%", shown, re.M) for n in range(10, 20))
    assert "2 other bots" in Path("shares.svg").read_text()


def test_one_of_several_variants_is_shown_and_the_others_are_named(here):
    play("run", ["random", "highest", "top"], variants=["smf", "starr"], deals=1, isolation="none")
    first = evolved("run")
    assert set(first["shares"]) == {"random", "highest"}
    assert "For starr, give --variant" in first["notes"][-1]
    assert set(evolved("run", "--variant", "starr")["shares"]) == {"random", "top"}
    assert "top has played no game of smf" in invoke("evolve", "run", "--invader", "top").stderr


def test_csv_has_a_row_of_numbers_for_each_bot():
    flags = STORED / "class", "--invader", "student a", "--population", 10
    rows = csv.DictReader(io.StringIO(invoke("evolve", *flags, "--format", "csv").stdout))
    expected = {bot: at["value"] for bot, at in evolved(*flags)["fixation"]["Student A"].items()}
    chances = {row["bot"]: float(row["fixation"]) for row in rows}
    assert chances == pytest.approx(expected | {"Student A": 0.1}, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gauntlet", "lacks 4 pairings: random v sniper"),
        ("swiss", "\n  format: round-robin\n"),
        ("sampled-tables", "more-war has 3 seats"),
    ],
)
def test_a_run_without_every_pairing_is_refused(name, words):
    result = invoke("evolve", STORED / name)
    assert result.exit_code == 2 and words in result.stderr and not result.stdout


def test_an_unfinished_round_robin_is_told_to_finish(here):
    play("run", ["random", "highest", "sniper"], deals=1, isolation="none")
    Path("run/standings.json").unlink()
    log = Path("run/games.jsonl")
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:2]))
    assert "--resume" in invoke("evolve", "run").stderr


def dilemma(*bots, **config):
    examples = ROOT / "docs/examples"
    bots = [bot if bot == "random" else str(examples / f"dilemma-bots/{bot}.py") for bot in bots]
    plugins = [str(examples / "dilemma.py")]
    play("run", bots, variants=["dilemma"], plugins=plugins, isolation="none", **config)


def test_on_points_self_play_is_asked_for_and_then_the_unbeaten_defector_dies_out(here):
    bots = "cooperator", "defector", "tit-for-tat"
    dilemma(*bots, deals=2)
    refused = invoke("evolve", "run")
    assert refused.exit_code == 2 and "lacks 3 pairings: cooperator v cooperator" in refused.stderr
    dilemma(*bots, deals=2, resume=True, **yaml.safe_load(refused.stderr.splitlines()[-1]))
    found = evolved("run")
    assert found["payoffs"]["defector"] == {"cooperator": 1000, "defector": 200, "tit-for-tat": 204}
    assert found["shares"]["defector"] < 1e-6 and found["mixture"]["defector"]["low"] == 1
    final = found["history"]["tit-for-tat"][-1]
    assert 0.5 < final["low"] == final["high"]  # these bots use no luck


def test_one_deal_against_itself_is_not_taken_as_exact(here):
    dilemma("random", "defector", deals=1, format={"use": "round-robin", "self_play": True})
    assert evolved("run")["notes"] == []


def test_ranges_on_points_hold_the_truth_and_are_not_much_wider_than_they_need_be():
    means, rng = {"aa": (300, 300), "ab": (-50, 500), "bb": (100, 100)}, np.random.default_rng(1)
    variant = VariantEntry("game", "game", {}, 1, 2, ["a", "b"], rank_by="points")
    ranges = []
    for _ in range(200):
        games = [
            Result("", "", deal, turn, (*bots,), ("", ""), (1, 1), None, 1, "", (), (*points,))
            for bots, mean in means.items()
            for deal in range(10)
            for turn, points in enumerate(rng.normal(mean, 20, (2, 2)))
        ]
        pairings = Pairings(variant, games)
        ranges.append(np.quantile(pairings.tables(False)[1:], [0.025, 0.975], axis=0))
    low, high = np.swapaxes(ranges, 0, 1)
    truth = np.array([[300, -50], [500, 100]])
    assert ((low < truth) & (truth < high)).mean(axis=0).min() >= 0.93
    assert (high - low).mean() < 2 * 3.92 * 20 / 20**0.5


def test_offspring_go_by_the_points_above_the_floor():
    table = np.array([[[0.0, 1], [-1, 0]]] * 2)
    found = evolution_of(Payoffs("g", "points", ["a", "b"], table, -1, []), 1, 2, lambda *_: None)
    assert found.shares == pytest.approx({"a": 0.75, "b": 0.25})
    assert found.fixation["a"]["b"].value == pytest.approx(1)
