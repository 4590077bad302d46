"""`arena review` tells each bot its planted fault, and tells a sound bot nothing."""

import json
import shlex
import subprocess
import sys
from random import Random

import pytest
from msgspec.structs import replace
from support import ARENA, ROOT, invoke, play, write, write_bot

import arena
from arena.lab.review.choices import SeatedGame, replayed
from arena.lab.review.coach import review
from arena.lab.review.habits import Observer
from arena.lab.review.judges import judge_of
from arena.results.log import Game
from arena.results.replay import seed_of

slow = pytest.mark.slow
FIFTEEN, PEACE = (ROOT / "docs/examples" / name for name in ("fifteen.py", "peace.py"))
TRICKS = ROOT.parent / "shared/cases/tricks.py"
PLANTED = {
    "spendthrift": "if view.decision == 'stake' and 'A' in view.legal: return 'A'",
    "show-off": "if view.decision == 'flip': return view.legal[-1]",
    "quitter": "if view.decision == 'war': return 'surrender'",
    "cycler": "self.n = getattr(self, 'n', 0) + 1\nreturn view.legal[self.n % 2]",
}


def played(folder, bots, variants, deals=60, **config):
    bots = [
        str(write_bot(folder / f"{b}.py", PLANTED[b])) if str(b) in PLANTED else b for b in bots
    ]
    return play(folder / "run", bots, variants=variants, deals=deals, isolation="none", **config)


def reviewed(run, bot, *flags):
    done = invoke("review", run.path, "--bot", bot, "--format", "json", "--budget", 0, *flags)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def told(found):
    return [habit["text"] for habit in found["habits"]]


def refusal(run, bot, *flags):
    done = invoke("review", run.path, "--bot", bot, *flags)
    assert done.exit_code == 2
    return done.stderr


def twin(name="twin"):
    return {"use": "random", "name": name}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    bots = ["nash", "spendthrift", "show-off"]
    return played(tmp_path_factory.mktemp("small"), bots, ["smf-small"])


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    bots = ["random", "spendthrift", "show-off"]
    return played(tmp_path_factory.mktemp("full"), bots, ["smf"], 25)


@pytest.mark.parametrize(
    ("run", "exact"), [("small", True), pytest.param("full", False, marks=slow)]
)
def test_a_bot_that_stakes_its_aces_is_told_so(run, exact, request):
    found = reviewed(request.getfixturevalue(run), "spendthrift", "--decisions", 400)
    assert told(found)[0].startswith("It always stakes Aces")
    assert found["by_decision"]["stake"] > 2 * found["by_decision"]["flip"]
    assert found["exact"] is exact


@pytest.mark.parametrize("run", ["full", pytest.param("small", marks=slow)])
def test_a_bot_that_always_flips_its_highest_card_is_told_so_and_what_it_costs(run, request):
    found = reviewed(request.getfixturevalue(run), "show-off", "--decisions", 300)
    assert told(found)[0].startswith("It always flips its highest card.")
    assert found["habits"][0]["predictable"]
    [flip] = [kind for kind in found["variants"][0]["decisions"] if kind["decision"] == "flip"]
    # Not every flip: unseen stakes leave the observer unsure of the hand.
    assert flip["reading"]["right"] > 0.8 and flip["reading"]["cost"] > 0.04


def test_a_bot_that_surrenders_every_war_is_told_so(tmp_path):
    found = reviewed(
        played(tmp_path, ["quitter", "top"], ["starr"], 4), "quitter", "--decisions", 300
    )
    assert told(found)[0].startswith("It always surrenders wars.")
    assert (found["worst"][0]["move"], found["worst"][0]["better"]) == ("surrender", "fight")
    assert not found["exact"]


def test_nash_loses_nothing_in_the_small_game(small):
    found = reviewed(small, "nash")
    assert found["by_decision"] == {"flip": 0, "stake": 0}
    assert (found["exact"], found["habits"], found["worst"]) == (True, [], [])
    assert (
        "It loses nothing"
        in invoke("review", small.path, "--bot", "nash", "--decisions", 20, "--budget", 0).stdout
    )


@slow
@pytest.mark.parametrize(
    ("bot", "rival", "variant", "deals"),
    [("nash", "counter", "smf", 60), ("seer", "peek", "starr", 10)],
)
def test_a_champion_gets_a_clean_bill_from_estimates(bot, rival, variant, deals, tmp_path):
    found = reviewed(played(tmp_path, [bot, rival], [variant], deals), bot)
    assert found["habits"] == found["worst"] == [] and max(found["by_decision"].values()) < 0.01


@slow
def test_random_play_is_not_called_predictable_and_hidden_stakes_are_not_guessed(full):
    flip, stake = reviewed(full, "random", "--decisions", 300)["variants"][0]["decisions"]
    assert not flip["reading"]["is_costly"]
    assert flip["reading"]["right"] < flip["reading"]["by_chance"] + 0.1
    assert stake["reading"] is None


def seated(run, bot):
    lines = (game for _, game in run.counted(Game) if bot in game.bots)
    return [
        SeatedGame(game, seed_of(run.manifest, game), game.bots.index(bot), 0) for game in lines
    ]


def test_the_observer_never_learns_from_the_game_that_it_guesses(full):
    rules = full.rules("smf")
    flips = replayed(rules, seated(full, "random"), 100, 1000).by_kind["flip"][:300]
    # Highest in the even games and lowest in the odd: each half teaches the wrong lesson.
    flips = [c._replace(move=c.view.legal[c.game % 2 - 1]) for c in flips if c.rival_view]
    observer = Observer(rules, flips, Random(0))
    guesses = [max((g := observer.guess(choice)), key=g.get) == choice.move for choice in flips]
    assert sum(guesses) < 0.1 * len(guesses)


def test_a_move_is_judged_alike_whatever_the_rival_played_at_the_same_time():
    rules = arena.SmfRules(copies=1, open_wars=True)

    def first_flip(rival):
        moves = [["Q"], [rival]]
        faults = tuple(arena.results.log.Fault(seat, "crash", "", 2) for seat in (0, 1))
        game = Game("0", "v", 0, 0, ("a", "b"), ("", ""), (1, 1), None, 2, "", faults, moves=moves)
        return review("v", rules, [SeatedGame(game, "0", 0, 0)], 10).kinds[0].loss

    # The Queen is the one opening that `arena solve` scores below a half: 49.86%.
    assert first_flip("9") == first_flip("K") == pytest.approx(0.0014, abs=1e-4)


class CoinRules(arena.Rules, frozen=True, kw_only=True):
    """Seat 0 names one of eight moves, and then a coin decides. No move is better than another."""

    game = "coin"

    def deal(self, chance):
        return ["A", "A"]

    def lay_out(self, deal, chance):
        return CoinState(self, chance)

    def sample(self, view, rng):
        return self.new_game(rng)


class CoinState(arena.State):
    def start_round(self):
        self.decision, self.choices = "call", (tuple("abcdefgh"), ())

    def play(self, moves):
        tosses = [self.chance.coin() for _ in range(8)]
        self.finish("coin", (tosses["abcdefgh".index(moves[0])], 0.5))

    def view(self, seat):
        return arena.View(seat, self.decision, self.choices[seat], self.round, ())

    def held(self):
        return 1, 1


def test_the_best_of_noisy_playouts_is_not_held_against_a_bot():
    game = Game("0", "v", 0, 0, ("a", "b"), ("", ""), (1, 2), 0, 1, "", (), moves=[["a"], []])
    games = [SeatedGame(replace(game, deal=deal), "0", 0, 0) for deal in range(150)]
    found = review("v", CoinRules(), games, 150)
    assert found.kinds[0].loss < 0.05 and (found.habits, found.worst) == ([], [])
    view = CoinRules().new_game(Random(0)).view(0)
    flattered = [max(judge_of(CoinRules()).estimate(view, Random(n)).scores) for n in range(20)]
    assert sum(flattered) / 20 > 0.65


def test_each_costly_moment_opens_in_replay_at_its_position(small):
    worst = reviewed(small, "spendthrift", "--decisions", 200)["worst"]
    assert len(worst) == 5 and [m["loss"] for m in worst] == sorted(m["loss"] for m in worst)[::-1]
    for moment in worst:
        shown = json.loads(invoke(*shlex.split(moment["replay"])[1:], "--format", "json").stdout)
        assert (shown["id"], shown["round"]) == (moment["game"], moment["round"])
        assert any(
            (choice["decision"], choice["move"]) == (moment["decision"], moment["move"])
            and moment["better"] in choice["legal"]
            and [text for _, text in choice["position"]] == [t for _, t in moment["position"]]
            for choice in shown["choices"]
        )
    done = invoke("replay", small.path, moment["game"], "--round", 9999)
    assert done.exit_code == 2 and "has no round 9,999: it lasted" in done.stderr


@pytest.mark.parametrize("style", ["table", "markdown", "csv"])
def test_a_review_is_the_same_every_time_and_fits_the_terminal(full, style):
    words = "review", full.path, "--bot", "spendthrift", "--decisions", 40, "--format", style
    words += "--budget", 0
    text = invoke(*words).stdout
    assert text == invoke(*words).stdout and "stake" in text
    wide = [line for line in text.splitlines() if len(line) > 100 and "arena replay" not in line]
    assert style != "table" or not wide


def test_several_variants_are_exact_only_if_all_are_and_those_with_no_review_say_why(tmp_path):
    capped = {"game": "smf-small", "name": "capped", "rules": {"max_rounds": 5}}
    run = played(tmp_path, ["random", twin()], ["smf-small", capped, "war"], 3)
    found = reviewed(run, "random", "--decisions", 10)
    assert [v["exact"] for v in (found, *found["variants"])] == [False, True, False, False]
    assert "no bot is ever asked for a move" in found["variants"][2]["obstacle"]
    assert reviewed(run, "random", "--variant", "smf-small")["exact"]
    assert "war cannot be reviewed" in refusal(run, "random", "--variant", "war")
    assert "did you mean 'twin'" in refusal(run, "twinn")


def test_a_run_without_moves_says_how_to_get_them(tmp_path):
    run = played(tmp_path, ["random", "highest"], ["smf"], 1, log="results")
    assert "without `log: results`" in refusal(run, "random")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("def sample(", "def unused("), "its rules have no sample()"),
        (("state.ask()\n        return state", "return state"), "arena.check_game"),
    ],
)
def test_a_game_that_cannot_be_sampled_says_so(edit, message, tmp_path):
    plugin = write(tmp_path / "game.py", FIFTEEN.read_text(encoding="utf-8").replace(*edit))
    run = played(tmp_path, ["random", twin()], ["fifteen"], 1, plugins=[str(plugin)])
    assert message in refusal(run, "random", "--plugin", plugin)


def test_forfeits_are_named_and_with_no_budget_no_bot_is_run(tmp_path):
    mark = tmp_path / "loaded"
    crash = "if view.round == 3 and view.seat: 1 / 0"
    bot = write_bot(tmp_path / "brittle.py", crash, top=f"open({str(mark)!r}, 'w').close()")
    run = played(tmp_path, [str(bot), "random"], ["smf"], 4)
    mark.unlink()
    [found] = reviewed(run, "brittle", "--decisions", 20)["variants"]
    assert found["summary"][0].startswith("It forfeited 4 of these 8 games.")
    assert found["by_decision"] and not mark.exists()


@slow
@pytest.mark.skipif(not TRICKS.exists(), reason="the shared cases are absent")
def test_a_plugins_trick_game_is_told_in_its_own_terms(tmp_path):
    run = played(tmp_path, ["random", twin()], ["tricks"], plugins=[str(TRICKS)])
    found = reviewed(run, "random", "--plugin", TRICKS)
    assert "fails to beat the cards on the table" in told(found)[0]
    assert invoke(*shlex.split(found["worst"][0]["replay"])[1:]).exit_code == 0


@slow
@pytest.mark.parametrize(
    ("game", "rules", "decision"),
    [
        ("fifteen", {"players": 3}, "play"),
        ("peace", {"max_rounds": 200}, "stance"),
        ("more-war-chaos", {"players": 3, "max_rounds": 1500}, "wheel"),
    ],
)
def test_random_play_loses_score_in_other_games_and_at_larger_tables(
    game, rules, decision, tmp_path
):
    variant, plugins = {"game": game, "name": "v", "rules": rules}, [str(FIFTEEN), str(PEACE)]
    run = played(tmp_path, ["random", twin(), twin("third")], [variant], 12, plugins=plugins)
    found = reviewed(run, "random", "--plugin", FIFTEEN, "--plugin", PEACE)
    assert list(found["by_decision"]) == [decision] and found["habits"] and not found["exact"]


@slow
def test_a_bot_that_takes_turns_between_moves_is_guessed(tmp_path):
    variant = {"game": "peace", "rules": {"max_rounds": 40}}
    run = played(tmp_path, ["cycler", "random"], [variant], 5, plugins=[str(PEACE)])
    [kind] = reviewed(run, "cycler", "--plugin", PEACE)["variants"][0]["decisions"]
    assert kind["reading"]["right"] > 0.9


@slow
@pytest.mark.parametrize("run", ["small", "full"])
def test_it_says_the_same_without_numba(run, request):
    run = request.getfixturevalue(run)
    code = "import sys; sys.modules['numba'] = None; from arena.cli import main; main()"
    words = "review", str(run.path), "--bot", "show-off", "--budget", "0"
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=True)
    assert done.stdout.decode() == invoke(*words).stdout


def test_an_entrants_page_has_the_same_review_and_its_games(small, tmp_path):
    found, path = reviewed(small, "spendthrift", "--decisions", 200), tmp_path / "page.html"
    words = "report", small.path, "--for", "spendthrift", "--budget", 0, "--out", path
    invoke(*words, "--decisions", 200)
    page = path.read_text(encoding="utf-8")
    assert "<b>It always stakes Aces" in page and "highest card.</b>" not in page
    for moment in found["worst"]:
        assert f'href="#game-{moment["game"]}/{moment["seat"]}/{moment["round"]}/' in page
        assert f'id="replay-{moment["game"]}"' in page

    invoke(*words, "--decisions", 200, "--anonymous")
    page = path.read_text(encoding="utf-8")
    assert page.count("Watch it") == 5 and not any(m["game"] in page for m in found["worst"])
    invoke(*words, "--decisions", 0)
    assert 'id="review"' not in path.read_text(encoding="utf-8")


@slow
def test_pages_that_are_reviewed_in_other_processes_are_the_same(tmp_path):
    run = played(tmp_path, ["random", *map(twin, "abcdef")], ["smf-small"], 5)
    invoke("report", run.path, "--each", tmp_path / "pages", "--budget", 80)
    invoke("report", run.path, "--for", "e", "--budget", 80, "--out", tmp_path / "e.html")
    assert (tmp_path / "e.html").read_bytes() == (tmp_path / "pages/e.html").read_bytes()


@slow
def test_the_manual_shows_what_the_command_prints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/how-to/review.md").read_text(encoding="utf-8")
    commands, shown = (page.split(f"```{kind}\n")[1].split("```")[0] for kind in ("sh", "text"))
    printed = [invoke(*shlex.split(line)[1:]).stdout for line in commands.splitlines()]
    assert printed[-1].startswith(shown)


@slow
def test_a_review_is_the_same_on_an_older_processor(tmp_path, monkeypatch):
    invoke("duel", "highest", "counter", "--seed", 1, "--out", tmp_path / "run")
    command = [*ARENA, "review", tmp_path / "run", "--bot=highest", "--budget=0", "--format=json"]
    here = subprocess.check_output(command)
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")  # numpy then adds up in another order
    assert subprocess.check_output(command) == here
