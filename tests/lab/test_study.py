import csv
import io
import json
import math
import re
import statistics
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
from typer.testing import CliRunner

from arena import Chance, Event, WarRules
from arena.cli import app
from arena.games.core import Scene
from arena.lab.estimates import Mean, quantile, ratio, share
from arena.lab.study.measure import count_events, difference, rate
from arena.lab.study.output import MAX_BINS, bin_edges, binned
from arena.reports.commentary import rounds_of
from arena.results.ranges import chances
from arena.stats import ELO_PER_NAT, score

PEACE = str(Path(__file__).parents[2] / "docs" / "examples" / "peace.py")
QUICK = ("--seed", "1", "--isolation", "none")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words):
    return CliRunner().invoke(app, ["study", *words], catch_exceptions=False)


def study(line, *words):
    result = run(*line.split(), *words, *QUICK, "--format", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def write_bot(name, move):
    source = f"import arena\nclass B(arena.Bot):\n    def choose(self, view): return {move}\n"
    Path(name).write_text(source)


def test_a_game_worked_by_hand_gives_every_figure():
    # A beats 2; then 3 ties with 3, and the same A beats 4 to take the last card.
    (found,) = study(
        "war --deals 3 --rule start=[A3,234] --rule face_down=0 --rule pickup=winner_first"
    )["variants"]
    assert found["rounds_mean"]["value"] == found["rounds_median"]["value"] == 2
    assert [found[key]["value"] for key in ("wars", "lead_changes", "choices")] == [1, 0, 0]
    assert found["ends"]["all_cards"]["value"] == 1
    assert [seat["value"] for seat in found["seat_scores"]] == [1, 0]
    assert found["histogram"] == [{"shortest": 2, "longest": 2, "games": 3}]
    assert found["best_vs_random"] is None


def test_a_war_of_many_flips_counts_once():
    rules = WarRules(face_down=0)
    state = rules.begin(("33A", "332"), Chance(b""), record=True)
    assert count_events(rounds_of(state.story)) == {"wars": 1, "upsets": 0, "lead_changes": 0}


def test_the_lead_changes_only_when_another_seat_has_it():
    held = [(3, 1), (2, 2), (3, 1), (2, 2), (1, 3), (3, 1)]
    story = [Scene(Event("round", n), held=cards) for n, cards in enumerate(held, 1)]
    assert count_events(rounds_of(story))["lead_changes"] == 2


def test_a_score_is_the_share_of_opponents_outplaced():
    assert [score((1, 2, 2, 4), seat) for seat in range(4)] == [1, 0.5, 0.5, 0]


def test_a_forced_move_is_no_real_choice():
    # `top` is asked at 3 and 2 cards, and not at 1; the winner is asked all three times.
    (found,) = study("starr --bots top --deals 1 --skill-deals 0 --rule start=[AKQ,234]")[
        "variants"
    ]
    assert found["choices"]["value"] == 2.5
    assert found["rounds_mean"] == {"value": 3, "low": None, "high": None}


def test_intervals_cover_the_truth_nineteen_times_in_twenty():
    rng, deals, trials = Random(0), 100, 600
    covered = Counter()
    for _ in range(trials):
        lengths, others = [[int(rng.expovariate(0.01)) + 1 for _ in range(deals)] for _ in "ab"]
        for name, estimate, truth in [
            ("mean", Mean(lengths).estimate(), 100.5),
            ("median", quantile(Counter(lengths), 0.5, deals), 70),
            ("p95", quantile(Counter(lengths), 0.95, deals), 300),
            ("share", share(sum(n > 200 for n in lengths) / deals, deals), math.exp(-2)),
            ("ratio", ratio(Mean(lengths), Mean(others)), 1),
        ]:
            covered[name] += estimate.low <= truth <= estimate.high
    assert all(0.925 <= hits / trials <= 0.99 for hits in covered.values()), covered


def test_a_quantile_is_a_length_that_was_played():
    lengths = list(range(1, 22))
    assert quantile(Counter(lengths), 0.5, 21).value == statistics.median(lengths)
    assert quantile(Counter(lengths), 0.95, 21).value == 20
    assert quantile(Counter(lengths), 0.95, 21).high is None


@pytest.mark.parametrize("lengths", [[1], [1, 2, 3], [9, 10, 99, 100], [1, 1_000_000], [40, 49]])
def test_the_histogram_has_every_game_once(lengths):
    bins = binned(Counter(lengths), bin_edges(min(lengths), max(lengths)))
    assert len(bins) <= MAX_BINS
    assert bins[0].games and bins[-1].games
    for it in bins:
        assert it.games == sum(it.shortest <= length <= it.longest for length in lengths)
    assert sum(it.games for it in bins) == len(lengths)


def test_a_sweep_goes_to_the_games_that_have_the_option():
    found = study("war smf --sweep face_down=1,6 --deals 30 --skill-deals 0")["variants"]
    assert [v["name"] for v in found] == ["war face_down=1", "war face_down=6", "smf"]
    assert [v["rules"].get("face_down") for v in found] == [1, 6, None]
    assert found[1]["rounds_ratio"]["high"] < 1


def test_sweeps_multiply_and_take_lists():
    line = "smf --sweep upsets=[],[9A,TK] --sweep stakes=0,1 --deals 5 --skill-deals 0"
    found = study(line, "--rule", "max_rounds=50")["variants"]
    assert [(v["rules"]["upsets"], v["rules"]["stakes"]) for v in found] == [
        *(([], 0), ([], 1)),
        *((["9A", "TK"], 0), (["9A", "TK"], 1)),
    ]
    assert [v["upsets"]["value"] > 0 for v in found] == [False, False, True, True]


def test_skill_is_the_champions_score_from_both_seats():
    (starr,) = study("starr --deals 2 --skill-deals 4 --rungs 1")["variants"]
    assert [starr[f"best_vs_{role}"]["against"] for role in ("random", "simple")] == [
        "random",
        "top",
    ]
    assert starr["best_vs_random"]["bot"] == "seer"
    assert starr["best_vs_random"]["score"]["value"] > 0.8


def test_rules_that_nash_declines_get_the_next_champion():
    found = study("smf-small --sweep stakes=2,1 --deals 2 --rungs 1")["variants"]
    assert [v["best_vs_random"]["bot"] for v in found] == ["nash", "mcts"]


def test_each_variant_seats_the_named_bots_that_play_it():
    result = study("smf starr --bots highest,sniper --deals 2 --skill-deals 0")
    smf, starr = result["variants"]
    assert (smf["bots"], smf["games"]) == (["highest", "sniper"], 4)
    assert (starr["bots"], starr["games"]) == (["random", "random"], 2)
    assert "starr: none of --bots plays it, so random does." in result["notes"]


def test_a_bot_does_not_forfeit_for_another_of_the_same_name():
    for folder, move in ("old", "view.legal[0]"), ("new", "None"):
        Path(folder).mkdir()
        write_bot(f"{folder}/mine.py", move)
    (found,) = study("smf --bots old/mine.py,new/mine.py --deals 2 --skill-deals 0")["variants"]
    assert (found["bots"], found["forfeits"]) == (["mine", "mine-2"], {"mine-2": 4})
    line = "smf --best old/mine.py --simple new/mine.py --deals 1 --skill-deals 2 --rungs 1"
    (found,) = study(line)["variants"]
    assert found["best_vs_simple"]["score"]["value"] == 1
    (found,) = study("smf --bots old/mine.py,./old/mine.py --deals 2 --skill-deals 0")["variants"]
    assert (found["bots"], found["games"]) == (["mine", "mine"], 2)


def test_more_war_has_a_score_for_every_seat():
    line = "more-war-chaos --rule players=3 --rule max_rounds=60 --rule at_limit=most_cards"
    result = study(line + " --deals 4 --rungs 3")
    (found,) = result["variants"]
    assert sum(seat["value"] for seat in found["seat_scores"]) == pytest.approx(1.5)
    assert found["best_vs_random"]["bot"] == "wheelwright"
    assert found["histogram"][-1]["longest"] == 60
    assert "the limit of 60 rounds stopped 4 games" in result["notes"][0]


def test_the_best_bot_of_a_game_with_no_sample_is_found_by_play():
    write_bot("dove.py", "'truce'")
    write_bot("broken.py", "None")
    text = (
        Path(PEACE)
        .read_text()
        .replace("    def lay_out", "    has_sample = False\n    def lay_out")
    )
    Path("closed.py").write_text(text)
    line = "peace --rule max_rounds=20 --deals 4 --plugin closed.py"
    *_, no_ladder, _, no_best = study(line)["notes"]
    assert "no sample()" in no_ladder and "--best" in no_best
    (found,) = study(line + " --bots broken.py,dove.py")["variants"]
    assert found["best_vs_random"]["bot"] == "dove"
    assert found["forfeits"] == {"broken": 8}
    assert found["ends"]["forfeit"]["value"] == 1


def test_one_seed_gives_one_answer_in_any_isolation():
    line = ["smf", "--deals", "10", "--skill-deals", "0"]
    confined = run(*line, "--seed", "01").stdout
    assert confined == run(*line, *QUICK).stdout != run(*line, "--isolation", "none").stdout


@pytest.mark.slow
def test_one_seed_gives_one_answer_on_any_number_of_workers():
    line = "smf-small --best mcts --deals 260 --skill-deals 1 --rungs 3 --seed 1 --workers"
    alone, shared = (run(*line.split(), workers).stdout for workers in "12")
    assert "What thinking buys" in alone and alone == shared


def test_long_games_get_fewer_deals_by_default(monkeypatch):
    monkeypatch.setattr("arena.lab.study.measure._ROUNDS", 2000)
    monkeypatch.setattr("arena.lab.study.measure._LEAST_GAMES", 1)
    found = study("more-war --sweep max_rounds=20,100")["variants"]
    assert [v["deals"] for v in found] == [100, 20]


def test_a_wide_study_is_split_to_fit_the_terminal():
    line = "war --sweep face_down=0,1,2,3,4,5,6 --rule max_rounds=30 --deals 3"
    text = run(*line.split(), *QUICK).stdout
    assert text.startswith("With max_rounds=30.")
    assert max(map(len, text.splitlines())) <= 100
    assert all(text.count(f"face_down={n}") >= 2 for n in range(7))


def test_csv_has_one_figure_a_line():
    line = "smf --deals 10 --skill-deals 0"
    text = run(*line.split(), *QUICK, "--format", "csv").stdout
    rows = {row["measure"]: row for row in csv.DictReader(io.StringIO(text))}
    assert float(rows["wars"]["value"]) == study(line)["variants"][0]["wars"]["value"]


def test_a_bots_name_and_error_stay_text():
    write_bot("a|b.py", r"exit('\x1b[31m')")
    for style in "table", "markdown":
        text = run(
            "smf",
            "--bots",
            "a|b.py",
            "--deals",
            "1",
            "--skill-deals",
            "0",
            *QUICK,
            "--format",
            style,
        ).stdout
        assert "forfeited 2 times" in text
        assert "\x1b" not in text
    assert not re.search(r"a\|b", text)


def test_the_plot_names_every_variant():
    study("war smf --rule max_rounds=20 --deals 1 --skill-deals 0 --plot out.svg")
    picture = Path("out.svg").read_text()
    assert all(f"<!-- {name} -->" in picture for name in ("war", "smf"))
    assert "With max_rounds=20" in picture


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("wor", "did you mean 'war'"),
        ("war --sweep facedown=1,2", "did you mean 'face_down'"),
        ("war --sweep face_down", "list the values"),
        ("war --sweep face_down=1,,2", "list the values"),
        ("war --sweep face_down=1,99", "--sweep: face_down: 99 is out of range"),
        ("war --sweep face_down=1,x --rule max_rounds=9", "--sweep: face_down: expected"),
        ("war --sweep face_down=1,2 --rule max_rounds=x", "--rule: max_rounds: expected"),
        ("war --sweep face_down=1,2 --rule face-down=3", "set twice"),
        ("war --rule stakes=1", "unknown option 'stakes'"),
        ("war --rule face_down", "KEY=VALUE"),
        ("war --sweep face_down=1,2,3,4,5 --sweep max_rounds=1,2,3,4,5", "at most 24"),
        ("smf --bots top", "top does not play smf"),
        ("smf --best seer", "seer does not play smf"),
        ("smf --bots random,highest,sniper", "has 2 seats"),
        ("smf --bots bad.py", "bad.py did not load"),
        ("smf --match 10", "a study measures single games"),
        ("smf --plot out.txt", "must end in"),
        ("smf --plot nowhere/out.png", "no folder"),
    ],
)
def test_bad_input_names_its_cause(line, cause):
    Path("bad.py").write_text("def")
    result = run(*line.split(), *QUICK)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_bound_that_needs_more_deals_is_never_passed_off_as_known():
    text = run("smf", "--deals", "5", "--skill-deals", "0", "--plot", "out.svg", *QUICK).stdout
    assert re.search(r"median rounds +\d+ \(\?–\?\)", text)
    picture = Path("out.svg").read_text()
    # Both of the median's bounds, and the 95th percentile's upper one.
    assert picture.count("stroke-dasharray") == 3 and "needs more deals" in picture


VARIANTS = """
import arena

class Low(arena.StarrRules, frozen=True):
    game = "low"

    def beats(self, a, b):
        return super().beats(b, a)

class Idle(arena.StarrRules, frozen=True):
    game = "idle"

    def lay_out(self, deal, chance):
        return IdleState(self, deal, chance)

class IdleState(arena.games.starr.StarrState):
    def play(self, moves):
        super().play(["top" if self.decision == "draw" else "fight"] * 2)

@arena.hookimpl
def arena_games():
    return [Low, Idle]
"""


@pytest.mark.slow
def test_a_mirrored_game_has_the_skill_of_its_original_and_one_with_idle_choices_none():
    Path("variants.py").write_text(VARIANTS)
    line = "starr low idle war --plugin variants.py --best random --rule max_rounds=60"
    found = study(line + " --rule at_limit=most_cards --deals 2 --skill-deals 135 --rungs 4")
    starr, low, idle, war = found["variants"]
    assert [rung["steps"] for rung in low["ladder"]] == [8, 16, 32, 64]
    assert min(starr["skill"]["low"], low["skill"]["low"]) > 100
    assert low["skill_difference"]["low"] < 0 < low["skill_difference"]["high"]
    assert idle["skill"]["value"] == 0 and idle["skill_difference"]["high"] < 0
    assert war["skill"] == {"value": 0, "low": 0, "high": 0}


def test_a_ladders_ranges_cover_the_truth_and_equal_games_seldom_differ():
    rng, truth = np.random.default_rng(0), np.array([0, 150, 350, 600, 800, 950, 1050])
    expected = chances(truth / ELO_PER_NAT)

    def played():
        won = np.tril(rng.binomial(34, expected), -1)
        return rate(won + np.triu(34 - won.T, 1))

    pairs = [(played(), played()) for _ in range(300)]
    tops = [one[-1].rating for pair in pairs for one in pair]
    assert 0.93 <= statistics.fmean(top.low <= 1050 <= top.high for top in tops) <= 0.98
    differences = [difference(*pair) for pair in pairs]
    assert 0.92 <= statistics.fmean(it.low <= 0 <= it.high for it in differences) <= 0.98


@pytest.mark.slow
def test_the_ladder_is_drawn_and_compared_and_a_bot_that_is_passed_over_is_named():
    line = "smf-small starr war --best nash --simple highest --rule max_rounds=1000 --deals 1"
    words = *line.split(), "--skill-deals", "1", "--rungs", "2", *QUICK
    text = run(*words, "--plot", "out.svg").stdout
    assert "starr: nash does not play it, and was left out." in text
    assert "starr: highest does not play it" in text and "war: nash" not in text
    assert re.search(r"^beyond noise\? +– +no +no$", text, re.M)
    assert "What thinking buys" in text and "What thinking buys" in Path("out.svg").read_text()
    assert "starr,rating_at_16_steps," in run(*words, "--format", "csv").stdout


def test_a_changed_game_that_names_no_bot_that_plays_it_gets_mcts():
    Path("variants.py").write_text(VARIANTS)
    line = "low --plugin variants.py --rule max_rounds=2 --deals 1 --rungs 1"
    (found,) = study(line)["variants"]
    assert (found["best_vs_random"]["bot"], found["ladder"]) == ("mcts", [])
