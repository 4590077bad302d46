"""Checking every run of a league, and that its standings rest on just those games."""

from collections.abc import Sequence

from msgspec.structs import replace

from arena.errors import ArenaError
from arena.league import contests, matches, milestones, versions
from arena.league.final import finished_final
from arena.league.matches import PlayerIds, Totals, decode_totals
from arena.league.store import DATABASE, League, as_json
from arena.results.log import Game
from arena.results.run import MissingPlugin, Plugin, Run
from arena.results.tally import leads
from arena.results.verify import Verified, verify


def verify_league(league: League, plugins: Sequence[Plugin] = ()) -> Verified:
    """Verify a league, served or not. Raises ArenaError at the first thing altered or missing."""
    with league.transaction(writes=False):
        last = league.value("SELECT max(id) FROM matches") or 0
        stored = matches.all_tables(league)
        every_contest = contests.stored(league)
        playing = {player.id for own in every_contest for player in versions.playing(own)}
    whole = Verified()
    totals: dict[tuple[str, PlayerIds], Totals] = {}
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
        kept, worked_out = stored.get((variant, table)), totals.get((variant, table))
        if kept and worked_out and kept.only_deal is None:
            worked_out = replace(worked_out, only_deal=None)
        if kept != worked_out:
            names = " v ".join(versions.as_player(league, player).name for player in table)
            raise ArenaError(
                f"{league.path / DATABASE}: the totals of {names} in {variant} are not those of "
                "their games"
            )
    others = [verify(Run(f.path, plugins)) for f in map(finished_final, every_contest) if f]
    others += (found for own in every_contest for found in milestones.verify_verdicts(own, plugins))
    whole.games += sum(found.games for found in others)
    whole.replayed += sum(found.replayed for found in others)
    return whole


def _verify_match(
    league: League, number: int, plugins: Sequence[Plugin]
) -> tuple[Verified, tuple[tuple[str, PlayerIds], Totals] | None]:
    """Verify a match, and say what it adds to which table. A freed match has only its totals."""
    folder, run, problem = league.run_folder(number), None, None
    try:
        found = verify(run := Run(folder, plugins))
        games = [game for _, game in run.counted(Game)]
    except MissingPlugin:
        raise
    except (ArenaError, OSError) as error:
        problem = error
    seats = league.sql(  # only now, as a league that is served may have freed it meanwhile
        "SELECT matches.*, seats.player, hash FROM matches "
        "JOIN seats ON match = matches.id JOIN versions ON versions.id = version "
        "WHERE matches.id = ? ORDER BY position",
        number,
    ).fetchall()
    if not seats:
        raise ArenaError(f"match {number} is missing from {league.path / DATABASE}")
    match = seats[0]
    table, order = matches.table_of([seat["player"] for seat in seats])
    if match["size"] == 0:
        found, totals = Verified(match["deals"] * len(seats)), decode_totals(match["totals"])
    elif problem or not run:
        raise ArenaError(f"match {number} is damaged or missing: {problem}")
    else:
        [variant, *others] = run.manifest.variants
        by_deal = list(map(leads, matches.deals_of(games, range(variant.seats), variant.match)))
        played = (variant.name, run.manifest.seed, as_json(by_deal))
        if (
            others
            or [seat["hash"] for seat in seats] != [bot.hash for bot in run.manifest.bots]
            or played != (match["variant"], match["seed"], match["leads"])
        ):
            raise ArenaError(f"{folder} is not the match that {league.path / DATABASE} recorded")
        totals = Totals.of(games, order, variant.match)
    return found, None if match["practice"] else ((match["variant"], table), totals)
