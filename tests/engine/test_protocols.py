"""Whatever bytes a bot sends, the referee gets a legal move or a fault."""

import json
from random import Random
from types import SimpleNamespace

import msgspec
from hypothesis import example, given, settings
from hypothesis import strategies as st
from seated import at_one_table
from support import entrant, variant, write

import arena
from arena.compiled import compiled
from arena.config.plugins import Variant
from arena.engine.referee import Referee
from arena.sandbox.loading import Description
from arena.sandbox.messages import Reply, message, parts_of
from arena.sandbox.process import Output
from arena.sandbox.protocols import HostConnection, ProgramConnection
from arena.sandbox.supervisor import ProcessLost, Supervisor

RULES = arena.SmfRules()
VIEW = RULES.new_game(Random(0)).view(0)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.text(max_size=2) | st.sampled_from("9TA"),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("move"), inner),
    max_leaves=6,
)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


class Scripted(Supervisor):
    def __init__(self, *replies):
        super().__init__(SimpleNamespace(scratch="", output=Output(), ask=None), arena.Limits(), "")
        self.replies = list(replies)

    def exchange(self, message, games, is_whole):
        self.last = message
        return self.replies.pop(0)


@seeded
@given(st.binary() | DATA.map(lambda value: json.dumps(value).encode()))
@example(b"[" * 100_000)
@example(b'"\\ud800"')
@example(b'"A"\r')
@example(b'{"move": "9"}')
def test_any_line_from_a_program_is_its_move_or_a_fault(line):
    connection = ProgramConnection(
        Scripted(line + b"\n"), Variant.of("smf", RULES), arena.Limits(), {}
    )
    try:
        [answer], causes = connection.ask([1], [VIEW])
    except ProcessLost as lost:
        causes = {0: lost.cause}
    if causes:
        assert causes[0].kind in ("illegal", "garbled") and msgspec.json.encode(causes)
    else:
        assert json.loads(line) in (VIEW.legal[answer], {"move": VIEW.legal[answer]})


REPLIES = st.builds(
    message,
    st.integers(0, 2),
    st.lists(st.integers(0, 2**32 - 1), max_size=3),
    st.binary(max_size=3),
    st.none() | DATA | st.lists(DATA, max_size=4),
)
SPOILT = st.builds(
    lambda reply, at, new: reply[:at] + new + reply[at + 1 :],
    REPLIES,
    st.integers(0, 20),
    st.binary(max_size=2),
)


@seeded
@given(st.binary() | REPLIES | SPOILT)
@example(message(1, [0, 2**32 - 1], b"", None))
@example(b"\x0c\0\0\0\1\0\0\0" + b"\xff" * 8)
def test_any_reply_from_a_host_fits_the_question_or_is_garbled(reply):
    hello = message(0, [], b"", Reply(description=Description("", None, [True])))
    connection = compiled(HostConnection)(Scripted(hello, hello, reply), [], None)
    try:
        answers, causes = connection.ask([1, 2], [VIEW, VIEW])
    except ProcessLost as lost:
        assert lost.cause.kind == "garbled"
    else:
        assert len(answers) == 2 and min(answers) >= 0 and set(causes) <= {0, 1}


def test_the_lines_that_a_program_is_sent(tmp_path):
    write(tmp_path / "p/bot.yaml", "command: python main.py")
    script = """
        import json, sys
        for number, line in enumerate(sys.stdin):
            if number < 2: print(line, end="", file=sys.stderr)
            print(json.dumps(json.loads(line)["legal"][-1]))
    """
    write(tmp_path / "p/main.py", script)
    with Referee("process") as referee:
        batch = at_one_table(
            variant("smf-small"), [entrant(tmp_path / "p"), entrant("sniper")], "1", [0]
        )
        first, second = map(json.loads, referee.play(batch).usage[0].output.splitlines())
    new_game = first.pop("new_game")
    assert first == {
        "seat": 0,
        "decision": "flip",
        "legal": list("9TJQKA"),
        "round": 1,
        "events": [],
        **dict.fromkeys(("hand", "opponent_may_hold", "opponent_cards"), "9TJQKA"),
        **dict.fromkeys(("reserve", "table", "opponent_table"), ""),
        "opponent_hand_size": 6,
        "opponent_reserve_size": 0,
        "move_seconds_left": 1.0,
        "game_seconds_left": 10.0,
    }
    assert len(bytes.fromhex(new_game["seed"])) == 16 and new_game["params"] == {}
    assert (new_game["rules"]["game"], new_game["rules"]["copies"]) == ("smf", 1)
    assert new_game["limits"]["move_seconds"] == 1 and second["new_game"] is None
    flip = {
        "kind": "flip",
        "round": 1,
        "seat": 1,
        "cards": ["A", "9"],
        "moves": [],
        "note": "upset",
    }
    assert second["events"] == [flip]


@seeded
@given(st.lists(st.integers(0, 2**32 - 1), min_size=1, max_size=300), st.binary(min_size=1))
def test_a_message_is_the_same_compiled_or_not(numbers, packed):
    """A wasm host is never compiled, and its referee mostly is."""
    hello = message(0, [], b"", Reply(description=Description("", None, [True])))
    for kind in HostConnection, compiled(HostConnection):
        host = Scripted(hello, hello, message(1, numbers, b"", None))
        assert kind(host, [], None).ask(numbers, packed) == (numbers, {})
        assert parts_of(host.last) == (1, numbers, packed, b"")
