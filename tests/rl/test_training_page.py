import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from arena.cli import app

PAGE = Path(__file__).parents[2] / "docs/how-to/training.md"


@pytest.mark.slow
def test_the_how_to_trains_a_submission_that_beats_random(tmp_path, monkeypatch):
    pytest.importorskip("pettingzoo", reason="needs the rl extra")
    monkeypatch.chdir(tmp_path)
    train, bot = re.findall(r"```python ?\S*\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    exec(train, {})
    Path("bots/learner/bot.py").write_text(bot)

    line = (
        "study smf --best bots/learner --deals 1 --skill-deals 100 --rungs 1 --seed 1 --format json"
    )
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    (found,) = json.loads(result.stdout)["variants"]
    assert found["forfeits"] == {}
    assert found["best_vs_random"]["score"]["low"] > 0.55
