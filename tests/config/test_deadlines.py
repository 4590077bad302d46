"""A deadline is the time that was meant, or else a mistake with its line."""

from datetime import datetime

import pytest
from support import write

from arena import InputError
from arena.config.keys import read_deadline
from arena.config.plan import read_contests


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        ("2031-05-17 23.59 UTC", "23:59:00Z", "23:59:59Z"),
        ("2031-05-17T17,30+02:00", "17:30:00+02:00", "17:30:59+02:00"),
        ("2031-05-17 17.30.15 UTC", "17:30:15Z", "17:30:15Z"),
        ("2031-05-17 +02:00", "00:00:00+02:00", "23:59:59+02:00"),
        ("2031-05-17+02:00", "00:00:00+02:00", "23:59:59+02:00"),
        ("2031-05-17 -05:00", "00:00:00-05:00", "23:59:59-05:00"),
    ],
)
def test_a_time_with_full_stops_and_a_day_with_an_offset_are_read_as_meant(typed, first, last):
    start, end = (datetime.fromisoformat(f"2031-05-17 {t}").timestamp() for t in (first, last))
    assert read_deadline(typed, first=True) == start
    assert end + 0.99 < read_deadline(typed) < end + 1


def test_a_contest_cannot_open_after_the_deadline_that_it_has_from_the_league(here):
    league = "league:\n  deadline: 2031-05-17\n  contests:\n  - {name: Two, opens: 2031-06-01}\n"
    with pytest.raises(InputError, match=r"c.yaml:6: contests: Two opens after its deadline"):
        read_contests(write("c.yaml", f"variants: smf\nbots: random\n{league}"))
