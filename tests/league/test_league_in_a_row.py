"""A league whose variant has `match`."""

import pytest
from clubs import SHORT_SMF, Club, bot, write_config
from support import games, invoke

from arena.config.plan import read_contests
from arena.errors import InputError
from arena.league.opening import apply_config

# Its first card tells how many games it has begun.
COUNTING = bot(
    "if view.round == 1 and not view.table:\n"
    "    self.match_memory[len(self.match_memory)] = True\n"
    "    return view.legal[len(self.match_memory) - 1]\n"
    "return self.rng.choice(view.legal)"
)


@pytest.mark.slow
def test_a_league_books_rates_shows_and_verifies_whole_matches(tmp_path):
    club = Club(tmp_path, variants=[SHORT_SMF | {"match": 4}], deals=14)
    ada = club.visitor("Ada")
    club.enter("Ada", COUNTING)
    club.play()
    assert {row.games for row in club.rows("smf").values()} == {2 * 2 * 16}
    played = [game for log in club.data.glob("runs/*/*/games.jsonl") for game in games(log.parent)]
    firsts = {
        (game["deal"] % 4, moves[0])
        for game in played
        for name, moves in zip(game["bots"], game["moves"])
        if name == "Ada"
    }
    assert firsts == set(enumerate("9TJQ"))
    assert "4 games in a row" in ada.text("/rules")
    assert "matches of 4 games" in ada.text("/")
    assert "Resting" in ada.text("/")
    assert "Rating" in ada.text("/me")
    assert "Choose a game" in ada.text("/matches/1")
    assert invoke("verify", club.data).exit_code == 0

    changed = read_contests(write_config(tmp_path, deals=14))
    with pytest.raises(InputError, match="match was 4 and is now 1"):
        apply_config(club.league, changed, None, club.warnings.append)
