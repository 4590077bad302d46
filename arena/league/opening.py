"""From a config to a league that is ready to serve."""

import os
import secrets
from pathlib import Path

import msgspec
from msgspec import structs

from arena.config.keys import read_deadline
from arena.config.plan import Plan
from arena.engine.runner import Runner
from arena.errors import InputError, Warn
from arena.formats.round_robin import RoundRobin
from arena.league import members, versions
from arena.league.store import League, LeagueSettings
from arena.sandbox.choice import sandbox_unavailable
from arena.sandbox.readable import is_exposed


def require_sandbox(plan: Plan, data: Path) -> None:
    """Refuse to run a league where strangers' code could not be confined."""
    if obstacle := sandbox_unavailable():
        raise InputError(
            f"a league runs strangers' code, and this system has no sandbox: {obstacle}. "
            "Serve it on a Linux that has Landlock, or in a virtual machine with one"
        )
    if plan.isolation not in (None, "sandbox"):
        raise InputError(
            f"a league runs strangers' code, so it needs the sandbox; remove "
            f"`isolation: {plan.isolation}` from {plan.file}"
        )
    if is_exposed(data):
        raise InputError(
            f"{os.path.abspath(data)} lies among the libraries that bots may read; "
            "keep the league in another folder"
        )


def settings_of(plan: Plan) -> LeagueSettings:
    variants = {
        v.name: {
            "game": v.game,
            "rules": v.options,
            "version": v.rules.version,
            "seats": v.rules.seats,
        }
        for v in plan.variants
    }
    settings = LeagueSettings(
        os.path.abspath(plan.file or ""),
        plan.league.title or plan.name,
        plan.deals,
        variants,
        structs.asdict(plan.limits),
        plan.league,
    )
    return msgspec.json.decode(msgspec.json.encode(settings), type=LeagueSettings)


def require_same_game(league: League, new: LeagueSettings) -> None:
    """Refuse settings under which old and new games could not be compared.

    A later release may add options, with defaults.
    """
    old = league.get("terms", LeagueSettings)
    if old is None or not league.value("SELECT 1 FROM versions WHERE file != '' LIMIT 1"):
        return
    changes: dict[str, tuple[object, object]]
    changes = {"the list of variants": (sorted(old.variants), sorted(new.variants))}
    changes |= {key: (was, new.limits.get(key)) for key, was in old.limits.items()}
    for name, was in old.variants.items():
        now = new.variants.get(name, was)
        changes |= {f"the {key} of {name}": (was[key], now[key]) for key in ("game", "version")}
        for option, value in was["rules"].items():
            changes[f"in the rules of {name}, {option}"] = value, now["rules"].get(option)
    for what, (before, after) in changes.items():
        if before != after:
            raise InputError(
                f"{league.path} cannot go on under this config: {what} was {before} and is now "
                f"{after}. Undo that change, or start a new league with another --data"
            )


def apply_config(league: League, plan: Plan, runner: Runner, warn: Warn) -> None:
    """Bring the league up to date with its config, and try the house bots."""
    settings = settings_of(plan)
    require_same_game(league, settings)
    for message in [*plan.warnings, *(f"{o.source} is left out: {o.cause}" for o in plan.left_out)]:
        warn(message)
    unused = {"seed": plan.seed, "format": not isinstance(plan.format, RoundRobin)}
    for key, is_set in (unused | {"log": plan.log != "moves"}).items():
        if is_set:
            warn(f"a league does not use the config's `{key}`")
    probed = runner.probe(plan.entrants, plan.variants)

    with league.transaction():
        old = league.get("terms", LeagueSettings)
        if old is None:
            league.set("secret", secrets.token_hex(32))
        # The organiser's page can set it too, and whichever was changed last holds.
        if old is None or old.options.deadline != settings.options.deadline:
            league.set("deadline", read_deadline(settings.options.deadline))
        league.set("terms", settings)
        league.sql("UPDATE members SET playing = NULL WHERE role = 'house'")
        # Until the first upload the rules may change, and the house bots then start afresh.
        game = msgspec.json.encode([settings.variants, settings.limits], order="sorted").decode()
        if not league.value("SELECT 1 FROM versions WHERE file != '' LIMIT 1"):
            league.set("game", game)
        for bot in plan.entrants:
            found = probed[bot.name]
            if found.cause and bot.name not in plan.from_folders:
                raise plan.place_of("bot", bot.name).error(
                    f"{bot.name} did not load: {found.cause}"
                )
            if found.cause or not found.results:
                warn(f"{bot.name} is left out: {found.cause or 'it plays none of these variants'}")
                continue
            member = members.find(league, name=bot.name) or members.add(league, bot.name, "house")
            if member.role != "house":
                raise plan.place_of("bot", bot.name).error(
                    f"{bot.name} is a member's name; give the house bot another"
                )
            same = members.digest(f"{bot.hash} {league.get('game', str)}")
            latest = versions.versions_of(league, member.id, 1)
            if latest and latest[0].digest == same:
                league.sql("UPDATE members SET playing = ? WHERE id = ?", latest[0].id, member.id)
            else:
                version = versions.add(league, member, "", same, 0)
                versions.admit(league, version, bot.hash, same, found.results)
        league.sql(
            "UPDATE practices SET status = 'failed' WHERE status = 'waiting' "
            "AND house NOT IN (SELECT playing FROM members WHERE playing)"
        )
        members.enrol(league, plan.roster)
        versions.queue_unchecked(league)
    league.remove_leftovers()
