"""The milestones' page: a member's own verdicts, everyone's for the staff, and lost games."""

from flask import abort

from arena.errors import ignore_warning
from arena.league import entrants, milestones, versions
from arena.league.entrants import Entrant
from arena.league.site import access
from arena.league.site.access import Routes, Who, contest, here, is_staff, live, only, page, visitor
from arena.league.store import Refused
from arena.reports.html.page import attempt_losses
from arena.results.milestones import earned
from arena.results.run import Run

routes = Routes("milestones", Who.ORGANISER, "/milestones")

_LOSSES = 10


def panel(entrant: Entrant) -> dict[str, object]:
    """What milestones.html shows on an entrant's own page. Empty if there is nothing."""
    league, goals = here().league, milestones.of_contest(contest())
    if not (goals and entrant.playing):
        return {}
    judged = milestones.of_entrant(contest(), entrant.id)
    own = judged.get(versions.as_player(league, entrant.playing).id) or milestones.unjudged(goals)
    best = max(judged, key=lambda player: earned(judged[player]), default=0)
    was_better = best and all(v.is_settled for v in own) and earned(judged[best]) > earned(own)
    return {
        "milestones": goals,
        "verdicts": own,
        "better": was_better and (versions.with_id(league, best).number, earned(judged[best])),
    }


@routes.get("")
def everyone() -> str:
    goals, verdicts = milestones.marks(contest())
    names = {e.id: e.name for e in entrants.of_contest(contest()) if e.id in verdicts}
    return page(
        "milestones.html",
        milestones=goals or abort(404),
        verdicts={names[id]: own for id, own in verdicts.items()},
        ids={name: id for id, name in names.items()},
    )


@routes.get("/<int(max=999999999):id>/<int(min=1, max=999):number>")
@only(Who.SIGNED_IN)
def losses(id: int, number: int) -> str:
    """Some games that the entrant with this id lost at a milestone."""
    access.limit("replays", visitor())
    if not is_staff() and id != access.my_entrant().id:
        raise Refused("These are another member's games.", 403)
    if not (is_staff() or contest().final_has_begun):
        raise Refused("Every version gets these deals, so they are secret until the final.", 403)
    goals, verdicts = milestones.marks(contest())
    if id not in verdicts or number > len(goals):
        abort(404)
    league, verdict = here().league, verdicts[id][number - 1]
    player = versions.as_player(league, entrants.with_id(league, id).playing or 0)
    folder = milestones.folder_of(league, player.id) / verdict.attempt
    if not (verdict.attempt and folder.is_dir()):
        raise Refused("These games have not been played.", 404)
    attempt = Run(folder)
    attempt.played_with(live().plan.variants, live().plan.format)
    return page(
        "milestone_losses.html",
        milestone=goals[number - 1],
        verdict=verdict,
        player=player,
        folder=folder.relative_to(league.path),
        embedded=attempt_losses(attempt, player.name, _LOSSES, ignore_warning),
    )
