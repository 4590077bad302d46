"""A review's sentences say what to do next, and say nothing twice."""

import pytest

from arena.lab.review import output
from arena.lab.review.coach import Review
from arena.lab.review.habits import DecisionKind, Habit, Predictability

GUESSED = Predictability(100, 0.9, 0.3, 0.05, True)


@pytest.mark.parametrize("judged", [10, 100], ids=["too few", "too rough"])
@pytest.mark.parametrize(("made", "cure"), [(1, "play more games"), (3, "judge more decisions")])
def test_a_thin_review_asks_for_more_games_only_if_it_judged_them_all(judged, made, cure):
    kind = DecisionKind("flip", made * judged / 5, judged, 0.02, 0.05, False, None)
    (said,) = output.summary(Review("smf", method="network", games=5, kinds=[kind]))
    assert said.endswith(f": {cure}.")


def test_being_guessed_is_a_consequence_only_of_a_habit():
    nameless = Habit("flip", "", 0, 0, 0.0, 0.0, reading=GUESSED)
    named = Habit("flip", "flips Aces", 9, 9, 0.0, 0.0, reading=GUESSED)
    assert output.evidence(nameless).startswith("An opponent who had studied")
    assert "9 chances. That makes it predictable: an opponent" in output.evidence(named)
