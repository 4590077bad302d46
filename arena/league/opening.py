"""From a config to a league that is ready to serve."""

import os
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import structs

from arena.config.keys import read_deadline
from arena.config.plan import Plan
from arena.engine.milestones import probe_targets
from arena.engine.workers import Probed
from arena.errors import InputError, Warn
from arena.formats.round_robin import RoundRobin
from arena.league import contests, enrolment, entrants, members, milestones, teams, versions
from arena.league.contests import Contest, ContestSettings
from arena.league.store import BACKUP, League, LeagueSettings, as_json
from arena.league.uploads import sandboxed_runner
from arena.sandbox.choice import CONFINED, SANDBOX_ADVICE, choose_isolation
from arena.sandbox.readable import is_exposed


def require_sandbox(plan: Plan, data: Path) -> None:
    """Refuse to run a league where strangers' code could not be confined."""
    if choose_isolation(None) not in CONFINED:
        raise InputError(
            f"a league runs strangers' code, and this system has no sandbox: {SANDBOX_ADVICE}"
        )
    if plan.isolation not in (None, *CONFINED):
        raise InputError(
            f"a league runs strangers' code, so it needs the sandbox; remove "
            f"`isolation: {plan.isolation}` from {plan.file}"
        )
    targets = [Path(bot.use) for bot in plan.milestones.values() if not bot.trusted]
    for path in filter(is_exposed, [data, *targets]):
        raise InputError(
            f"{os.path.abspath(path)} lies among the libraries that bots may read; "
            "keep the league in another folder"
        )


def settings_of(plan: Plan) -> ContestSettings:
    """A contest's settings, as they would be after being stored and read again."""
    variants = {
        v.name: {
            "game": v.game,
            "rules": v.options,
            "version": v.rules.version,
            "seats": v.rules.seats,
            "rank_by": v.rank_by,
            "match": v.match,
        }
        for v in plan.variants
    }
    limits, own = structs.asdict(plan.limits), plan.contest
    opens = read_deadline(own.opens, first=True)
    in_teams = plan.league.teams if own.teams is None else own.teams
    settings = ContestSettings(plan.deals, variants, limits, own.deadline, opens, in_teams)
    return msgspec.json.decode(msgspec.json.encode(settings), type=ContestSettings)


def require_same_game(contest: Contest, new: ContestSettings) -> None:
    """Refuse settings under which old and new games could not be compared.

    A later release may add options, with defaults.
    """
    if not contest.has_uploads:
        return
    old = contest.settings
    changes: dict[str, tuple[object, object]]
    changes = {"the list of variants": (sorted(old.variants), sorted(new.variants))}
    changes |= {key: (was, new.limits.get(key)) for key, was in old.limits.items()}
    for name, was in old.variants.items():
        now = new.variants.get(name, was)
        changes |= {f"the {key} of {name}": (was[key], now[key]) for key in ("game", "version")}
        changes[f"in {name}, match"] = was.get("match", 1), now.get("match", 1)
        for option, value in was["rules"].items():
            changes[f"in the rules of {name}, {option}"] = value, now["rules"].get(option)
    for what, (before, after) in changes.items():
        if before != after:
            raise InputError(
                f"{contest.name or contest.league.path} cannot go on under this config: {what} was "
                f"{before} and is now {after}. Undo that change. For another game, list the old "
                "one first under `contests` in `league`, and the new one after it"
            )


def apply_config(league: League, plans: Sequence[Plan], cluster: str | None, warn: Warn) -> None:
    """Bring the league up to date with its config's contests, and try the house bots."""
    known = _known_contests(league, plans, warn)
    for plan, contest in zip(plans, known):
        if contest:
            require_same_game(contest, settings_of(plan))
    for message in dict.fromkeys(message for plan in plans for message in _warnings(plan)):
        warn(message)
    probed = []
    for plan in plans:
        with sandboxed_runner(plan, warn, cluster=cluster) as runner:
            probed.append(runner.probe(plan.entrants, plan.variants))
            probe_targets(plan, runner)

    if (league.path / BACKUP).exists():
        for contest in (contest for contest in known if contest and not contest.final_has_begun):
            if contest.hold_back_final() and plans[0].league.auto_final:
                warn(f"a backup may lack uploads, so the final of {contest.title} waits for you")
        (league.path / BACKUP).unlink()
    first = plans[0]
    options = structs.replace(first.league, contests=[])
    settings = LeagueSettings(
        os.path.abspath(first.file or ""), options.title or first.name, options
    )
    with league.transaction():
        if league.get("terms", LeagueSettings) is None:
            league.set("secret", secrets.token_hex(32))
        league.set("terms", settings)
        league.settings = settings
        league.sql("UPDATE contests SET position = NULL")
        for position, (plan, earlier, found) in enumerate(zip(plans, known, probed)):
            contest = _store_contest(league, plan, earlier, position)
            _enter_house_bots(contest, plan, found, warn)
            versions.queue_unchecked(contest)
        teams.regroup(league)
        # The organiser's page can load a roster too, and whichever was changed last holds.
        roster = members.digest(as_json(first.roster))
        if first.roster and roster != league.get("roster", str):
            league.set("roster", roster)
            enrolment.enrol(league, first.roster, warn=warn)
    league.remove_stray_folders()


def _warnings(plan: Plan) -> list[str]:
    unused = {
        "seed": plan.seed,
        "format": not isinstance(plan.format, RoundRobin),
        "log": plan.log != "moves",
    }
    return [
        *plan.warnings,
        *(f"{entry.source} is left out: {entry.cause}" for entry in plan.left_out),
        *(f"a league does not use the config's `{key}`" for key in unused if unused[key]),
    ]


def _known_contests(league: League, plans: Sequence[Plan], warn: Warn) -> list[Contest | None]:
    """For each plan, the stored contest that it is, if any. A contest is known by its name."""
    left = {contest.name.casefold(): contest for contest in reversed(contests.stored(league))}
    names = [(plan.contest.name.casefold(), (plan.contest.was or "").casefold()) for plan in plans]
    renamed: dict[str, Contest] = {}
    for name, was in names * len(names):  # one may take the name that another gives up
        if was and was in left and name not in left and name not in renamed:
            renamed[name] = left.pop(was)
    known = [renamed.get(name) or left.pop(name, None) for name, _ in names]
    if "" in left and None in known:
        index = known.index(None)
        known[index] = left.pop("")
        warn(f"the league's contest so far is now called {plans[index].contest.name}")
    gone = [contest for contest in left.values() if contest.get("position") is not None]
    if len(gone) == 1 and not (plans[0].contest.name or known[0]):
        return [gone[0]]
    for contest in filter(_is_in_use, gone):
        if None in known:
            new = plans[known.index(None)].contest.name
            advice = f"If {new} is its new name, give it `was: {contest.name}`; if not, add {new}"
            advice = f"{advice} at one start, and take out {contest.name} at the next"
            raise InputError(
                f"the contest {contest.name} is in use, and is no longer in the config. "
                + (advice if new else "List the contests to keep under `contests` in `league`")
            )
        warn(f"{contest.name} is hidden and gives no marks, until it is in the config again")
    return known


def _is_in_use(contest: Contest) -> bool:
    """Whether it has anything that a new contest in its place would lack."""
    query = (
        "SELECT 1 FROM drafts WHERE contest = ?1 UNION SELECT 1 FROM leftovers WHERE contest = ?1 "
        "UNION SELECT 1 FROM places WHERE contest = ?1 AND deadline"
    )
    return contest.has_uploads or bool(contest.league.value(query, contest.id))


def _store_contest(league: League, plan: Plan, earlier: Contest | None, position: int) -> Contest:
    goals = milestones.as_stored(plan, earlier.milestones if earlier else ())
    settings = as_json(structs.replace(settings_of(plan), milestones=goals))
    name = plan.contest.name
    id = earlier.id if earlier else league.insert("contests", name=name, terms=settings)
    contest = Contest(league, id, name, settings)
    contest.set(name=name, position=position, terms=settings)
    # The organiser's page can set it too, and whichever was changed last holds.
    if earlier is None or earlier.settings.deadline != contest.settings.deadline:
        contest.set(deadline=read_deadline(contest.settings.deadline))
    # Until the first upload the rules may change, and the house bots then start afresh.
    if not contest.has_uploads:
        game = msgspec.json.encode([contest.variants, contest.limits], order="sorted")
        contest.set(game=game.decode())
    return contest


def _enter_house_bots(
    contest: Contest, plan: Plan, probed: Mapping[str, Probed], warn: Warn
) -> None:
    league = contest.league
    known = {entrant.name: entrant for entrant in entrants.of_contest(contest) if entrant.house}
    for bot in plan.entrants:
        found, place = probed[bot.name], plan.place_of("bot", bot.name)
        if found.cause and bot.name not in plan.from_folders:
            raise place.error(f"{bot.name} did not load: {found.cause}")
        if found.cause or not found.results:
            warn(f"{bot.name} is left out: {found.cause or 'it plays none of these variants'}")
            continue
        if members.find(league, name=bot.name):
            raise place.error(f"{bot.name} is a member's name; give the house bot another")
        own = known.pop(bot.name, None)
        names = {"key": entrants.HOUSE, "name": bot.name, "alias": bot.name}
        id = own.id if own else league.insert("entrants", contest=contest.id, **names)
        same = members.digest(f"{bot.hash} {contest.get('game')}")
        latest = next(iter(versions.versions_of(league, id, 1)), None)
        if not (latest and latest.digest == same):
            latest = versions.add(league, id, file="", digest=same, size=0)
            versions.admit(league, latest, bot.hash, same, found.results)
        if not (own and own.playing):
            league.update("entrants", id, playing=latest.id)
    for gone in known.values():
        league.update("entrants", gone.id, playing=None)
    versions.update_house_bots(contest)
