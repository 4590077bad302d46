"""The organiser's pages."""

import tempfile
from pathlib import Path
from typing import Any

from flask import Response, abort, flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import FileStorage

from arena.config.keys import MAX_NAME, read_deadline
from arena.league import enrolment, entrants, intake, members, teams, uploads, versions
from arena.league.final import refuse_after_final, reopen
from arena.league.grades import default_item, league_grades
from arena.league.intake import Leftover
from arena.league.members import Member, Role
from arena.league.site.access import Routes, Who, answer, replace_link
from arena.league.site.context import attachment, contest, here, live, page
from arena.league.site.member import member_page, send_version
from arena.league.store import LARGEST_ID, Refused
from arena.reports.grades import GRADEBOOKS, grade_file
from arena.reports.tables import Style, TextTable, render
from arena.submissions import roster
from arena.submissions.people import Person
from arena.submissions.roster import item_in
from arena.text import alphabetical, listed, shorten

routes = Routes("organiser", Who.ORGANISER, "/organiser")

_MEMBER = "/members/<int(max=999999999):id>"
_LEFTOVER = "/leftovers/<int(max=999999999):id>"
_MOST_REMARKS = 5
_MOST_POINTS = 1_000_000


@routes.get("")
def home() -> str:
    league, shown = here().league, contest()
    everyone = sorted(members.everyone(league), key=lambda member: alphabetical(member.name))
    places = "SELECT member, entrant, deadline FROM taking_part WHERE contest = ?"
    return page(
        "organiser.html",
        members=[m for m in everyone if m.role == "member" and not m.removed],
        removed=[member for member in everyone if member.removed],
        staff=[member for member in everyone if member.role != "member" and not member.removed],
        places={
            member: (entrant, deadline)
            for member, entrant, deadline in league.sql(places, shown.id)
        },
        entrants={entrant.id: entrant for entrant in entrants.of_contest(shown)},
        latest=versions.latest_of_each(shown),
        playing={player.entrant: player.number for player in versions.playing(shown)},
        taken_out={
            id for (id,) in league.sql("SELECT entrant FROM versions WHERE status = 'removed'")
        },
        checks=versions.waiting(league),
        failures=here().engine.failures.latest_first(),
        unsettled=shown.unsettled,
        remarks=shown.final_remarks,
        gradebooks=GRADEBOOKS,
        items=_gradebook_items(everyone),
        download_mb=intake.MOST_MB,
    )


def _gradebook_items(everyone: list[Member]) -> list[str]:
    """The names of the columns of marks that the rosters had."""
    headings = {heading: None for member in everyone for heading in member.on_roster.items}
    return list({(item_in(heading) or (heading, 0))[0]: None for heading in headings})


def _back(message: str, to: str = ".home", **values: Any) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(to, **values), 303)


def _tell(remark: str) -> None:
    """Show a warning on the next page. They travel in the cookie, which has little room."""
    g.remarks = g.get("remarks", 0) + 1
    if g.remarks <= _MOST_REMARKS:
        flash(f"{remark[0].upper()}{shorten(remark, 500)[1:]}.")


def _file() -> FileStorage:
    file = request.files.get("file")
    if not file:
        raise Refused("Choose a file first.", 400)
    return file


def _person(id: int) -> Member:
    return members.find(here().league, id=id) or abort(404)


def _member(id: int) -> Member:
    member = _person(id)
    return member if member.role == "member" else abort(404)


def _member_in_form(field: str) -> Member:
    id = request.form.get(field, 0, type=int)
    return _member(id) if 0 < id <= LARGEST_ID else abort(404)


def _links(links: list[tuple[Member, str]], done: str = "") -> ResponseReturnValue:
    if not any(link for _, link in links):  # an empty links.csv could be saved over the real one
        return _back(f"{done}Nobody is waiting for a link, so there is no new CSV.")
    headers = ["id", "name", "alias", "link", "email", "team", "role"]
    rows = [
        [m.on_roster.id, m.name, m.alias, link, m.email, m.on_roster.team, m.role]
        for m, link in links
    ]
    text = render([TextTable(headers, rows)], Style.CSV)
    # The mark at the start tells a spreadsheet that it is UTF-8.
    return attachment("links.csv", f"{text}\n".encode("utf-8-sig"), "text/csv")


@routes.post("/roster")
def load_roster() -> ResponseReturnValue:
    file, league = _file(), here().league
    data, name = file.read(roster.MAX_BYTES + 1), file.filename or "the roster"
    with league.transaction():
        people = roster.parse_roster(data, name, _tell)
        enrolment.enrol(league, people, contest(), _tell)
        return _links(members.hand_out_links(league), "The roster is loaded. ")


@routes.post("/links")
def links() -> ResponseReturnValue:
    return _links(members.hand_out_links(here().league, renew_all="all" in request.form))


@routes.post("/members")
def invite() -> ResponseReturnValue:
    league, name = here().league, " ".join(request.form.get("name", "").split())
    with league.transaction():
        if members.named(league, name):
            raise Refused(f"There is already someone called {name}. Renew their link in the list.")
        role: Role = "assistant" if request.form.get("role") == "assistant" else "member"
        link = enrolment.invite(league, name, role)
    return answer("link.html", owner=members.named(league, name), link=link)


@routes.post(f"{_MEMBER}/renew")
def renew(id: int) -> ResponseReturnValue:
    member = _person(id)
    return replace_link(member) if member.role != "organiser" or member.student else abort(404)


@routes.post(f"{_MEMBER}/revoke")
def revoke(id: int) -> ResponseReturnValue:
    member = _person(id)
    members.revoke(here().league, member)
    stays = (
        " Their entry still plays."
        if member.role == "member" and entrants.of_member(contest(), member).playing
        else ""
    )
    return _back(f"The link of {member.name} no longer works.{stays}")


@routes.post(f"{_MEMBER}/remove")
def remove_entry(id: int) -> ResponseReturnValue:
    entrant, league = entrants.of_member(contest(), _member(id)), here().league
    with league.transaction():
        refuse_after_final(contest(), "remove an entry")
        versions.remove_entry(league, entrant)
    until = "until you restore it or a new upload comes"
    return _back(f"The entry of {entrant.name} is out of the standings, {until}.")


@routes.post(f"{_MEMBER}/restore")
def restore_entry(id: int) -> ResponseReturnValue:
    entrant, league = entrants.of_member(contest(), _member(id)), here().league
    with league.transaction():
        refuse_after_final(contest(), "restore an entry")
        versions.restore_entry(league, entrant)
    return _back(f"The entry of {entrant.name} is back.")


@routes.post(f"{_MEMBER}/removed")
def set_removed(id: int) -> ResponseReturnValue:
    member, removed = _member(id), "restore" not in request.form
    enrolment.set_removed(here().league, member, removed, _tell)
    if removed:
        return _back(f"{member.name} is removed, and can be restored below the list of members.")
    return _back(f"{member.name} is back, with the same link and uploads.")


@routes.post(f"{_MEMBER}/merge")
def merge(id: int) -> ResponseReturnValue:
    with here().league.transaction():
        kept, gone = _member(id), _member_in_form("other")
        if kept == gone or kept.removed or gone.removed:
            raise Refused("Choose two different members, of whom neither is removed.", 400)
        enrolment.merge(here().league, kept, gone)
    lost = f" The link of {gone.name} no longer works." if kept.link and gone.link else ""
    return _back(f"{kept.name} and {gone.name} are now one member.{lost}", ".member", id=id)


@routes.post(f"{_MEMBER}/team")
def team(id: int) -> ResponseReturnValue:
    name = " ".join(request.form.get("team", "").split())[:MAX_NAME]
    with here().league.transaction():
        refuse_after_final(contest(), "change a team")
        teams.set_team(contest(), _member(id), name, _tell)
    return _back("The team is set." if name else "They now enter alone.", ".member", id=id)


@routes.post(f"{_MEMBER}/deadline")
def personal_deadline(id: int) -> ResponseReturnValue:
    member, when = _member(id), _typed_deadline()
    enrolment.set_deadline(contest(), member, when)
    whose = "a deadline of their own" if when else "the same deadline as everyone"
    if when and when < (contest().deadline or 0):
        _tell("that is no extension: it is earlier than everyone else's deadline")
    return _back(f"{member.name} has {whose} in {contest().title}.", ".member", id=id)


@routes.get(_MEMBER)
def member(id: int) -> str:
    league, shown = here().league, _member(id)
    query = "SELECT team, deadline FROM places WHERE (member, contest) = (?, ?)"
    others = [other for other in members.competing(league) if other != shown]
    return member_page(
        shown,
        place=league.sql(query, id, contest().id).fetchall()[0],
        others=sorted(others, key=lambda other: alphabetical(other.name)),
    )


@routes.get(f"{_MEMBER}/versions/<int(max=999999999):number>")
def version(id: int, number: int) -> Response:
    return send_version(_member(id), number)


@routes.post("/download")
def download() -> ResponseReturnValue:
    file = _file()
    with tempfile.TemporaryDirectory() as folder:
        file.save(path := Path(folder, uploads.safe_name(file.filename or "")))
        intake.take_in(contest(), path, reopening="reopen" in request.form)
    live().read_final()
    return redirect(url_for(".taken_in"), 303)


@routes.get("/download")
def taken_in() -> str:
    league, taken = here().league, intake.latest(contest())
    names = {entrant.id: entrant.name for entrant in entrants.of_contest(contest())}
    outcomes = [(one, versions.with_id(league, one.version)) for one in taken.outcomes]
    outcomes = [(one, version) for one, version in outcomes if version.uploader]  # not taken back
    absent = entrants.teams(contest()).keys() - {version.entrant for _, version in outcomes}
    return page(
        "intake.html",
        remarks=taken.remarks,
        outcomes=sorted(outcomes, key=lambda pair: alphabetical(names[pair[1].entrant])),
        absent=listed(sorted((names[id] for id in absent), key=alphabetical)) if absent else "",
        entrants=names,
        leftovers=intake.leftovers(contest()),
        names={member.id: member.name for member in members.everyone(league)},
        members=sorted(members.competing(league), key=lambda member: alphabetical(member.name)),
    )


def _leftover(id: int) -> Leftover:
    return next((one for one in intake.leftovers(contest()) if one.id == id), None) or abort(404)


@routes.get(_LEFTOVER)
def leftover_file(id: int) -> Response:
    leftover = _leftover(id)
    return attachment(uploads.safe_name(leftover.file), intake.data_of(contest(), leftover))


@routes.post(_LEFTOVER)
def settle(id: int) -> ResponseReturnValue:
    """Say whose a leftover is. The form's `owner` is a member's id, `new`, `nobody` or `undo`."""
    league, said, owner = here().league, request.form.get("owner"), None
    with league.transaction():
        leftover = _leftover(id)
        if said == "undo":
            intake.unsettle(contest(), leftover)
            return _back(f"{leftover.name} is unsettled again.", ".taken_in")
        if said == "new":
            owner = enrolment.add_sender(league, Person(leftover.name, leftover.name))
        elif said != "nobody":
            owner = _member_in_form("owner")
        intake.settle(contest(), leftover, owner)
    whose = f"the entry of {owner.name}" if owner else "set aside"
    return _back(f"{leftover.name} is {whose}.", ".taken_in")


def _typed_deadline() -> float | None:
    refuse_after_final(contest(), "set a deadline")
    typed = request.form.get("deadline", "")
    try:
        return read_deadline(typed and f"{typed} {request.form.get('zone', '')}")
    except ValueError as error:
        raise Refused(f"The deadline is not changed: {error}.", 400) from None


@routes.post("/deadline")
def deadline() -> ResponseReturnValue:
    contest().set(deadline=(when := _typed_deadline()))
    return _back("The deadline is set." if when else "There is no deadline.")


@routes.post("/final")
def play_final() -> ResponseReturnValue:
    if live().final:
        refuse_after_final(contest(), "begin it")
    contest().set(final_wanted=True)
    return _back("The final is about to be played. Its standings will appear under Final.")


@routes.post("/reopen")
def reopen_entries() -> ResponseReturnValue:
    reopen(contest())
    live().read_final()
    return _back("The final is set aside. Make your changes, and then play it again.")


@routes.post("/failures")
def clear_failures() -> ResponseReturnValue:
    here().engine.failures.clear()
    return _back("The list of failures is cleared.")


@routes.get("/grades.csv")
def grades() -> Response:
    """Takes the options of `arena grades`, and gives the same file. `of` names a contest."""
    league, asked = here().league, request.args
    name, format = asked.get("of") or None, asked.get("format", "csv")
    points = asked.get("points", type=float)
    if asked.get("points") and not (points is not None and 0 <= points <= _MOST_POINTS):
        raise Refused(f"The points must be a number from 0 to {_MOST_POINTS:,}.", 400)
    if format not in ("csv", *GRADEBOOKS):
        abort(404)
    item = asked.get("item", "").strip() or default_item(league, name)
    sheet, people = league_grades(league, name, points, item, _tell)
    data = grade_file(sheet, people, format, item, _tell)
    return attachment("grades.csv" if format == "csv" else f"grades-{format}.csv", data, "text/csv")
