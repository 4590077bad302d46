"""A league that is ranked by points."""

import re
from random import Random

import pytest
from clubs import Club
from desks import Tab
from support import ROOT, invoke

from arena.league.comparison import compare_points
from arena.league.matches import Totals
from arena.results.tally import Sums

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

    club.enter("Ada", (bots / "defector.py").read_bytes())
    club.play()
    said = " ".join(re.sub("<[^>]*>", " ", ada.text("/me")).split())
    assert "Version 2 is really worse than version 1. It scores 22.00 points a game" in said
    assert "version 1 scored 39.50." in said
    assert "24.0 grudger" in said
    tried = Tab(ada.client).play("grudger", "dilemma")["html"]
    club.engine.stop()
    assert "Your bot took 24.00 points a game against grudger" in tried


@pytest.mark.slow
@pytest.mark.parametrize(("gain", "least", "most"), [(0, 0, 0.05), (1, 0.95, 1)])
def test_versions_are_seldom_told_apart_by_luck_however_often_one_looks(gain, least, most):
    rng, leagues, told = Random(1), 60, 0

    def two_more_deals(mean):
        points = [[[rng.gauss(mean, 2), rng.gauss(0, 2)] for _ in range(2)] for _ in range(2)]
        return Totals(Sums.of([[[1, 2], [2, 1]]] * 2, points), [0, 0], [{}, {}])

    for _ in range(leagues):
        old, new = ({(o,): (0, two_more_deals(o + more)) for o in range(4)} for more in (0, gain))
        for _ in range(15):
            if (better := compare_points(old, new).better) is not None:
                told += better or not gain
                break
            for tables, more in (old, 0), (new, gain):
                for (other,), (_, totals) in tables.items():
                    tables[other,] = 0, totals + two_more_deals(other + more)
    assert least <= told / leagues <= most
