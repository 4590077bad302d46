"""`self.rng` gives what Python's own generator would."""

import copy
import pickle
from random import Random

import pytest

from arena.sandbox.streams import stream

SEED = bytes(range(16))


def test_choice_gives_pythons_own_items_and_leaves_the_same_state():
    ours, pythons = stream(SEED), Random(int.from_bytes(SEED))
    for items in [*(range(n) for n in range(1, 300)), "abc", ("a",), [1, 2], range(10**15)]:
        assert ours.choice(items) == pythons.choice(items)
    assert isinstance(ours, Random) and ours.getstate() == pythons.getstate()


@pytest.mark.parametrize("items", [(), {1, 2}, 3, {"a": 1}])
def test_choice_fails_as_pythons_does(items):
    with pytest.raises((IndexError, KeyError, TypeError)) as pythons:
        Random(1).choice(items)
    with pytest.raises(pythons.type) as ours:
        stream(SEED).choice(items)
    assert ours.value.args == pythons.value.args


def test_a_copy_goes_on_alike():
    rng = stream(SEED)
    copies = copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))
    assert len({one.choice(range(10**9)) for one in (rng, *copies)}) == 1
