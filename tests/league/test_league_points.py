"""A league that is ranked by points."""

import pytest
from clubs import Club
from support import ROOT, invoke

EXAMPLES = ROOT / "docs" / "examples"


@pytest.mark.slow
def test_a_league_ranks_by_points_on_its_pages_and_verifies(tmp_path):
    bots = EXAMPLES / "dilemma-bots"
    club = Club(
        tmp_path,
        plugins=[str(EXAMPLES / "dilemma.py")],
        variants=[{"game": "dilemma", "rules": {"max_rounds": 20}}],
        bots=[str(bots / f"{bot}.py") for bot in ("defector", "grudger")],
    )
    ada = club.visitor("Ada")
    club.enter("Ada", (bots / "tit-for-tat.py").read_bytes())
    club.play()
    rows = club.rows("dilemma")
    assert {bot: (row.place, row.points) for bot, row in rows.items()} == {
        "Ada": (1, 39.5),
        "grudger": (1, 39.5),
        "defector": (3, 24),
    }
    assert rows["defector"].rank_best == 3
    for path in "/", "/me":
        assert "Points" in ada.text(path)
        assert "39.50" in ada.text(path)
    assert invoke("verify", club.data).exit_code == 0
