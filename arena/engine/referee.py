"""The referee: given players and deals, it returns games."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any, Self

from arena.bot import Limits
from arena.compiled import compiled
from arena.config.plugins import Entrant, Packaged, Variant
from arena.engine.batches import (
    Batch,
    BatchResult,
    Progress,
    SeatUsage,
    play_games,
    share_out,
    sizes_for,
)
from arena.engine.hosts import Hosts, is_shipped, key_of
from arena.engine.local import LocalBot, LocalSeat
from arena.engine.loops import reporting_game_bugs
from arena.engine.matches import Match, RemoteMatchSeat, match_of, play_match
from arena.engine.notes import KEEPS_NOTES, PLAYED_ALONE, DealtGame, moves_stand, sample_of
from arena.engine.remote import RemoteSeat
from arena.engine.seats import Amended, Guest, GuestSeat, LiveGame, RetiredSeat, Seat, Usage
from arena.errors import ArenaError
from arena.formats.base import turned
from arena.results.log import Game
from arena.results.manifest import Finding
from arena.results.replay import turns
from arena.sandbox.faults import Forfeit
from arena.sandbox.loading import Description
from arena.sandbox.supervisor import ProcessLost
from arena.submissions.files import Program, Unusable
from arena.text import keyword


class Referee:
    """Plays games in this process, with each bot wherever the isolation puts it."""

    def __init__(self, isolation: str, limits: Limits | None = None) -> None:
        self.isolation = str(isolation)
        self.limits = limits or Limits()
        self.threads = 1
        """How many hosts it asks at once. More than one pays only if messages are slow."""
        self._hosts = Hosts(self.isolation, self.limits)
        self._local: dict[tuple[str, str, int], LocalBot] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for bot in self._local.values():
            bot.close()
        self._hosts.close()

    def runs_here(self, entrant: Entrant) -> bool:
        """Whether the bot is imported into this process."""
        unhosted = self.isolation == "none" or entrant.in_process
        return unhosted and not isinstance(entrant.code, Program)

    def unpack(self, entrant: Entrant) -> None:
        """Unpack the entrant's files. From then on only their names are read, never their bytes."""
        if not isinstance(entrant.code, Packaged):
            self._hosts.unpacked.folder(entrant, entrant.code)

    def start_ahead(self, entrants: Sequence[Entrant], variants: Sequence[Variant]) -> None:
        """Have other cores start a host for each of `entrants`, if hosts are slow to start."""
        self._hosts.start_ahead([one for one in entrants if not self.runs_here(one)], variants)

    def dismiss_idle_hosts(self) -> None:
        self._hosts.dismiss_idle()

    @reporting_game_bugs()
    def describe(self, entrant: Entrant, variants: Sequence[Variant]) -> Description:
        """Load the bot, and ask which of `variants` it plays. Raises `Unusable`."""
        code = entrant.code
        try:
            if isinstance(code, Program):
                self._hosts.require_can_run(entrant, variants)
                self._hosts.unpacked.command(entrant, code)
                plays = [code.games is None or keyword(v.game) in code.games for v in variants]
                return Description(code.about, code.games, plays)
            if self.runs_here(entrant):
                bot = self._local_bot(entrant)
                with bot.at_home():
                    return bot.loaded.describe([variant.rules.public() for variant in variants])
            description = self._hosts.describe(entrant, variants)
        except (ProcessLost, Forfeit) as failure:
            raise Unusable(str(failure.cause)) from None
        if len(description.plays) != len(variants):
            raise Unusable("it wrote to the referee's connection")
        return description

    @reporting_game_bugs()
    def play(self, batch: Batch[Any], progress: Progress = None) -> BatchResult:
        """Play the batch. If a bot keeps notes between games, play it again with that bot alone."""
        if batch.variant.match > 1:
            return self._play_matches(batch)
        caught: set[str] = set()
        while True:
            played, more = self._play_once(batch, caught, progress)
            if not more:
                break
            caught |= more
        for seat in played.seats:
            seat.usage.keeps_notes = seat.bot in caught
        return played

    def _play_matches(self, batch: Batch[Any]) -> BatchResult:
        """Play each match as far as its games are wanted: those before them fill its memory."""
        wanted: defaultdict[Match, dict[int, int]] = defaultdict(dict)
        """By match and deal, the game's rotation."""
        totals: dict[int, SeatUsage] = {}
        for seating in batch.seatings:
            players = [batch.players[index] for index in seating.players]
            alike = len({(player.name, player.hash) for player in players}) == 1
            for deal in seating.deals:
                match = match_of(batch.variant, seating.seed, seating.players, deal, alike)
                wanted[match][deal] = seating.rotation
            for index, player in zip(seating.players, players):
                totals.setdefault(index, SeatUsage(player.name, player.hash, 0, 0, Usage()))
        games: dict[Match, list[Game]] = {match: [] for match in wanted}
        for match in sorted(wanted, key=Match.turn):
            rotations = wanted[match]
            deals = range(match.first_deal, max(rotations) + 1)
            for game, hashes in self._play_match(batch, match, deals, totals):
                if game.deal in rotations:
                    games[match].append(game.record(rotations[game.deal], hashes))
        return BatchResult(list(chain(*games.values())), list(totals.values()))

    def _play_match(
        self, batch: Batch[Any], match: Match, deals: range, totals: Mapping[int, SeatUsage]
    ) -> Iterator[tuple[LiveGame, list[str]]]:
        """Each game, with its players' hashes. What they use is added to `totals`."""
        variant, players = batch.variant, [batch.players[index] for index in match.players]
        with ExitStack() as stack:
            seats = []
            for seat, player in enumerate(players):
                finding = batch.findings.get(player.name, Finding())
                made = stack.enter_context(
                    self.seat(player, variant, finding, seat, one_by_one=True)
                )
                if isinstance(made, RemoteSeat) and is_shipped(player):
                    made.use_kept_host(key_of(player, variant), {})
                seats.append(made)
            self._hosts.kept.make_room(len(seats))
            if all(seat.is_remote for seat in seats):
                stack.enter_context(self._hosts.on_one_core())
            names = [player.name for player in players]
            for before, game in enumerate(play_match(variant, match.seed, deals, seats, names)):
                table = [totals[index] for index in turned(match.players, before)]
                for total, moves in zip(table, game.moves):
                    total.games += 1
                    total.moves += len(moves)
                yield game, [total.hash for total in table]
            for made, player in zip(seats, players):
                if made.is_remote and is_shipped(player):
                    made.end_play()
        for index, made in zip(match.players, seats):
            totals[index].usage.add(made.usage)

    def _play_once(
        self, batch: Batch[Any], caught: set[str], progress: Progress
    ) -> tuple[BatchResult, set[str]]:
        """The games, and the names of the bots whose moves in them do not stand."""
        tables, deals = share_out(batch)
        with ExitStack() as stack:
            seats, lacking, loaded = {}, [], Counter[str]()
            for index, copy in deals:
                player = batch.players[index]
                finding = batch.findings.get(player.name, Finding())
                finding = Finding(one_by_one=KEEPS_NOTES) if player.name in caught else finding
                number = loaded[player.name]  # the batch's list may have a bot more than once
                loaded[player.name] += 1
                made = seats[index, copy] = stack.enter_context(
                    self.seat(player, batch.variant, finding, number, one_by_one=batch.one_by_one)
                )
                if isinstance(made, RemoteSeat) and not made.alone:
                    unseen = {} if is_shipped(player) else deals[index, copy]
                    if not made.use_kept_host(key_of(player, batch.variant), unseen):
                        lacking.append(player)
            remote = [seat for seat in seats.values() if isinstance(seat, RemoteSeat)]
            for each in remote:
                each.neighbours = remote
            self._hosts.kept.make_room(len(remote))
            if not batch.nameless and batch.variant.rules.has_choices:
                self.start_ahead(lacking, [batch.variant])
            here = [s for s in seats.values() if isinstance(s, LocalSeat | GuestSeat)]
            threads = 1 if here else self.threads
            # The probe's dummies need no core.
            if remote and threads == 1 and (batch.nameless or not here):
                stack.enter_context(self._hosts.on_one_core())
            sizes = sizes_for(self.isolation)
            seated = [[seats[copy] for copy in table] for table in tables]
            games, by_seat = play_games(batch, seated, sizes, threads, progress)
            unchanged = {made: made.end_play() for made in seats.values()}
            found: set[str] = set()
            for (index, _), made in seats.items():
                player, own = batch.players[index], by_seat[made]
                if not (
                    player.name in found or self._stand(batch, player, made, own, unchanged[made])
                ):
                    found.add(player.name)
        used = []
        for (index, _), made in seats.items():
            player, own = batch.players[index], by_seat[made]
            moves = sum([len(game.moves[seat]) for _, game, seat in own if game.moves])
            used.append(SeatUsage(player.name, player.hash, len(own), moves, made.usage))
        return BatchResult(games, used), found

    def _stand(
        self, batch: Batch[Any], bot: Any, seat: Seat, games: list[DealtGame], is_unchanged: bool
    ) -> bool:
        """Whether the seat's moves in `games` are those that it would have made in each alone."""
        if batch.checked == "none" or seat.alone or seat.amend:
            return True
        in_full = batch.checked == "all" or not is_unchanged
        if isinstance(seat, LocalSeat):
            if len(games) < 2 or (is_unchanged and not seat.has_cached()):
                return True
            asked = games[::-1] if in_full else sample_of(games, 0)
            return self._stand_here(batch.variant, bot, asked)
        if not isinstance(seat, RemoteSeat) or is_shipped(bot):
            return True
        if seat.games_before + len(games) < 2:
            return True
        asked = games[::-1] if in_full else sample_of(games, seat.games_before)
        return moves_stand(self._hosts, bot, batch.variant, seat, asked, suspect=not is_unchanged)

    def _stand_here(self, variant: Variant, bot: Entrant, games: Sequence[DealtGame]) -> bool:
        """Whether a bot of this process makes the same moves when loaded afresh for each game."""
        alone = Finding(one_by_one=KEEPS_NOTES)
        with self.seat(bot, variant, alone, one_by_one=True) as witness:
            for seed, game, seat in games:
                again = LiveGame(1, variant.rules, seed, variant.name, game.deal, game.bots)
                own = turns(again.state, game, seat)
                if not (isinstance(witness, LocalSeat) and witness.makes_again(again, own)):
                    return False
        return True

    @contextmanager
    def seat(
        self,
        player: Entrant | Guest,
        variant: Variant,
        finding: Finding,
        copy: int = 0,
        *,
        one_by_one: bool,
        traces: bool = False,
    ) -> Iterator[Seat]:
        """A `copy` of the player, for a batch or a match. Its process starts when it is needed."""
        rules, in_match = variant.rules.public(), variant.match > 1
        alone = finding.one_by_one in PLAYED_ALONE and not in_match
        made: Seat
        if isinstance(player, Guest):
            made = GuestSeat(player, rules, self.limits)
        elif finding.retired:
            made = RetiredSeat(finding.retired)
        elif self.runs_here(player):
            try:
                made = LocalSeat(partial(self._local_bot, player, copy), rules, alone=alone)
            except Forfeit as failure:
                made = RetiredSeat(str(failure.cause))
        elif in_match:
            made = RemoteMatchSeat(self._hosts, player, variant, traces=traces)
        else:
            in_turn = one_by_one or bool(finding.one_by_one)
            made = compiled(RemoteSeat)(
                self._hosts, player, variant, one_by_one=in_turn, alone=alone, traces=traces
            )
        made.one_by_one |= one_by_one
        made.match_memory = {} if in_match else None
        made.amend = player.amend if isinstance(player, Amended) else None
        try:
            yield made
        except BaseException:
            with suppress(ArenaError):
                made.close()
            raise
        made.close()

    def _local_bot(self, entrant: Entrant, copy: int = 0) -> LocalBot:
        """The bot as it is when just loaded. One that might share its globals has `copy`s."""
        code = entrant.code
        assert not isinstance(code, Program)
        is_watched = not is_shipped(entrant)
        key = entrant.name, entrant.hash, copy if is_watched else 0
        if (old := self._local.get(key)) and old.is_unchanged() and not old.has_cached():
            return old
        unpacked = self._hosts.unpacked
        found = code if isinstance(code, Packaged) else unpacked.for_debugger(entrant, code)
        bot = self._local[key] = LocalBot(found, entrant.params, self.limits)
        if old:
            old.close()
        if is_watched:
            bot.watch()
        return bot
