"""Milestones in a run: the config, the verdicts, and what is stored and shown."""

import json
import shutil
from collections import Counter
from random import Random

import pytest
from support import games, invoke, lines, needs_sandbox, play, read_json, write, write_bot

import arena
from arena.config.plan import read_plan
from arena.errors import InputError
from arena.results.milestones import Status, looks
from arena.stats import reaches

LOWEST = "return view.legal[0]"
EASY = {"beat": "random", "score": 0.2, "points": 4}
HARD = {"beat": "random", "score": 0.9, "points": 2.5}


def judged(out, bots, milestones=(EASY, HARD), **config):
    config = {"isolation": "none", "variants": ["smf-small"], "deals": 1, **config}
    return play(out, bots, milestones=list(milestones), **config)


def statuses(run, bot):
    return [verdict.status for verdict in run.milestones[bot]]


def plan_with(here, milestone, variants="[smf]"):
    text = f"variants: {variants}\nbots: [random]\nmilestones:\n  - beat: random\n    {milestone}\n"
    return read_plan(write(here / "c.yaml", text))


@pytest.mark.parametrize("typed", ["0.6", ".6", "0,6", "60", "60%", "60 %", "'60.0%'"])
def test_a_score_is_read_as_people_type_it(here, typed):
    [milestone] = plan_with(here, f"score: {typed}").milestones
    assert (milestone.score, milestone.name) == (0.6, "60% against random")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("score: 0", "c.yaml:5: score: give a score above 0"),
        ("score: 101", "c.yaml:5: score: give a score above 0"),
        ("score: most", "c.yaml:5: score: give a score above 0"),
        ("score: 1.5", "c.yaml:5: score: 1.5 is unclear"),
        ("score: 9 points", "c.yaml:5: score: this variant is ranked by wins"),
        ("points: 4", "c.yaml:4: milestones: the key 'score' is missing"),
        ("score: 0.6\n    points: -1", "c.yaml:6: points: -1 is out of range"),
        ("score: 0.6\n    variant: starr", "c.yaml:6: variant: unknown variant 'starr'"),
        ("score: 0.6\n  - {beat: randm, score: 1}", "c.yaml:6: beat: .*did you mean .?random"),
        ("score: 0.6\n  - {beat: random, score: 60%}", "c.yaml:6: .* is used twice"),
    ],
)
def test_a_bad_milestone_is_refused_at_its_line(here, text, cause):
    with pytest.raises(InputError, match=cause):
        plan_with(here, text)


def test_with_several_variants_a_milestone_names_its_own(here):
    with pytest.raises(InputError, match=r"say which variant .* smf or starr"):
        plan_with(here, "score: 0.6", "[smf, starr]")


@pytest.mark.parametrize(("true", "fewest", "most"), [(0.6, 39, 40), (0.55, 0, 0)])
def test_a_bot_at_the_threshold_passes_and_one_five_points_short_does_not(true, fewest, most):
    def passes(rng):
        counts = Counter()
        for deals in looks(2000):
            more = deals - counts.total()
            chances = (1 - true) ** 2, 2 * true * (1 - true), true**2
            counts.update(rng.choices((0, 0.5, 1), chances, k=more))
            if (found := reaches(counts, 0.6)) is not None:
                return found
        return True

    assert fewest <= sum(passes(Random(seed)) for seed in range(40)) <= most


def test_one_lost_deal_in_fifty_misses_a_score_of_100_percent():
    assert reaches({1.0: 49, 0.5: 1}, 1.0) is False
    assert reaches({1.0: 1000}, 1.0) is True


def test_milestones_earn_points_and_leave_the_standings_alone(here):
    run = judged("with", ["sniper", "random"])
    assert [(v.status, v.points) for v in run.milestones["sniper"]] == [("met", 4), ("missed", 0)]
    assert len(list(run.path.glob("milestones/*"))) == 1  # the two share their games
    assert "random" not in run.milestones
    without = judged("without", ["sniper", "random"], [])
    assert lines(run) == lines(without) and run.standings.variants == without.standings.variants


def test_a_verdict_rests_on_no_name_no_comment_and_no_classmate(here):
    ada = judged("a", [write_bot("ada.py"), "random"]).milestones["ada"]
    others = [write_bot("bo.py", top="# tidied"), "highest", "random"]
    bo = judged("b", others, [HARD, EASY]).milestones["bo"][::-1]
    assert [(v.status, v.score, v.deals) for v in ada] == [(v.status, v.score, v.deals) for v in bo]


def test_a_bot_that_is_too_close_to_tell_has_the_benefit_of_the_doubt(here):
    run = judged("r", [write_bot("ada.py"), "random"], [{**EASY, "score": 0.5, "deals": 200}])
    [verdict] = run.milestones["ada"]
    assert (verdict.status, verdict.points, verdict.deals) == (Status.CLOSE, 4, 200)


def test_bots_that_use_no_luck_are_judged_by_their_one_deal(here):
    twin = write_bot("twin.py", LOWEST)
    level = [{"beat": twin, "score": score} for score in (0.5, 0.55)]
    run = judged("r", [write_bot("ada.py", LOWEST), "random"], level)
    assert statuses(run, "ada") == ["met", "missed"] and run.milestones["ada"][0].score == 0.5


def test_a_forfeit_earns_nothing(here):
    run = judged("r", [write_bot("ada.py", "1 / 0"), "random"], [{**EASY, "score": "5%"}])
    [verdict] = run.milestones["ada"]
    assert (verdict.status, verdict.score, verdict.forfeits) == ("missed", 0, 2 * verdict.deals)


def test_a_target_that_forfeits_hands_out_no_points_and_says_so(here):
    shaky = write_bot("shaky.py", "assert self.rng.random() < 0.97")
    with pytest.warns(UserWarning, match="shaky forfeits too often"):
        run = judged("r", ["sniper", "highest"], [{**EASY, "beat": shaky, "deals": 200}])
    [verdict] = run.milestones["sniper"]
    assert (verdict.status, verdict.points, verdict.is_settled) == (Status.SPOILT, 0, False)


@pytest.mark.parametrize(
    ("beat", "cause"), [("top", "top does not play smf-small"), ("bad.py", "forfeits every game")]
)
def test_a_target_that_cannot_play_stops_the_run_before_it_begins(here, beat, cause):
    write_bot("bad.py", "1 / 0")
    with pytest.raises(InputError, match=cause):
        judged("r", ["sniper", "random"], [{**EASY, "beat": beat}])
    assert not (here / "r").exists()


def test_a_bot_that_sits_the_variant_out_earns_nothing(here):
    short = {"game": "starr", "rules": {"max_rounds": 5}}
    milestones = [{**EASY, "variant": "smf-small"}]
    run = judged("r", ["top", "sniper", "random"], milestones, variants=["smf-small", short])
    assert (statuses(run, "top"), statuses(run, "sniper")) == (["absent"], ["met"])
    assert invoke("verify", "r").exit_code == 0


def test_the_target_fills_every_other_seat(here):
    four = {"game": "more-war", "rules": {"players": 4, "max_rounds": 1}}
    bots = [write_bot(f"{name}.py") for name in "abc"]
    run = judged("r", [*bots, "random"], variants=[four])
    attempt = run.attempt("a", "1")
    assert set(games(attempt)[0]["bots"]) == {"entry", "random", "random-2", "random-3"}
    assert statuses(run, "a") == ["met", "missed"]


def test_classes_are_told_apart_and_can_be_targets(here):
    class Low(arena.Bot):
        def choose(self, view):
            return view.legal[0]

    class High(arena.Bot):
        def choose(self, view):
            return view.legal[-1]

    run = judged("r", [Low, High], [{"beat": Low, "score": 0.2}, HARD])
    assert list(run.milestones) == ["high"] and invoke("verify", "r").exit_code == 0


@pytest.mark.slow
def test_resuming_plays_only_what_is_missing_and_follows_every_change(here):
    bots = [write_bot("ada.py"), "sniper", "random"]
    whole = judged("r", bots)
    verdicts, attempt = whole.milestones, whole.attempt("ada", "1")
    played, log = lines(attempt), attempt.path / "games.jsonl"
    log.write_bytes(log.read_bytes()[:9000])
    assert judged("r", bots, resume=True).milestones == verdicts and lines(attempt) == played

    write_bot("ada.py", "1 / 0")
    more = [{"beat": "highest", "score": 0.95}, EASY]
    run = judged("r", [*bots, write_bot("late.py")], more, resume=True)
    assert statuses(run, "ada") == ["missed", "missed"] and statuses(run, "late")[1] == "met"
    assert invoke("verify", "r").exit_code == 0
    assert judged("r", [*bots, "late.py"], [], resume=True).milestones == {}


@pytest.mark.slow
@needs_sandbox
def test_verdicts_are_the_same_on_two_workers_in_the_sandbox(here):
    bots = [write_bot("ada.py", LOWEST), write_bot("bo.py", LOWEST), "sniper", "random"]
    apart = judged("b", bots, isolation="sandbox", workers=2)
    assert judged("a", bots).milestones == apart.milestones


def test_verify_finds_an_altered_verdict_and_a_missing_game(here):
    run = judged("r", ["highest", "sniper"], [HARD])
    shutil.copytree("r", "swapped")
    verdicts = read_json("r", "milestones.json")
    write("swapped/milestones.json", json.dumps(verdicts | {"highest": verdicts["sniper"]}))
    shutil.copytree("r", "raised")
    verdicts["highest"][0] |= {"status": "met", "points": 2.5}
    write("raised/milestones.json", json.dumps(verdicts))
    log = run.attempt("highest", "1").path / "games.jsonl"
    log.write_bytes(log.read_bytes().split(b"\n", 1)[1])
    for folder in "swapped", "raised", "r":
        done = invoke("verify", folder)
        assert done.exit_code and "verdicts of highest are not those of its games" in done.stderr


@pytest.mark.slow
def test_pages_show_verdicts_and_hide_names_and_the_targets_code(here):
    key = write_bot("teacher/answer.py", "assert self.rng.random() < 0.9999, 'SECRET'")
    bots = [write_bot("zelda.py"), write_bot("yuri.py", LOWEST), key]
    run = judged("r", bots, [{**EASY, "beat": key}, {**HARD, "beat": key, "name": "<Boss>"}])
    assert list(run.manifest.entries) == ["zelda", "yuri"]
    assert invoke("report", "r", "--anonymous", "--out", "all.html").exit_code == 0
    page = (here / "all.html").read_text()
    assert "&lt;Boss&gt; (90% against answer in smf-small), 2.5 points" in page
    assert not any(word in page for word in ("zelda", "yuri", "SECRET", "teacher"))
    assert (
        invoke("report", "r", "--for", "zelda", "--budget", 0, "--out", "own.html").exit_code == 0
    )
    page = (here / "own.html").read_text()
    assert "4 of 6.5 points" in page and "Next: &lt;Boss&gt;" in page and "Watch a loss" in page


def test_the_terminal_shows_verdicts_and_leads_to_a_lost_game(here):
    run = judged("r", ["sniper", "random"])
    assert "not met" in invoke("standings", "r").stdout
    data = json.loads(invoke("standings", "r", "--format", "json").stdout)
    assert data["milestones"]["sniper"][0]["points"] == 4 and data["variants"]
    listed = invoke("log", "r", "--milestone", "2", "--bot", "sniper", "--outcome", "loss").stdout
    replay = listed.rpartition("To see one: arena ")[2].split()
    assert replay[1] == str(run.attempt("sniper", "2").path) and invoke(*replay).exit_code == 0


@pytest.mark.slow
def test_a_dry_run_tells_the_cost_and_a_check_the_verdicts(here):
    write_bot("ada.py")
    config = {"variants": ["smf-small"], "bots": ["ada.py", "random"], "milestones": [EASY, HARD]}
    write("c.yaml", json.dumps(config | {"isolation": "none"}))
    assert "Milestones add at most 10,000 games" in invoke("run", "c.yaml", "--dry-run").stdout
    done = invoke("check", "ada.py", "--config", "c.yaml", "--milestones", "--isolation", "none")
    assert "Milestones: 4 of 6.5 points" in done.stdout and done.exit_code == 0
    assert {path.name for path in here.iterdir()} == {"ada.py", "c.yaml"}


def test_a_plugins_bot_has_not_changed_since_its_games_for_a_milestone(here):
    plugin = """
        import arena

        class Low(arena.Bot):
            def choose(self, view):
                return view.legal[0]

        @arena.hookimpl
        def arena_bots():
            return [Low]
    """
    run = judged("r", ["low", "random"], [HARD], plugins=[str(write("mine.py", plugin))])
    attempt = run.attempt("low", "1")
    done = invoke("replay", attempt.path, games(attempt)[0]["id"], "--rerun", "entry")
    assert done.exit_code == 0 and "has changed" not in done.stderr
