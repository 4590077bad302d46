from itertools import count

import pytest

from arena.league import games
from arena.sandbox.choice import sandbox_unavailable

pytest.register_assert_rewrite("clubs")


@pytest.fixture(autouse=True, scope="module")
def _seeded_matches():
    """A league that is stepped in this process plays the same games every time."""
    if sandbox_unavailable():
        pytest.skip("this system has no sandbox")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(games, "new_seed", map(str, count(2**100)).__next__)
        yield
