"""Putting a run's pages together: the one for everyone, and each entrant's own."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup

from arena.reports.html import charts, parts
from arena.reports.html.embedded_games import EmbeddedGames, embed_chosen, embed_named
from arena.reports.html.highlights import NAMED, Highlights, Pick, most_common_first
from arena.reports.html.own import EntrantDetails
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
    """Renders a run's pages. It reads the log once, however many pages are asked for."""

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
        self._on_warning, self._warned = warn, set[str]()
        tables = public.standings.variants
        ratings = {name: {row.bot: row.elo for row in rows} for name, rows in tables.items()}
        self._highlights = Highlights(public.games(), ratings, list(map(public.name, owners)))
        if anonymous and not public.aliases:
            self._warn("no name is hidden, as every bot in this run is a shipped or installed one")

    def for_everyone(self) -> bytes:
        """Render the page that holds nothing private."""
        public, standings = self._public, self._public.standings
        if self._named:
            return self._render_and_warn(
                embed_named(public, self._named), self._render_for_everyone
            )
        spare = MOST_BYTES - 200_000 - len(self._render_for_everyone(EmbeddedGames()))
        bots = [row.bot for row in standings.overall]
        wanted = self._highlights.picks(bots, list(standings.variants))
        if standings.format == BY_HAND:  # one game is nobody's best or worst
            wanted = iter({p.offset: Pick(p.offset, p.game, "", NAMED) for p in wanted}.values())
        embedded = embed_chosen(public, wanted, min(spare, _ROOM_FOR_GAMES), self._warn)
        return self._render_and_warn(embedded, self._render_for_everyone)

    def for_entrant(self, name: str, reviews: Sequence[Review] = ()) -> bytes:
        """Render one entrant's private page. `name` must be among the `owners`."""
        public = self._public
        own = EntrantDetails.of(name, public, self._highlights, reviews)
        if self._named:
            embedded = embed_named(public, self._named, [own.bot])
        else:
            embedded = embed_chosen(public, own.wanted, _ROOM_FOR_OWN_GAMES, self._warn, [own.bot])
        return self._render_and_warn(
            embedded, lambda games: self._render("entrant.html", games, own=own)
        )

    def _render_for_everyone(self, embedded: EmbeddedGames) -> bytes:
        public, highlights = self._public, self._highlights
        rank = {row.bot: number for number, row in enumerate(public.standings.overall)}
        return self._render(
            "report.html",
            embedded,
            bots=sorted(public.manifest.bots, key=lambda b: (rank.get(b.name, len(rank)), b.name)),
            lengths={name: charts.Lengths.of(games) for name, games in highlights.lengths.items()},
            endings=highlights.endings,
            faults=most_common_first(highlights.faults.values()),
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

    def _render_and_warn(
        self, embedded: EmbeddedGames, render: Callable[[EmbeddedGames], bytes]
    ) -> bytes:
        """Render a page, and warn if it is too large to mail or shows deals that may come again."""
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
        if message not in self._warned:
            self._warned.add(message)
            self._on_warning(message)
