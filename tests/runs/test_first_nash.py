"""first-nash/run was stored by 0.1.0, whose `nash` did not learn. It is never made again."""

from pathlib import Path

from support import games, invoke

RUN = Path(__file__).with_name("first-nash") / "run"


def test_a_run_opens_verifies_and_replays_though_a_shipped_bot_has_been_edited():
    assert invoke("standings", RUN).exit_code == invoke("verify", RUN).exit_code == 0
    assert "nash" in invoke("replay", RUN, games(RUN)[0]["id"]).stdout


def test_a_rerun_says_that_a_shipped_bot_has_been_edited():
    result = invoke("replay", RUN, games(RUN)[0]["id"], "--rerun", "nash")
    assert result.exit_code == 0 and "nash has changed since this game" in result.stderr
