"""What `arena submit` talks to. The link's secret comes as a bearer token."""

import time

import msgspec
from flask import Blueprint, Response, abort, request

from arena.league import members, versions
from arena.league.client import Receipt, Welcome
from arena.league.site.access import Who, here, me, only
from arena.league.versions import Version

routes = Blueprint("api", __name__, url_prefix="/api")


@routes.get("/me")
@only(Who.MEMBER)
def welcome() -> Response:
    settings, league = here().settings, here().league
    found = Welcome(settings.title, me().name, settings.options.upload_mb)
    if not league.final_has_begun and (deadline := league.deadline) is not None:
        found.deadline, found.seconds_left = deadline, deadline - time.time()
    return _json(found)


@routes.post("/versions")
@only(Who.MEMBER)
def upload() -> Response:
    file = request.args.get("file", "bot.py")
    version, is_new = versions.upload(here().league, me(), file, request.get_data())
    here().engine.wake()
    return _json(_receipt(version, is_new), 201 if is_new else 200)


@routes.get("/versions/<int(max=999999999):number>")
@only(Who.MEMBER)
def version(number: int) -> Response:
    return _json(_receipt(versions.numbered(here().league, me().id, number) or abort(404)))


def _receipt(version: Version, is_new: bool = True) -> Receipt:
    league = here().league
    member = members.find(league, id=version.member)

    def number(id: int | None) -> int | None:
        found: int | None = league.value("SELECT number FROM versions WHERE id = ?", id)
        return found

    same_as = number(version.player) if version.player != version.id else None
    playing = number(member.playing if member else None)
    return Receipt(version.number, version.status, playing, version.check, same_as, is_new)


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")
