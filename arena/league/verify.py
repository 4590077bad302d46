"""Checking every run of a league, and that its standings rest on just those games."""

from collections.abc import Sequence

from arena.errors import ArenaError, InputError
from arena.league import matches, versions
from arena.league.final import finished_final
from arena.league.matches import Table, Totals
from arena.league.store import DATABASE, League, as_json
from arena.ratings.even import leads
from arena.runs.lines import Result
from arena.runs.run import Run
from arena.runs.run_plugins import MissingPlugin, Plugin
from arena.runs.verify import Verified, verify


def verify_league(league: League, plugins: Sequence[Plugin] = ()) -> Verified:
    """Raises ArenaError, naming the first thing that is altered or missing. It may be served."""
    with league.transaction(writes=False):
        last = league.value("SELECT max(id) FROM matches") or 0
        stored = matches.all_tables(league)
        playing = {player.id for player in versions.playing(league)}
    whole = Verified()
    totals: dict[tuple[str, Table], Totals] = {}
    for number in range(1, last + 1):
        found, counted = _verify_match(league, number, plugins)
        if counted:
            key, own = counted
            totals[key] = totals[key] + own if key in totals else own
        if counted and playing.issuperset(counted[0][1]):
            whole.games += found.games
            whole.replayed += found.replayed
        else:
            whole.superseded += found.games
    for variant, table in sorted(stored.keys() | totals.keys()):
        if stored.get((variant, table)) != totals.get((variant, table)):
            names = " v ".join(versions.as_player(league, player).name for player in table)
            raise ArenaError(
                f"{league.path / DATABASE}: the totals of {names} in {variant} are not those of "
                "their games"
            )
    if final := finished_final(league):
        found = verify(Run(final.path, plugins))
        whole.games += found.games
        whole.replayed += found.replayed
    return whole


def _verify_match(
    league: League, number: int, plugins: Sequence[Plugin]
) -> tuple[Verified, tuple[tuple[str, Table], Totals] | None]:
    folder = league.run_folder(number)
    try:
        run = Run(folder, plugins)
        found = verify(run)
    except MissingPlugin:
        raise
    except InputError as error:
        raise ArenaError(f"match {number} is damaged or missing: {error}") from None
    seats = league.sql(
        "SELECT variant, practice, seed, leads, seats.player, hash FROM matches "
        "JOIN seats ON match = matches.id JOIN versions ON versions.id = version "
        "WHERE matches.id = ? ORDER BY position",
        number,
    ).fetchall()
    games = [game for _, game in run.counted(Result)]
    [variant, *others] = run.manifest.variants
    by_deal = list(map(leads, matches.deals_of(games, range(variant.seats))))
    played = (variant.name, run.manifest.seed, as_json(by_deal))
    if (
        others
        or [seat["hash"] for seat in seats] != [bot.hash for bot in run.manifest.bots]
        or played != (seats[0]["variant"], seats[0]["seed"], seats[0]["leads"])
    ):
        raise ArenaError(f"{folder} is not the match that {league.path / DATABASE} recorded")
    if seats[0]["practice"]:
        return found, None
    table, order = matches.table_of([seat["player"] for seat in seats])
    return found, ((variant.name, table), Totals.of(games, order))
