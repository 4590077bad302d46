import random
from functools import partial

import pytest

from arena.games.core import Event, Scene
from arena.games.more_war import MoreWarRules
from arena.games.presentation import presentation_of
from arena.games.smf import SmfRules
from arena.games.starr import StarrRules
from arena.games.war import WarRules
from arena.reports import commentary as words
from arena.reports.commentary import Round, ending, forfeit, rounds_of
from arena.results.log import Fault, Result

NAMES = ("ann", "bob", "cy")
describe = partial(words.describe, presentation_of(MoreWarRules()))
commentary = partial(words.commentary, presentation_of(MoreWarRules()))


@pytest.mark.parametrize(
    ("event", "sentence"),
    [
        (Event("flip", 1, 1, ("9", "T")), "bob's 10 beats ann's 9."),
        (Event("flip", 1, 0, ("9", "A"), note="upset"), "ann's 9 beats bob's A: an upset!"),
        (Event("flip", 1, None, ("K", "K")), "ann's K ties with bob's K: war!"),
        (Event("play", 1, 0, ("Ah",)), "ann plays Ah."),
        (Event("draw", 1, 0, ("?", "?")), "ann draws 2 cards."),
        (Event("pass", 1, 1), "bob passes."),
        (Event("trick", 1, 1, ("9h", "Ah")), "bob takes the trick (9h Ah)."),
        (
            Event("flip", 1, 2, ("T-acorns-clubs", None, "wheel"), (None, None, "watcher")),
            "cy's wheel (as watcher) beats ann's T-acorns-clubs.",
        ),
        (
            Event("flip", 1, None, ("crone", "hi", "2-clubs")),
            "No card wins among ann's crone, bob's hi and cy's 2-clubs: war!",
        ),
        (
            Event("flip", 1, None, ("destroy", "crone"), note="destroy"),
            "The flip is destroyed, and with it ann's destroy and bob's crone.",
        ),
        (Event("stake", 1, None, ("T", "?")), "ann stakes 10 and bob stakes 1 card face down."),
        (Event("stake", 1, None, ("?", "?")), "Both stake 1 card face down."),
        (Event("choice", 1, moves=("fight", "surrender")), "ann fights and bob surrenders."),
        (Event("choice", 1, moves=("truce", "truce")), "Both choose truce."),
        (Event("coin", 1, note="heads"), "The coin falls heads."),
        (Event("coin", 1, 1, note="tails"), "bob's coin falls tails."),
        (Event("take", 1, 0, ("T", "?", "A")), "ann wins the war, taking 3 cards (10 ? A)."),
        (Event("pickup", 1, 1), "bob picks up the cards won so far."),
        (Event("out", 1, 0, note="all_cards"), "ann is out with no cards left."),
        (Event("out", 1, 0, note="went_bust"), "ann is out (went bust)."),
        (
            Event("sneak_peek", 1, 1, ("T", None), note="quietly"),
            "Sneak peek for bob: quietly; cards 10.",
        ),
        (Event("lull", 1), "Lull."),
    ],
)
def test_an_event_reads_as(event, sentence):
    assert describe(event, NAMES) == sentence


@pytest.mark.parametrize(
    "kind", ["flip", "stake", "choice", "coin", "take", "pickup", "out", "play"]
)
@pytest.mark.parametrize("seat", [None, 0, 7])
def test_a_plugin_may_leave_out_any_part_of_a_shared_kind(kind, seat):
    sentence = describe(Event(kind, 1, seat), NAMES)
    assert sentence.endswith(".") and "None" not in sentence


def test_a_flip_says_which_end_of_a_pile_it_came_from():
    event = Event("flip", 1, 0, ("K", "2"), ("bottom", "top"))
    told = words.describe(presentation_of(StarrRules()), event, NAMES)
    assert told == "ann's K from the bottom beats bob's 2."


def test_a_person_is_spoken_to():
    names = "you", "bob"
    assert describe(Event("flip", 1, 0, ("A", "2")), names) == "Your A beats bob's 2."
    assert describe(Event("pickup", 1, 0), names) == "You pick up the cards won so far."
    assert describe(Event("out", 1, 0, note="forfeit"), names) == "You are out by forfeit."


def test_a_name_cannot_steer_the_terminal():
    assert describe(Event("pickup", 1, 0), ["\x1b[2J\n"]).startswith(r"\x1b[2J\n picks")


def test_a_seat_is_told_only_what_it_saw():
    seen = Event("stake", 1, None, ("9", "?")), Event("stake", 1, None, ("?", "A"))
    story = [
        Scene(Event("stake", 1, None, ("9", "A")), seen),
        Scene(Event("round", 1), held=(1, 1)),
    ]
    assert [next(rounds_of(story, seat)).events[0].cards for seat in (None, 0, 1)] == [
        ("9", "A"),
        ("9", "?"),
        ("?", "A"),
    ]


def test_the_stakes_of_a_war_are_one_sentence():
    stakes = Event("stake", 1, None, ("9", "J")), Event("stake", 1, None, ("T", "Q"))
    [(_, sentences)] = commentary([Round(1, stakes, (5, 5))], NAMES)
    assert sentences == ["ann stakes 9 10 and bob stakes J Q."]


def test_the_lead_changes_only_when_another_seat_has_the_most_cards():
    held = [(3, 1), (2, 2), (3, 1), (2, 2), (1, 3)]
    rounds = [Round(number, (Event("lull", number),), cards) for number, cards in enumerate(held)]
    remarks = [sentences[1:] for _, sentences in commentary(rounds, NAMES)]
    assert remarks == [[], [], [], [], ["bob takes the lead."]]


def test_a_destroyed_flip_is_no_war():
    assert Round(1, (Event("flip", 1, None, ("K", "K")),), ()).has_war
    assert not Round(1, (Event("flip", 1, None, ("destroy", "hi"), note="destroy"),), ()).has_war


@pytest.mark.parametrize(
    "rules",
    [
        WarRules(max_rounds=200),
        SmfRules(),
        StarrRules(max_rounds=200),
        MoreWarRules(players=3, extras=("wheel", "hi", "destroy"), max_rounds=200),
    ],
    ids=lambda rules: rules.game,
)
def test_every_round_of_a_real_game_is_told(rules):
    rng = random.Random(1)
    state = rules.new_game(rng, record=True)
    while state.places is None:
        state.step([rng.choice(legal) if legal else None for legal in state.choices])
    told = list(commentary(rounds_of(state.story), NAMES))
    assert [played.number for played, _ in told] == list(range(1, state.round + 1))
    assert told[-1][0].held == tuple(state.held())
    assert all(any(name in " ".join(sentences) for name in NAMES) for _, sentences in told)


def result(places, end, faults=()):
    bots = NAMES[: len(places)]
    return Result("id", "v", 0, 0, bots, bots, places, None, 1200, end, faults)


@pytest.mark.parametrize(
    ("game", "sentence"),
    [
        (result((2, 1), "all_cards"), "bob wins after 1,200 rounds: nobody else has a card."),
        (
            result((1, 1), "round_limit"),
            "ann and bob draw after 1,200 rounds: the round limit was reached.",
        ),
        (
            result((1, 2), "forfeit", (Fault(1, "exit", "", 3),)),
            "ann wins after 1,200 rounds: bob forfeited.",
        ),
        (
            result((3, 1, 2), "sudden_death"),
            "bob wins after 1,200 rounds: sudden death. Then cy (place 2) and ann (place 3).",
        ),
    ],
)
def test_the_ending_says_who_when_and_why(game, sentence):
    assert ending(game) == sentence


def test_a_forfeit_has_the_kind_the_message_and_the_line_of_code():
    assert forfeit(Fault(1, "exception", "KeyError: 3", 9, "bot.py:12", "  x[3]"), NAMES) == [
        "bob forfeits in round 9 (exception): KeyError: 3",
        "at bot.py:12: x[3]",
    ]
