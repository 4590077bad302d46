"""Putting a run's pages together: the one for everyone, and each entrant's own."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup

from arena.reports.html import charts, parts
from arena.reports.html.embedded_games import EmbeddedGames, embed_chosen, embed_named
from arena.reports.html.highlights import NAMED, Highlights, Pick, commonest
from arena.reports.html.own import Own
from arena.reports.html.public_run import PublicRun, find_game
from arena.reports.review.findings import Review
from arena.runs.manifest import BY_HAND
from arena.runs.run import Run
from arena.text import listed

MOST_BYTES = 10_000_000
_ROOM_FOR_GAMES = 5_000_000
"""Mail adds a third to an attachment, so the page stays well short of the limit if it can."""
_ROOM_FOR_OWN_GAMES = 1_000_000


class Report:
    """The log is gone through once, however many pages are then asked for."""

    def __init__(
        self,
        run: Run,
        games: Sequence[str] = (),
        warn: Callable[[str], None] = lambda message: None,
        anonymous: bool = False,
        owners: Sequence[str] = (),
    ) -> None:
        """Pages embed the `games` with these ids, or else a choice. `owners` may have a page."""
        self._named = [find_game(run, game) for game in games]
        self._public = public = PublicRun(run, anonymous)
        self._say, self._said = warn, set[str]()
        tables = public.standings.variants
        ratings = {name: {row.bot: row.elo for row in rows} for name, rows in tables.items()}
        self._highlights = Highlights(public.games(), ratings, list(map(public.name, owners)))
        if anonymous and not public.aliases:
            self._warn("no name is hidden, as every bot in this run is a shipped or installed one")

    def for_everyone(self) -> bytes:
        public, standings = self._public, self._public.standings
        if self._named:
            return self._finished(embed_named(public, self._named), self._everyones)
        spare = MOST_BYTES - 200_000 - len(self._everyones(EmbeddedGames()))
        bots = [row.bot for row in standings.overall]
        wishes = self._highlights.picks(bots, list(standings.variants))
        if standings.format == BY_HAND:  # one game is nobody's best or worst
            wishes = iter({p.offset: Pick(p.offset, p.game, "", NAMED) for p in wishes}.values())
        embedded = embed_chosen(public, wishes, min(spare, _ROOM_FOR_GAMES), self._warn)
        return self._finished(embedded, self._everyones)

    def for_entrant(self, name: str, reviews: Sequence[Review] = ()) -> bytes:
        public = self._public
        own = Own.of(name, public, self._highlights, reviews)
        if self._named:
            embedded = embed_named(public, self._named, [own.bot])
        else:
            embedded = embed_chosen(public, own.wishes, _ROOM_FOR_OWN_GAMES, self._warn, [own.bot])
        return self._finished(embedded, lambda games: self._render("entrant.html", games, own=own))

    def _everyones(self, embedded: EmbeddedGames) -> bytes:
        public, highlights = self._public, self._highlights
        rank = {row.bot: number for number, row in enumerate(public.standings.overall)}
        return self._render(
            "report.html",
            embedded,
            bots=sorted(public.manifest.bots, key=lambda b: (rank.get(b.name, len(rank)), b.name)),
            lengths={name: charts.Lengths.of(games) for name, games in highlights.lengths.items()},
            endings=highlights.endings,
            faults=commonest(highlights.faults.values()),
            picks=embedded.playlist,
        )

    def _render(self, template: str, embedded: EmbeddedGames, **values: Any) -> bytes:
        script, standings = parts.script(), self._public.standings
        page = parts.templates().get_template(template)
        return page.render(
            manifest=self._public.manifest,
            standings=standings,
            several=len(standings.variants) > 1,
            by_hand=standings.format == BY_HAND,
            embedded=embedded,
            style=Markup(parts.style()),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            **values,
        ).encode()

    def _finished(self, embedded: EmbeddedGames, render: Callable[[EmbeddedGames], bytes]) -> bytes:
        run, page = self._public.run, render(embedded)
        if len(page) > MOST_BYTES:
            self._warn(f"the report takes {len(page) / 1e6:.1f} MB, which may be too much to mail")
        # A format that pairs by results never plays a deal twice, and takes no late entry.
        if not run.pairs_by_results and self._public.standings.format != BY_HAND:
            shown = sorted({pick.game.variant for pick in embedded.picks})
            if shuffled := [variant for variant in shown if run.rules(variant).shuffles]:
                self._warn(
                    f"the replays show shuffled deals of {listed(shuffled)}, which a bot that is "
                    "added or changed with --resume would play too. Once you have shared them, "
                    "start a new run for a late entry"
                )
        return page

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._say(message)
