"""--param, --rival-param and --limit in `duel` and `check`."""

import json

import pytest
from support import invoke, read_json, write

from arena.config.plan import params_from
from arena.results.run import Run

QUICK = "--seed", 1, "--workers", 1, "--isolation", "none"


@pytest.fixture(autouse=True)
def mine(here):
    write(
        "mine.py",
        """
        import arena
        class Mine(arena.Bot):
            def __init__(self, works=True, needs=0):
                self.works = works and self.limits.memory_mb >= needs
            def choose(self, view):
                assert self.works
                return self.rng.choice(view.legal)
        """,
    )


def test_params_are_read_as_in_a_config():
    written = ["a=3", "b = 0.5", "c=no", "d='no'", "e=1,2", "f={x: y}", "g=", "h=x=y"]
    assert params_from(written) == {
        "a": 3,
        "b": 0.5,
        "c": False,
        "d": "no",
        "e": [1, 2],
        "f": {"x": "y"},
        "g": None,
        "h": "x=y",
    }


@pytest.mark.parametrize(
    ("flag", "sentence"),
    [
        ("--param", "mine(works=no) is worse than mine."),
        ("--rival-param", "mine is better than mine(works=no)."),
    ],
)
def test_a_bot_duels_itself_and_the_verdict_says_who_had_the_params(flag, sentence):
    result = invoke("duel", "mine.py", "mine.py", flag, "works=no", "--out", "run", *QUICK)
    assert result.stdout.splitlines()[-1] == sentence
    params = {bot["name"]: bot["params"] for bot in read_json("run", "run.json")["bots"]}
    assert params == {"mine": {}, "mine(works=no)": {"works": False}}
    assert invoke("verify", "run").exit_code == 0


def test_a_duel_is_played_under_its_limits():
    flags = "--param", "needs=512", "--limit", "memory_mb=256", "--out", "run"
    assert "AssertionError" in invoke("duel", "mine.py", "random", *flags, *QUICK).stdout
    assert Run("run").manifest.config.limits["memory_mb"] == 256


def test_a_limit_flag_overrides_only_that_limit_of_the_config():
    write("contest.yaml", "variants: [smf]\nbots: [random]\nlimits: {memory_mb: 256}")

    def passes(*flags):
        common = "--config", "contest.yaml", "--deals", 2, "--isolation", "none", "--format", "json"
        return json.loads(invoke("check", "mine.py", *common, *flags).stdout)["passed"]

    assert passes()
    assert not passes("--param", "needs=512", "--limit", "move_seconds=2")
    assert passes("--param", "needs=512", "--limit", "memory-mb=512")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--param", "works"], "--param works: expected KEY=VALUE"),
        (["--rival-param", "a=1", "--rival-param", "a=2"], "--rival-param: a is given twice"),
        (["--param", "wroks=no"], "the params do not fit Mine"),
        (["--limit", "move_second=1"], "did you mean 'move_seconds'"),
        (["--limit", "memory_mb=1"], "--limit: memory_mb: 1 is out of range"),
    ],
)
def test_a_mistake_exits_2_with_the_cause(flags, cause):
    result = invoke("duel", "mine.py", "random", *flags, *QUICK)
    assert result.exit_code == 2
    assert cause in result.stderr
