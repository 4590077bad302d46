import pytest
from clubs import Club, bot

SEARCHES = """
stop_at = self.move_seconds_left() - 0.001
while self.move_seconds_left() > stop_at:
    self.rng.random()
return self.rng.choice(view.legal)
"""


@pytest.mark.slow
def test_a_bot_that_goes_by_the_clock_passes_the_check_and_plays(tmp_path):
    club = Club(tmp_path)
    club.enter("Student A", bot(SEARCHES))
    club.play()
    row = club.rows()["Student A"]
    assert row.games and not row.faults
