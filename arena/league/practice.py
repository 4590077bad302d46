"""Practice matches against a house bot, which only the member sees, and which never count."""

import time
from typing import Literal

from msgspec import Struct

from arena.league import members, versions
from arena.league.members import Member
from arena.league.store import League, Refused
from arena.text import duration

DEALS = 10
MOST_AN_HOUR = 30


class Practice(Struct, frozen=True):
    id: int
    member: int
    version: int
    house: int
    """The id of the house bot's version."""
    variant: str
    asked: float
    status: Literal["waiting", "played", "failed"]
    match: int | None


def practices_of(league: League, member: int, most: int) -> list[Practice]:
    query = "SELECT * FROM practices WHERE member = ? ORDER BY id DESC LIMIT ?"
    return league.read(Practice, query, member, most)


def waiting(league: League) -> list[Practice]:
    return league.read(Practice, "SELECT * FROM practices WHERE status = 'waiting' ORDER BY id")


def on_offer(league: League, member: Member) -> list[tuple[Member, str]]:
    """Each house bot, with each variant that it and the member both play."""
    if member.playing is None:
        return []
    own = versions.as_player(league, member.playing).variants
    house = league.read(Member, "SELECT * FROM members WHERE role = 'house' AND playing")
    return [
        (bot, variant)
        for bot in house
        for variant in versions.as_player(league, bot.playing or 0).variants
        if variant in own
    ]


def ask(league: League, member: Member, house: str, variant: str) -> None:
    with league.transaction():
        member = members.find(league, id=member.id) or member
        if member.playing is None:
            raise Refused("Upload a bot that passes its check first.")
        offers = {(str(bot.id), name): bot for bot, name in on_offer(league, member)}
        if (house, variant) not in offers:
            raise Refused("Choose one of the house bots in the list.", 400)
        recent, now = practices_of(league, member.id, MOST_AN_HOUR), time.time()
        if any(practice.status == "waiting" for practice in recent):
            raise Refused("Your last practice match is still being played; wait for it.", 429)
        if len(recent) == MOST_AN_HOUR and (wait := recent[-1].asked + versions.HOUR - now) > 0:
            raise Refused(
                f"The limit is {MOST_AN_HOUR} practice matches an hour. "
                f"You can ask again in {duration(wait)}.",
                429,
            )
        league.insert(
            "practices",
            member=member.id,
            version=member.playing,
            house=offers[house, variant].playing,
            variant=variant,
            asked=now,
            status="waiting",
        )


def give_up(league: League, practice: int) -> None:
    league.sql("UPDATE practices SET status = 'failed' WHERE id = ?", practice)
