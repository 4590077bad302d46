"""A review recommends only what it has tried, and says so when it can try nothing."""

import json
import shutil

import pytest
from support import ROOT, hide_sandboxes, invoke, needs_sandbox, play, write_bot

from arena.lab.review import trials

DILEMMA = ROOT / "docs/examples/dilemma.py"
SHORT = {"game": "dilemma", "rules": {"max_rounds": 4}}


def advised(run, bot, *flags, budget=160):
    words = "--decisions", 10, "--budget", budget, "--format", "json", "--plugin", DILEMMA
    done = invoke("review", run.path, "--bot", bot, *words, *flags)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def obstacle(found):
    assert found["advice"] == []
    return found["variants"][0]["trials"]["obstacle"]


def dilemma(folder, variant=SHORT, **bots):
    files = [str(write_bot(folder / f"{name}.py", body)) for name, body in bots.items()]
    return play(folder / "run", files, variants=[variant], plugins=[str(DILEMMA)], deals=4)


@pytest.mark.parametrize("match", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_advice_has_the_gain_that_play_gives_and_is_ranked_by_it(match, tmp_path):
    run = dilemma(tmp_path, SHORT | {"match": match}, meek="return 'C'", mild="return 'C'")
    found = advised(run, "meek", budget=400)
    best, second = found["advice"]
    assert best["text"].startswith("Change it so that it chooses D as its move whenever it can.")
    assert "its points a game from 12.00 to 20.00: a gain of +8.00 (" in best["text"]
    assert best["gain"]["low"] < 8 < best["gain"]["high"]
    assert second["change"]["how"] == "vary"  # a quarter of its moves become D
    assert second["gain"]["value"] == pytest.approx(2, abs=1)


def test_a_move_that_is_better_by_itself_is_not_advised_if_the_opponent_punishes_it(tmp_path):
    grudge = "return 'D' if 'D' in view.opponent_moves else 'C'"
    run = dilemma(tmp_path, SHORT | {"rules": {"max_rounds": 12}}, meek="return 'C'", stern=grudge)
    found = advised(run, "meek")
    measured = found["variants"][0]["trials"]["measured"]
    assert found["advice"] == [] and len(measured) == 2
    assert (measured[0]["before"], measured[0]["after"]) == (36, 16)
    words = "review", run.path, "--bot", "meek", "--decisions", 10, "--plugin", DILEMMA
    said = " ".join(invoke(*words, "--budget", 160).stdout.split())
    assert "none is recommended" in said and "Change it" not in said


def test_an_opponent_is_left_out_only_for_lack_of_room_and_never_in_silence(tmp_path, monkeypatch):
    grudge = "return 'D' if 'D' in view.opponent_moves else 'C'"
    long = SHORT | {"rules": {"max_rounds": 12}}
    run = dilemma(tmp_path, long, meek="return 'C'", mild="return 'C'", stern=grudge)
    timings = json.loads((run.path / "timing.json").read_text())
    slowed = [one | {"seconds": 60 * (one["bot"] == "stern")} for one in timings]
    (run.path / "timing.json").write_text(json.dumps(slowed))
    [found] = advised(run, "meek")["variants"]
    assert found["trials"]["opponents"] == 2
    after = {one["change"]["how"]: one["after"] for one in found["trials"]["measured"]}
    assert after["always"] == pytest.approx((60 + 16) / 2)

    monkeypatch.setattr("arena.lab.review.jobs.MOST_OPPONENTS", 1)
    words = "review", run.path, "--bot", "meek", "--decisions", 10, "--plugin", DILEMMA
    said = " ".join(invoke(*words, "--budget", 160).stdout.split())
    assert "It played 1 of its 2 opponents again" in said and "36.00 to 60.00" in said


@pytest.mark.slow
def test_the_luckiest_of_many_useless_changes_is_not_recommended(tmp_path):
    run = play(tmp_path / "run", ["random", "nash"], variants=["smf-small"], deals=20)
    [found] = advised(run, "nash", budget=400)["variants"]
    assert found["trials"]["changes"] > 20 and len(found["trials"]["measured"]) == 3
    assert found["advice"] == []


@needs_sandbox
def test_the_runs_own_copy_plays_and_without_any_code_there_is_no_advice(tmp_path):
    run = dilemma(tmp_path, meek="return 'C'", mild="return 'C'")
    write_bot(tmp_path / "mild.py", "return 'D'")
    assert advised(run, "meek")["advice"][0]["after"] == 20
    shutil.rmtree(run.path / "code")
    assert obstacle(advised(run, "meek")).startswith("its opponents' code is not in the run's")
    assert obstacle(advised(run, "mild")).startswith("the code that played is not in the run's")


@needs_sandbox
def test_without_a_sandbox_a_strangers_code_is_not_run(tmp_path, monkeypatch):
    mark, folder = tmp_path / "ran", tmp_path / "class"
    top = f"import contextlib\nwith contextlib.suppress(OSError): open({str(mark)!r}, 'w').close()"
    write_bot(folder / "ann.py", "return 'C'", top=top)
    run = play(tmp_path / "run", [str(folder), "random"], variants=[SHORT], plugins=[str(DILEMMA)])
    hide_sandboxes(monkeypatch)
    for bot in "ann", "random":
        assert "needs a sandbox" in obstacle(advised(run, bot))
    assert not mark.exists()


@pytest.mark.parametrize(
    "limit", ["arena.lab.review.jobs.SECONDS", "arena.lab.review.trials._OVERRUN"]
)
def test_games_too_slow_to_try_give_no_advice(limit, tmp_path, monkeypatch):
    run = dilemma(tmp_path, meek="return 'C'", mild="return 'C'")
    monkeypatch.setattr(limit, 0)
    assert obstacle(advised(run, "meek")) == trials._TOO_SLOW


def test_an_entrants_page_has_tried_advice_or_says_that_it_has_none(tmp_path):
    run, page = dilemma(tmp_path, meek="return 'C'", mild="return 'C'"), tmp_path / "page.html"
    words = "report", run.path, "--for", "meek", "--out", page, "--decisions", 10
    invoke(*words, "--plugin", DILEMMA, "--budget", 160)
    assert "whenever it can.</b> That took its points" in page.read_text(encoding="utf-8")
    invoke(*words, "--plugin", DILEMMA, "--budget", 0)
    assert "None is given, as none could be tried" in page.read_text(encoding="utf-8")
