"""A member's page has the review of their own bot, and never waits for it."""

import re

import pytest
from clubs import HIGH, LOW, Club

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


def test_a_member_is_told_their_own_fault_once_it_is_worked_out(club):
    own, other = club.visitor("Student A"), club.visitor()
    assert "being reviewed" in own.text("/me")
    club.engine.make_reviews()
    page = own.text("/me")
    assert "It always flips its highest card" in page and "being reviewed" not in page
    assert not club.live.reviews.make_next()
    assert "It always" not in other.text("/")

    links = re.findall(r'href="(/matches/\d+\?deal=\d+)#game-(x\w+)/\d/\d+/\d+">Watch it', page)
    assert len(links) == 5
    assert all(f'id="replay-{game}"' in own.text(path) for path, game in links)


def test_a_review_that_fails_is_not_tried_at_every_visit(club, monkeypatch):
    monkeypatch.setattr(live, "_REVIEW_SECONDS", 0.001)
    own = club.visitor("Student B")
    assert "highest card" not in own.text("/me")
    with pytest.raises(ArenaError, match="took more than"):
        club.engine.make_reviews()
    assert "cannot be reviewed" in own.text("/me")
    assert not club.live.reviews.make_next()
