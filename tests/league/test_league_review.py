"""A member's page has the review of their own bot, and never waits for it."""

import re

import pytest
from clubs import HIGH, LOW, Club, bot

from arena.errors import ArenaError
from arena.league import live


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    config = {"variants": ["smf-small"], "deals": 20, "league": {"aliases": True}}
    club = Club(tmp_path_factory.mktemp("club"), **config)
    club.upload("Student A", HIGH)
    club.upload("Student B", LOW)
    club.play()
    return club


def test_a_member_is_told_their_own_fault_once_it_is_worked_out(club, monkeypatch):
    monkeypatch.setattr(live, "_TRIALS", (8, 0))  # no time, as these two bots draw for ever
    own, other = club.visitor("Student A"), club.visitor()
    assert "being reviewed" in own.text("/me")
    club.engine.make_reviews()
    page = own.text("/me")
    assert "It always flips its highest card" in page and "being reviewed" not in page
    assert "None is given, as none could be tried" in page
    assert not club.live.reviews.make_next()
    assert "It always" not in other.text("/")

    links = re.findall(r'href="(/matches/\d+\?deal=\d+)#game-(x\w+)/\d/\d+/\d+">Watch it', page)
    assert len(links) == 5
    assert all(f'id="replay-{game}"' in own.text(path) for path, game in links)


@pytest.mark.slow
@pytest.mark.parametrize(("most", "played"), [(8, "3"), (2, "2 of its 3")])
def test_a_members_advice_is_tried_against_the_others(tmp_path, monkeypatch, most, played):
    monkeypatch.setattr(live, "MOST_OPPONENTS", most)
    monkeypatch.setattr(live, "_TRIALS", (80, 60))
    club = Club(tmp_path, variants=["smf-small"], deals=20)
    club.upload("Student A", HIGH)
    club.upload("Student B", bot("return self.rng.choice(view.legal)"))
    club.play()
    own = club.visitor("Student A")
    own.text("/me")
    club.engine.make_reviews()
    advice = re.search(r"(?s)Advice</h5>(.*?)<h5>", own.text("/me"))[1]
    assert f"It played {played} opponents again" in advice  # two are the house's


def test_a_review_that_fails_is_not_tried_at_every_visit(club, monkeypatch):
    monkeypatch.setattr(live, "_REVIEW_SECONDS", 0.001)
    own = club.visitor("Student B")
    assert "highest card" not in own.text("/me")
    with pytest.raises(ArenaError, match="took more than"):
        club.engine.make_reviews()
    assert "cannot be reviewed" in own.text("/me")
    assert not club.live.reviews.make_next()
