"""A member's own page. Its routes name no member, so none can lead to another's."""

from contextlib import suppress
from functools import partial

import msgspec
from flask import Response, abort, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from msgspec import Struct
from msgspec.structs import replace

from arena.errors import ArenaError
from arena.lab.review.coach import Moment, Review
from arena.lab.review.output import as_html
from arena.league import entrants, milestones, uploads, versions
from arena.league.comparison import Comparison, compare_players
from arena.league.entrants import Entrant
from arena.league.matches import COUNTS
from arena.league.members import Member
from arena.league.site.access import Routes, Who
from arena.league.site.context import (
    attachment,
    contest,
    contest_starters,
    here,
    live,
    me,
    my_entrant,
    page,
)
from arena.league.store import League, Refused
from arena.league.versions import Version
from arena.results.log import Fault
from arena.results.milestones import earned
from arena.results.public_run import masked_id
from arena.results.run import Run
from arena.results.standings import Analysis, Meeting, StandingsRow

routes = Routes("member", Who.MEMBER, "/me")


class _FaultKind(Struct, frozen=True):
    """One kind of fault, and the first game in which it came."""

    fault: Fault
    games: int
    number: int
    """Of the version that played that game, whose lines the fault names."""
    match: int
    deal: int


class _Forfeits(Struct, frozen=True):
    """How many games a player has forfeited."""

    current: int
    """Against bots that still play."""
    earlier: int
    practice: int


class _VariantProgress(Struct, frozen=True):
    """How a member is doing in one variant."""

    variant: str
    row: StandingsRow | None
    """Of the version that plays, in the standings as they are."""
    field: int
    opponents: list[tuple[StandingsRow, Meeting]]
    analysis: Analysis
    ratings: dict[int, StandingsRow]
    """By a version's number."""
    before: Version | None
    comparison: Comparison | None


def _rating(league: League, player: int | None, variant: str) -> StandingsRow | None:
    text = league.value("SELECT row FROM ratings WHERE (player, variant) = (?, ?)", player, variant)
    return msgspec.json.decode(text, type=StandingsRow) if text else None


def _move_seconds(league: League, player: int) -> float | None:
    query = "SELECT sum(seconds) / sum(moves) FROM seats WHERE player = ?"
    seconds: float | None = league.value(query, player)
    return seconds


def _forfeits(league: League, player: int) -> _Forfeits:
    query = f"""
        SELECT total(faults * counts) AS current, total(faults * practice) AS practice,
            total(faults * NOT (counts OR practice)) AS earlier
        FROM (SELECT faults, practice, {COUNTS} AS counts
            FROM seats JOIN matches ON id = match WHERE player = ? AND faults)
    """
    return league.read(_Forfeits, query, player)[0]


def _fault_kinds(league: League, player: int) -> list[_FaultKind]:
    """The faults of all the versions that have this player's code, the commonest first."""
    rows = league.sql(
        "SELECT fault, sum(games), number, min(match), deal FROM faults "
        "JOIN versions ON id = version WHERE id IN (SELECT version FROM seats WHERE player = ?) "
        "GROUP BY likeness ORDER BY 2 DESC",
        player,
    )
    return [_FaultKind(msgspec.json.decode(fault, type=Fault), *rest) for fault, *rest in rows]


@routes.get("")
def home() -> str:
    return member_page(me())


def member_page(member: Member, **for_staff: object) -> str:
    league, entrant = here().league, entrants.of_member(contest(), member)
    own = versions.versions_of(league, entrant.id)
    playing = next((version for version in own if version.id == entrant.playing), None)
    number = request.args.get("version", type=int)
    chosen = next((v for v in own if v.number == number), playing)
    name = entrant.public_name(league)
    player = chosen.player if chosen else None
    output = "SELECT output FROM seats WHERE player = ? AND output != '' LIMIT 1"
    uploaders = "SELECT members.id, name FROM versions JOIN members ON members.id = uploader"
    return page(
        "member.html",
        member=member,
        entrant=entrant,
        team=entrants.members_of(league, entrant.id),
        own_deadline=entrants.deadline_of(contest(), entrant),
        uploaders=dict(league.sql(f"{uploaders} WHERE entrant = ? GROUP BY 1", entrant.id)),
        left_behind=versions.left_behind(contest(), member),
        public_name=name,
        versions=own,
        numbers={version.id: version.number for version in own},
        playing=playing,
        chosen=chosen,
        records=[_progress(own, playing, name, v) for v in contest().variants],
        move_seconds={p: _move_seconds(league, p) for p in {v.player for v in own} if p},
        reviews=_reviews(chosen),
        review_panels=partial(as_html, where=_where_to_watch),
        forfeits=_forfeits(league, player) if player else None,
        troubles=_fault_kinds(league, player) if player else [],
        output=league.value(output, player),
        left=uploads.uploads_left(league, entrant.id),
        ahead=[v.entrant for v in versions.waiting(league)],
        starters=contest_starters(),
        final=_in_the_final(name),
        judging=_verdicts(entrant),
        **for_staff,
    )


def _verdicts(entrant: Entrant) -> dict[str, object]:
    """What the page shows of an entrant's milestones. Empty if there is nothing."""
    league, goals = here().league, contest().milestones
    if not (goals and entrant.playing):
        return {}
    judged = milestones.by_player(contest(), entrant.id)
    own = judged.get(versions.as_player(league, entrant.playing).id) or milestones.unjudged(goals)
    best = max(judged, key=lambda player: earned(judged[player]), default=0)
    was_better = best and all(v.is_settled for v in own) and earned(judged[best]) > earned(own)
    return {
        "milestones": goals,
        "verdicts": own,
        "better": was_better and (versions.with_id(league, best).number, earned(judged[best])),
    }


def _reviews(version: Version | None) -> list[Review | None]:
    """For each variant that it has played: None until its review is made."""
    if not (version and version.player):
        return []
    answers = (live().reviews.ask(version.player, name) for name in contest().variants)
    return [_as_shown(found) if isinstance(found, Review) else None for found in answers if found]


def _where_to_watch(moment: Moment) -> tuple[str, str]:
    return url_for("replays.match", number=moment.source, deal=moment.deal), moment.game


def _as_shown(review: Review) -> Review:
    """With the games that can still be watched, under the ids that the viewer has for them."""
    worst = []
    for moment in review.worst:
        with suppress(ArenaError):
            run = Run(here().league.run_folder(moment.source))
            worst.append(replace(moment, game=masked_id(run, moment.game)))
    return replace(review, worst=worst)


def _in_the_final(name: str) -> list[tuple[str, StandingsRow, int]]:
    """Each variant with the member's row, and the size of the field."""
    final = live().final
    tables = final.standings.variants.items() if final else ()
    return [(v, row, len(rows)) for v, rows in tables for row in rows if row.bot == name]


def _progress(
    own: list[Version], playing: Version | None, name: str, variant: str
) -> _VariantProgress:
    league, now = here().league, live().shown
    rows = {row.bot: row for row in now.standings.variants[variant] if row.games}
    is_current = playing and name in now.players and now.players[name].id == playing.player
    row = rows.get(name) if is_current else None
    analysis = now.standings.analysis[variant]
    met = analysis.crosstable[name] if row else {}
    ratings = {v.number: found for v in own if (found := _rating(league, v.player, variant))}
    ratings = {n: kept for n, kept in ratings.items() if not row or kept.rank_by == row.rank_by}
    before = comparison = None
    if playing and playing.player:
        earlier = (v for v in own if v.number < playing.number and v.number in ratings)
        before = next((v for v in earlier if v.player != playing.player), None)
        if before and before.player:
            by_points = ratings[before.number].rank_by == "points"
            comparison = compare_players(league, before.player, playing.player, variant, by_points)
    opponents = [(other, met[other.bot]) for other in rows.values() if other.bot in met]
    return _VariantProgress(
        variant, row, len(rows), opponents, analysis, ratings, before, comparison
    )


@routes.post("/versions")
def upload() -> ResponseReturnValue:
    """Upload a new file, or that of the version to go `back` to."""
    league = here().league
    if back := request.form.get("back"):
        own = {str(v.number): v for v in versions.versions_of(league, my_entrant().id)}
        earlier = own.get(back) or abort(404)
        name, data = earlier.file, versions.stored_file(league, earlier)
    elif file := request.files.get("file"):
        name, data = file.filename or "", file.read()
    else:
        raise Refused("Choose your bot's .py file, or a zip of its folder.", 400)
    version, is_new = uploads.upload(contest(), me(), name, data)
    if not is_new:
        flash(f"That file is version {version.number} already, so nothing has changed.")
    return redirect(url_for(".home"), 303)


@routes.get("/versions/<int(max=999999999):number>")
def version(number: int) -> Response:
    return send_version(me(), number)


def send_version(member: Member, number: int) -> Response:
    """Send a version's file. With `earlier` in the address, `number` is a left-behind one's id."""
    league = here().league
    if "earlier" in request.args:
        found = next((v for v in versions.left_behind(contest(), member) if v.id == number), None)
    else:
        found = versions.numbered(league, entrants.of_member(contest(), member).id, number)
    version = found or abort(404)
    return attachment(version.file, versions.stored_file(league, version))


@routes.get("/starter")
def starter() -> Response:
    starters = contest_starters()
    source = starters.get(request.args.get("game", next(iter(starters), ""))) or abort(404)
    return attachment("bot.py", source.encode())
