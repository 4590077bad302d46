"""What a resume keeps of a run, and what it plays again."""

import json
from collections import defaultdict

import pytest
from support import games, invoke, play, write, write_bot

import arena
from arena.engine import milestones

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

IN_MATCHES = {"game": "smf", "rules": {"max_rounds": 1}, "match": 4}
TWO_BOTS = """
    import arena

    class Low(arena.Bot):
        def choose(self, view):
            return view.legal[0]

    class High(arena.Bot):
        def choose(self, view):
            return view.legal[-1]

    @arena.hookimpl
    def arena_bots():
        return [Low, High]
"""


def moody():
    """A bot that opens every game of a match alike, but each match with the next of three cards."""
    choose = """
        if not self.match_memory:
            with open(COUNTER, "a") as file:
                self.match_memory["card"] = file.tell() % 3
                file.write("x")
        return view.legal[self.match_memory["card"]]
    """
    return write_bot("moody.py", choose, top="COUNTER = " + repr(str(write("n.txt", "").resolve())))


def openings(run, bot):
    """For each match of the bot's, the cards with which it opened the games."""
    found = defaultdict(set)
    for game in games(run):
        seat, (match, before) = game["bots"].index(bot), divmod(game["deal"], 4)
        found[match, (seat + before) % 2].add(game["moves"][seat][0])
    return list(found.values())


def tear(run, whole_lines):
    log = run.path / "games.jsonl"
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(lines[:whole_lines]) + lines[whole_lines][:30])
    return log.read_bytes()


@pytest.mark.parametrize("counted", ["", "x"])
def test_a_match_whose_write_was_torn_is_one_playing_after_a_resume(here, counted):
    bots = [moody(), "highest"]
    config = {"variants": [IN_MATCHES], "deals": 4, "isolation": "none"}
    run = play("run", bots, **config)
    torn = tear(run, 6)
    with pytest.raises(arena.InputError, match="the seed was"):
        play("run", bots, resume=True, seed=1, **config)
    assert (run.path / "games.jsonl").read_bytes() == torn

    write("n.txt", counted)
    play("run", bots, resume=True, **config)
    assert list(map(len, openings(run, "moody"))) == [1, 1]
    assert invoke("verify", "run").exit_code == 0


@pytest.mark.parametrize("whole_lines", [2, 4])
def test_so_is_a_match_for_a_milestone(here, monkeypatch, whole_lines):
    monkeypatch.setattr(milestones, "_MOST_DEALS", 4)
    bots = [moody(), "highest"]
    config = {"variants": [IN_MATCHES], "deals": 4, "isolation": "none"}
    config["milestones"] = [{"beat": "highest", "score": 0.99, "deals": 800}]
    attempt = play("run", bots, **config).attempt("moody", "1")
    for counted in "", "x":
        tear(attempt, whole_lines)
        write("n.txt", counted)
        play("run", bots, resume=True, **config)
        assert set(map(len, openings(attempt, "entry"))) == {1}
        assert invoke("verify", "run").exit_code == 0


def test_a_run_verifies_after_a_house_bots_name_has_gone_to_a_file(here):
    config = {"variants": [{"game": "starr", "rules": {"max_rounds": 5}}], "isolation": "none"}
    play("run", ["random", {"use": "top", "name": "mine"}], **config)
    for deals in 3, 4:
        play("run", ["random", write_bot("mine.py")], resume=True, deals=deals, **config)
        verified = invoke("verify", "run", "--format", "json")
        assert json.loads(verified.stdout)["superseded"] == 6


def test_what_a_changed_bot_printed_before_is_not_shown_as_its_output(here):
    other = write_bot("other.py", "print('same')")
    for word in "first", "second":
        bots = [write_bot("ada.py", f"print({word!r})"), other]
        run = play("run", bots, isolation="process", resume=True)
    assert set(run.printed("ada").split()) == {"second"}
    assert set(run.printed("other").split()) == {"same"}


def test_one_bot_of_a_plugin_does_not_inherit_the_games_of_another(here):
    config = {"plugins": [str(write("two.py", TWO_BOTS))], "isolation": "none"}
    play("run", ["random", {"use": "low", "name": "mine"}], **config)
    with pytest.raises(arena.InputError, match="mine was low and is now high"):
        play("run", ["random", {"use": "high", "name": "mine"}], resume=True, **config)
