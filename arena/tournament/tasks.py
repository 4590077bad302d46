"""The units of work. Each carries all that it needs, so it can be done on any machine."""

from msgspec import Struct

from arena.plugins.entrant import Entrant
from arena.plugins.origin import Variant
from arena.referee.probe import Trial, probe
from arena.referee.referee import Referee, Sitting
from arena.runs.lines import encode_line
from arena.runs.manifest import Finding
from arena.submissions.reading import Unusable


class Probed(Struct, tag=True):
    bot: str
    about: str = ""
    trials: dict[str, Trial] = {}
    """For each variant that it plays."""
    cause: str = ""
    """Why it did not load."""


class Probe(Struct, tag=True):
    entrant: Entrant
    variants: list[Variant]
    known: dict[str, Finding] = {}
    """What an earlier part of the run found, which stands."""

    def perform(self, referee: Referee) -> Probed:
        try:
            description = referee.describe(self.entrant, self.variants)
        except Unusable as cause:
            return Probed(self.entrant.name, cause=str(cause))
        trials = {
            variant.name: Trial(self.known[variant.name])
            if variant.name in self.known
            else probe(referee, self.entrant, variant)
            for variant, plays in zip(self.variants, description.plays)
            if plays
        }
        return Probed(self.entrant.name, description.about, trials)


class Lines(Struct, tag=True):
    data: bytes
    output: dict[str, str]
    """What each bot printed, if anything."""


class Chunk(Struct, tag=True):
    """One pairing in one variant, over a run of deals."""

    variant: Variant
    entrants: list[Entrant]
    findings: dict[str, Finding]
    seed: str
    deals: list[list[int]]
    """For each rotation, the deals still to play."""
    keep_moves: bool

    def perform(self, referee: Referee) -> Lines:
        lines: list[bytes] = []
        output: dict[str, str] = {}
        for rotation, deals in enumerate(self.deals):
            players = self.entrants[rotation:] + self.entrants[:rotation]
            sitting = Sitting(self.variant, players, self.seed, rotation, self.findings)
            played = referee.play(sitting, deals)
            if not self.keep_moves:
                for game in played.games:
                    game.start = game.moves = None
            lines += map(encode_line, played.games)
            for player, usage in zip(players, played.usage):
                if usage.output:
                    output.setdefault(player.name, usage.output)
        return Lines(b"".join(lines), output)


class Failed(Struct, tag=True):
    """The task could not be done, through no fault of a bot's."""

    message: str


Task = Probe | Chunk
Done = Probed | Lines | Failed
