from itertools import product

import numpy as np
import pytest
from smf_tables import FULL, SMALL, position_of, random_states, row_of

from arena import SmfRules
from arena.games.smf.sides import RANKS
from arena.lab.solver.learner import as_seen
from arena.lab.solver.positions import HAND, OTHER_HAND, STAGE, Law, bag, opening, ranks_in
from arena.lab.solver.steps import step, successors
from training.guide import war_endings, war_plans

RULES = [
    FULL,
    SMALL,
    SmfRules(stakes=0, upsets=()),
    SmfRules(stakes=1, copies=1, upsets=("9K", "JQ")),
    SmfRules(stakes=3, copies=4, max_rounds=10_000),
]


def lay(law, row, a, b):
    return step(law, row, np.array([RANKS.index(a)]), np.array([RANKS.index(b)]))


def at_rest(law, row):
    """The position once the moves that neither seat can choose have been made."""
    while row[0, STAGE] >= 0:
        legal = ranks_in(row[0, HAND].item()), ranks_in(row[0, OTHER_HAND].item())
        if max(map(len, legal)) > 1:
            return row[0, : STAGE + 1].tolist()
        row = lay(law, row, legal[0][0], legal[1][0])
    return [row[0, STAGE]]


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_every_pair_of_moves_leads_where_the_real_rules_say(rules):
    law, endings = Law.of(rules), set()
    for state in random_states(rules, 200 if rules.copies == 1 else 24 // rules.copies**2 + 1):
        pairs = list(product(state.legal(0), state.legal(1)))
        after = successors(law, row_of(state))
        assert len(after) == len(pairs)
        for moves, row in zip(pairs, after):
            real = state.copy()
            real.step(moves)
            assert at_rest(law, row[None]) == position_of(real)
            endings.add((real.end, real.places))
    if rules is SMALL:
        assert endings >= {
            *product(("all_cards", "short_war"), ((1, 2), (2, 1))),
            ("short_war", (1, 1)),
        }


def test_a_war_planned_at_once_ends_as_it_would_card_by_card():
    law, wars = Law.of(FULL), 0
    for state in random_states(FULL, 5):
        row = row_of(state)
        if row[0, STAGE] == 2:
            wars += 1
            first, second = [war_plans(*row[0, at : at + 2], 2) for at in (HAND, OTHER_HAND)]
            endings, links = war_endings(law, first, second)
            for _ in range(3):
                row = successors(law, row)
            assert {*map(tuple, endings[links.ravel(), : STAGE + 1].tolist())} == {
                *map(tuple, row[:, : STAGE + 1].tolist())
            }
    assert wars > 10


def test_the_model_of_a_bot_is_not_shown_stakes_that_the_bot_has_not_seen():
    law = Law.of(FULL)

    def after(stakes, flip):
        row = opening(law)
        for a, b in zip("Q" + stakes + flip, "Q99J"):
            row = lay(law, row, a, b)
        return as_seen(row).tolist()

    assert after("JJ", "") == after("AK", "")
    assert after("JJ", "K") == after("AT", "K")
    assert after("JJ", "K")[0][HAND] == bag("99TTJJQKAA")
    assert after("JJ", "T") != after("AK", "T")  # the winner sees what it captures
