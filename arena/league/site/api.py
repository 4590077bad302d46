"""What `arena submit` talks to. The link's secret comes as a bearer token."""

import time

import msgspec
from flask import Response, abort, request

from arena.errors import InputError
from arena.league import contests, entrants, uploads, versions
from arena.league.client import Receipt, Welcome
from arena.league.site.access import Routes, Who
from arena.league.site.context import (
    choose_contest,
    contest,
    here,
    me,
    my_entrant,
    open_to,
    visible_contests,
)
from arena.league.store import Refused
from arena.league.versions import Version
from arena.text import listed

routes = Routes("api", Who.MEMBER, "/api")


@routes.get("/me")
def welcome() -> Response:
    _require_one_contest()
    chosen, entrant, most = contest(), my_entrant(), here().league.settings.options.upload_mb
    found = Welcome(chosen.title, entrant.name, most, contest=chosen.id)
    deadline = entrants.deadline_of(chosen, entrant)
    if deadline is not None and not chosen.final_has_begun:
        found.deadline, found.seconds_left = deadline, deadline - time.time()
    return _json(found)


def _require_one_contest() -> None:
    """A bot that went to the wrong contest would take the place of the right one there."""
    names = [own.name for own in open_to(me())]
    if name := request.args.get("name"):
        try:
            choose_contest(contests.called(visible_contests(), name).id)
        except InputError as error:
            raise Refused(str(error), 404) from None
    elif len(names) > 1 and "contest" not in request.args:
        raise Refused(f"Several contests are open. Give --contest with {listed(names, 'or')}.", 400)


@routes.post("/versions")
def upload() -> Response:
    _require_one_contest()
    file = request.args.get("file", "bot.py")
    version, is_new = uploads.upload(contest(), me(), file, request.get_data())
    return _json(_receipt(version, is_new), 201 if is_new else 200)


@routes.get("/versions/<int(max=999999999):number>")
def version(number: int) -> Response:
    return _json(_receipt(versions.numbered(here().league, my_entrant().id, number) or abort(404)))


def _receipt(version: Version, is_new: bool = True) -> Receipt:
    league = here().league

    def number(id: int | None) -> int | None:
        query = "SELECT number FROM versions WHERE (id, entrant) = (?, ?)"
        found: int | None = league.value(query, id, version.entrant)
        return found

    same_as = number(version.player) if version.player != version.id else None
    playing = number(entrants.with_id(league, version.entrant).playing)
    return Receipt(version.number, version.status, playing, version.check, same_as, is_new)


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")
