"""A member's own page. Its routes name no member, so none can lead to another's."""

from contextlib import suppress

from flask import Blueprint, Response, abort, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from msgspec import Struct
from msgspec.structs import replace

from arena.errors import ArenaError
from arena.league import history, members, practice, versions
from arena.league.history import Comparison
from arena.league.members import Member
from arena.league.site.access import Who, only
from arena.league.site.context import here, me
from arena.league.site.rendering import attachment, page
from arena.league.store import Refused
from arena.league.versions import Version
from arena.reports.html.public_run import masked_id
from arena.reports.review.findings import Review
from arena.runs.run import Run
from arena.runs.standings import Meeting, Row

routes = Blueprint("member", __name__, url_prefix="/me")

_PRACTICES = 5


class Record(Struct, frozen=True):
    """How a member is doing in one variant."""

    variant: str
    row: Row | None
    """Of the version that plays, in the standings as they are."""
    field: int
    opponents: list[tuple[Row, Meeting]]
    ratings: dict[int, Row]
    """By a version's number."""
    before: Version | None
    comparison: Comparison | None


@routes.get("")
@only(Who.MEMBER)
def home() -> str:
    return member_page(me())


def member_page(member: Member) -> str:
    league = here().league
    own = versions.versions_of(league, member.id)
    playing = next((version for version in own if version.id == member.playing), None)
    number = request.args.get("version", type=int)
    chosen = next((v for v in own if v.number == number), playing)
    names = members.public_names(league)
    player = chosen.player if chosen else None
    output = "SELECT output FROM seats WHERE player = ? AND output != '' LIMIT 1"
    return page(
        "member.html",
        member=member,
        public_name=names[member.id],
        versions=own,
        numbers={version.id: version.number for version in own},
        playing=playing,
        chosen=chosen,
        records=[_record(own, playing, names[member.id], v) for v in here().terms.variants],
        move_seconds={p: history.move_seconds(league, p) for p in {v.player for v in own} if p},
        reviews=_reviews(chosen),
        forfeits=history.forfeits(league, player) if player else None,
        troubles=history.troubles(league, player) if player else [],
        output=league.value(output, player),
        without_paths=history.without_server_paths,
        left=versions.uploads_left(league, member.id),
        ahead=[v.member for v in versions.waiting(league)],
        offers=practice.on_offer(league, member),
        practices=[
            (asked, versions.as_player(league, asked.house).name, _score(asked.match, member))
            for asked in practice.practices_of(league, member.id, _PRACTICES)
        ],
        starters=here().starters,
        final=_in_the_final(names[member.id]),
    )


def _reviews(version: Version | None) -> list[Review | None]:
    """For each variant that it has played: None until its review is made."""
    if not (version and version.player):
        return []
    answers = (here().engine.reviews.ask(version.player, name) for name in here().terms.variants)
    return [_as_shown(found) if isinstance(found, Review) else None for found in answers if found]


def _as_shown(review: Review) -> Review:
    """With the games that can still be watched, under the ids that the viewer has for them."""
    worst = []
    for moment in review.worst:
        with suppress(ArenaError):
            run = Run(here().league.run_folder(moment.source))
            is_masked = here().terms.options.aliases
            worst.append(replace(moment, game=masked_id(run, moment.game)) if is_masked else moment)
    return replace(review, worst=worst)


def _in_the_final(name: str) -> list[tuple[str, Row, int]]:
    """Each variant with the member's row, and the size of the field."""
    final = here().engine.final
    tables = final[0].variants.items() if final else ()
    return [(v, row, len(rows)) for v, rows in tables for row in rows if row.bot == name]


def _score(match: int | None, member: Member) -> float | None:
    query = "SELECT score FROM seats WHERE (match, member) = (?, ?)"
    score: float | None = here().league.value(query, match, member.id)
    return score


def _record(own: list[Version], playing: Version | None, name: str, variant: str) -> Record:
    league, now = here().league, here().engine.shown.score
    rows = {row.bot: row for row in now.standings.variants[variant] if row.games}
    is_current = playing and name in now.players and now.players[name].id == playing.player
    row = rows.get(name) if is_current else None
    met = now.standings.analysis[variant].crosstable[name] if row else {}
    ratings = {v.number: found for v in own if (found := history.rating(league, v.player, variant))}
    before = comparison = None
    if playing and playing.player:
        earlier = (v for v in own if v.number < playing.number and v.number in ratings)
        before = next((v for v in earlier if v.player != playing.player), None)
        if before and before.player:
            comparison = history.compare_players(league, before.player, playing.player, variant)
    opponents = [(other, met[other.bot]) for other in rows.values() if other.bot in met]
    return Record(variant, row, len(rows), opponents, ratings, before, comparison)


@routes.post("/versions")
@only(Who.MEMBER)
def upload() -> ResponseReturnValue:
    """A new file, or that of the version to go `back` to."""
    league = here().league
    if back := request.form.get("back"):
        own = {str(version.number): version for version in versions.versions_of(league, me().id)}
        earlier = own.get(back) or abort(404)
        name, data = earlier.file, versions.stored_file(league, earlier)
    elif file := request.files.get("file"):
        name, data = file.filename or "", file.read()
    else:
        raise Refused("Choose your bot's .py file, or a zip of its folder.", 400)
    version, is_new = versions.upload(league, me(), name, data)
    if not is_new:
        flash(f"That file is version {version.number} already, so nothing has changed.")
    here().engine.wake()
    return redirect(url_for(".home"), 303)


@routes.get("/versions/<int(max=999999999):number>")
@only(Who.MEMBER)
def version(number: int) -> Response:
    return send_version(me(), number)


def send_version(member: Member, number: int) -> Response:
    league = here().league
    version = versions.numbered(league, member.id, number) or abort(404)
    return attachment(version.file, versions.stored_file(league, version))


@routes.get("/starter")
@only(Who.MEMBER)
def starter() -> Response:
    starters = here().starters
    source = starters.get(request.args.get("game", next(iter(starters)))) or abort(404)
    return attachment("bot.py", source.encode())


@routes.post("/practice")
@only(Who.MEMBER)
def ask_for_practice() -> ResponseReturnValue:
    house, _, variant = request.form.get("against", "").partition(" ")
    practice.ask(here().league, me(), house, variant)
    here().engine.wake()
    return redirect(url_for(".home", _anchor="practice"), 303)
