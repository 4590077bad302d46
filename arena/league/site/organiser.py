"""The organiser's pages."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from flask import Blueprint, Response, abort, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import FileStorage

from arena.config.keys import read_deadline
from arena.errors import InputError
from arena.league import enrolment, entrants, intake, members, versions
from arena.league.final import finished_final, refuse_after_final
from arena.league.grades import league_grades
from arena.league.members import Member
from arena.league.site.access import (
    Who,
    answer,
    attachment,
    contest,
    here,
    only,
    page,
    replace_link,
)
from arena.league.site.member import member_page, send_version
from arena.league.store import Refused
from arena.reports.grades import render_grades
from arena.reports.tables import Style, TextTable, render
from arena.submissions import roster
from arena.text import alphabetical

routes = Blueprint("organiser", __name__, url_prefix="/organiser")

_MEMBER = "/members/<int(max=999999999):id>"


@routes.get("")
@only(Who.ORGANISER)
def home() -> str:
    league = here().league
    everyone, teams = members.everyone(league), entrants.teams(contest())
    latest = league.sql(
        "SELECT member, max(number), status FROM versions JOIN places USING (entrant) "
        "WHERE contest = ? GROUP BY member",
        contest().id,
    )
    deadline = contest().deadline
    return page(
        "organiser.html",
        members=sorted(
            (m for m in everyone if m.role == "member"), key=lambda m: alphabetical(m.name)
        ),
        organisers=[member for member in everyone if member.role == "organiser"],
        names=dict(league.sql("SELECT id, name FROM entrants")),
        latest={member: (number, status) for member, number, status in latest},
        playing={
            m.id: p.number for p in versions.playing(contest()) for m in teams.get(p.entrant, ())
        },
        checks=versions.waiting(league),
        failures=here().engine.failures.latest_first(),
        deadline_in_utc=f"{datetime.fromtimestamp(deadline, UTC):%FT%H:%M}" if deadline else "",
        has_grades=finished_final(contest()) is not None,
        download_mb=intake.MOST_MB,
    )


def _back(message: str) -> ResponseReturnValue:
    flash(message)
    here().engine.wake()
    return redirect(url_for(".home"), 303)


@contextmanager
def _input_errors() -> Iterator[None]:
    """Around work whose errors are about what the organiser sent, and so are fit to show."""
    try:
        yield
    except InputError as error:
        raise Refused(str(error), 400) from None


def _file() -> FileStorage:
    file = request.files.get("file")
    if not file:
        raise Refused("Choose a file first.", 400)
    return file


def _member(id: int) -> Member:
    member = members.find(here().league, id=id)
    return member if member and member.role == "member" else abort(404)


def _links(links: list[tuple[Member, str]], done: str = "") -> ResponseReturnValue:
    if not any(link for _, link in links):  # an empty links.csv could be saved over the real one
        return _back(f"{done}Nobody is waiting for a link, so there is no new CSV.")
    rows = [[m.on_roster.id, m.name, m.alias, link] for m, link in links]
    return _csv("links.csv", render([TextTable(["id", "name", "alias", "link"], rows)], Style.CSV))


def _csv(name: str, text: str) -> Response:
    """The mark at the start tells a spreadsheet that it is UTF-8."""
    return attachment(name, f"{text}\n".encode("utf-8-sig"), "text/csv")


@routes.post("/roster")
@only(Who.ORGANISER)
def load_roster() -> ResponseReturnValue:
    file, league = _file(), here().league
    with _input_errors(), league.transaction():
        data, name = file.read(roster.MAX_BYTES + 1), file.filename or "the roster"
        enrolment.enrol(league, roster.parse_roster(data, name))
        return _links(members.hand_out_links(league), "The roster is loaded. ")


@routes.post("/links")
@only(Who.ORGANISER)
def links() -> ResponseReturnValue:
    return _links(members.hand_out_links(here().league, renew_all="all" in request.form))


@routes.post("/members")
@only(Who.ORGANISER)
def invite() -> ResponseReturnValue:
    league, name = here().league, " ".join(request.form.get("name", "").split())
    with _input_errors(), league.transaction():
        if members.named(league, name):
            raise Refused(f"There is already someone called {name}. Renew their link in the list.")
        link = enrolment.invite(league, name)
    return answer("link.html", owner=members.named(league, name), link=link)


@routes.post(f"{_MEMBER}/renew")
@only(Who.ORGANISER)
def renew(id: int) -> ResponseReturnValue:
    return replace_link(_member(id))


@routes.post(f"{_MEMBER}/revoke")
@only(Who.ORGANISER)
def revoke(id: int) -> ResponseReturnValue:
    member = members.find(here().league, id=id) or abort(404)
    members.revoke(here().league, member)
    stays = (
        " Their entry still plays."
        if member.role == "member" and entrants.of_member(contest(), member).playing
        else ""
    )
    return _back(f"The link of {member.name} no longer works.{stays}")


@routes.post(f"{_MEMBER}/remove")
@only(Who.ORGANISER)
def remove(id: int) -> ResponseReturnValue:
    member, league = _member(id), here().league
    with league.transaction():
        refuse_after_final(contest(), "remove an entry")
        versions.remove_entry(league, entrants.of_member(contest(), member))
    return _back(f"The entry of {member.name} is out of the standings, until they upload again.")


@routes.get(_MEMBER)
@only(Who.ORGANISER)
def member(id: int) -> str:
    return member_page(_member(id))


@routes.get(f"{_MEMBER}/versions/<int(max=999999999):number>")
@only(Who.ORGANISER)
def version(id: int, number: int) -> Response:
    return send_version(_member(id), number)


@routes.post("/download")
@only(Who.ORGANISER)
def download() -> ResponseReturnValue:
    file = _file()
    with _input_errors(), tempfile.TemporaryDirectory() as folder:
        file.save(path := Path(folder, versions.safe_name(file.filename or "")))
        taken = intake.take_in(contest(), path)
    here().engine.wake()
    return answer("intake.html", intake=taken)


@routes.post("/deadline")
@only(Who.ORGANISER)
def deadline() -> ResponseReturnValue:
    typed = request.form.get("deadline", "")
    refuse_after_final(contest(), "set a deadline")
    try:
        when = read_deadline(typed and f"{typed} {request.form.get('zone', '')}")
    except ValueError as error:
        raise Refused(f"The deadline is not changed: {error}.", 400) from None
    contest().set(deadline=when)
    return _back("The deadline is set." if when else "There is no deadline.")


@routes.post("/failures")
@only(Who.ORGANISER)
def clear_failures() -> ResponseReturnValue:
    here().engine.failures.clear()
    return _back("The list of failures is cleared.")


@routes.get("/grades.csv")
@only(Who.ORGANISER)
def grades() -> Response:
    if not finished_final(contest()):
        raise Refused("Grades come from the final, so there are none until it is finished.")
    return _csv("grades.csv", render_grades(league_grades(here().league), Style.CSV))
