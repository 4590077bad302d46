"""What is to be tuned: the params' values, the opponents and the budget, read and checked."""

import math
import re
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, structs

from arena.bot import Limits
from arena.config.catalog import Catalog
from arena.config.entries import find_bots
from arena.config.plan import assignments, entrant_from, named_apart, params_from
from arena.config.plugins import Entrant, Variant, content_hash
from arena.engine.runner import Runner
from arena.errors import InputError, Warn, ignore_warning
from arena.lab.tune.output import assigned
from arena.results.manifest import Finding
from arena.submissions.files import Unusable

_FINAL_SHARE = 0.15
_LEAST_FOR_A_TABLE = 20
# Many short trials tell the most, but each has processes to start.
_FEW_TRIALS, _MOST_TRIALS, _WORTH_STARTING = 100, 320, 20
_ROUNDS = 12

MOST_PARAMS, MOST_CHOICES = 16, 20
_MOST_LEVELS = 200  # no budget could tell closer values apart
_LOG_RATIO = 500  # so that 1:100 is searched evenly
_LARGEST = 1e15
_NUMBER = r"([+-]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)"
_RANGE = re.compile(rf"{_NUMBER} *: *{_NUMBER}", re.ASCII)
_MEANT_AS_RANGE = re.compile(rf"[\d.+ -]*:.*|{_NUMBER} *(-|\.\.+|to) *{_NUMBER}", re.ASCII)
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}

Point = Sequence[int]
"""For each param, the index of one of its values."""


class Param(Struct, frozen=True):
    """One argument of a bot, with the values to try."""

    name: str
    values: list[Any]
    scale: str
    """`linear` or `log` for a range, whose values are in order; or else `listed`."""

    def places(self) -> np.ndarray:
        """Where each value of a range lies in it, from -1 to 1."""
        along = np.log(self.values) if self.scale == "log" else np.array(self.values, float)
        return np.asarray(2 * (along - along[0]) / (along[-1] - along[0]) - 1)


class Space(Struct, frozen=True):
    """The params that are searched, and those that are held fixed."""

    searched: list[Param]
    fixed: dict[str, Any]

    def at(self, point: Point) -> dict[str, Any]:
        return self.fixed | {p.name: p.values[i] for p, i in zip(self.searched, point)}

    def middle(self) -> dict[str, Any]:
        return self.at([len(param.values) // 2 for param in self.searched])


def space_from(written: Sequence[str], warn: Warn = ignore_warning) -> Space:
    space = Space([], {})
    for name, text in assignments("--param", written, "depth=1:5").items():
        _point_out_switches(name, text, warn)
        if ends := _RANGE.fullmatch(text):
            space.searched.append(_range(name, *ends.groups()))
            if ends.groups() == ("0", "1"):
                warn(f"{name}=0:1 tries only 0 and 1. For the numbers between, write 0.0:1.0")
        elif _MEANT_AS_RANGE.fullmatch(text):
            raise InputError(
                f"--param {name}={text}: write a range as LOW:HIGH, as in 1:5 or 0.0:2.5, "
                "or put text in quotes"
            )
        elif len(values := params_from([f"{name}=[{text}]"])[name]) > 1:
            space.searched.append(_listed(name, values))
        else:
            space.fixed.update(params_from([f"{name}={text}"]))
    if not space.searched:
        raise InputError(
            "there is nothing to search. Give a --param a range, as in depth=1:5, "
            "or a list with no brackets, as in style=bold,shy"
        )
    if len(space.searched) > MOST_PARAMS:
        raise InputError(f"search at most {MOST_PARAMS} params at once, and fix the others")
    return space


def _point_out_switches(name: str, text: str, warn: Warn) -> None:
    """YAML takes `no` for false, which a bot that compares it with "no" would never report."""
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", text)
    for word in map(str.strip, unquoted.split(",")):
        if word.lower() in _SWITCHES and word in (word.lower(), word.title(), word.upper()):
            read = str(_SWITCHES[word.lower()]).lower()
            cure = f"For the word itself, quote it, as in --param \"{name}='{word}'\""
            warn(f"{name}={text}: {word} is read as {read}. {cure}")
            return


def _listed(name: str, values: list[Any]) -> Param:
    values = list({repr(value): value for value in values}.values())
    if not 2 <= len(values) <= MOST_CHOICES:
        raise InputError(f"--param {name}: list from 2 to {MOST_CHOICES} different values")
    return Param(name, values, "listed")


def _range(name: str, *ends: str) -> Param:
    low, high = (float(end.replace("_", "")) for end in ends)
    if not low < high:
        raise InputError(f"--param {name}={':'.join(ends)}: LOW must be less than HIGH")
    if max(-low, high) > _LARGEST:
        raise InputError(f"--param {name}: a range must lie within ±{_LARGEST:g}")
    is_log = low > 0 and high >= _LOG_RATIO * low
    steps = (np.geomspace if is_log else np.linspace)(low, high, _MOST_LEVELS + 1).tolist()
    values: list[float]
    if not re.search("[.eE]", "".join(ends)):
        is_short = high - low <= _MOST_LEVELS
        values = list(range(int(low), int(high) + 1) if is_short else map(round, steps))
    elif is_log:
        values = [low, *(float(f"{step:.2g}") for step in steps), high]
    else:  # with no more digits than the step needs, as the answer is for a person to read
        digits = 2 - math.floor(math.log10(high - low))
        values = [low, *(round(step, digits) + 0.0 for step in steps), high]
    inside = sorted({value for value in values if low <= value <= high})
    return Param(name, inside, "log" if is_log else "linear")


class BudgetSplit(Struct, frozen=True):
    """How a budget of deals is shared between the search and the last measurement."""

    rounds: list[int]
    """How many trials each has."""
    trial_deals: int
    """For one trial at one table."""
    final_deals: int
    """At one table, for the best params, and as many again for the defaults."""


def split_budget(budget: int, tables: int, match: int = 1) -> BudgetSplit:
    """Share out a budget. Where there are matches, the answer counts each as one deal."""
    if budget < _LEAST_FOR_A_TABLE * tables * match:
        raise InputError(
            f"--budget must be at least {_LEAST_FOR_A_TABLE * tables * match:,}, which is "
            f"{_LEAST_FOR_A_TABLE} {'matches' if match > 1 else 'deals'} for each opponent"
        )
    each = budget // tables // match
    searching = each - 2 * round(_FINAL_SHARE * each)
    deals = max(1, min(_WORTH_STARTING, searching // _FEW_TRIALS), -(-searching // _MOST_TRIALS))
    trials = searching // deals
    rounds = [len(range(first, trials, _ROUNDS)) for first in range(min(_ROUNDS, trials))]
    return BudgetSplit(rounds, deals, (each - trials * deals) // 2)


class TuneRequest(Struct, frozen=True):
    """Everything that a tuning's answer depends on, but for the seed."""

    bot: Entrant
    """With no params."""
    use: str
    """As a config would name it."""
    variant: Variant
    space: Space
    opponents: list[Entrant]
    """Each under a name of its own."""
    from_folders: set[str]
    """The opponents that are left out, and are no error, if they cannot play."""
    budget: int
    limits: Limits

    def bot_with(self, params: Mapping[str, Any]) -> Entrant:
        """The bot with `params`. Its code is as first read, so an edit cannot mix two bots."""
        digest = content_hash({"": self.bot.hash.encode()}, params)
        return structs.replace(
            self.bot, params=dict(params), hash=digest, same_files_as=self.bot.hash
        )

    def tables(self) -> list[list[Entrant]]:
        """Who has the other seats. Every opponent sits equally often."""
        field, others = self.opponents, range(self.variant.rules.seats - 1)
        return [[field[(i + k) % len(field)] for k in others] for i in range(len(field))]

    def fingerprints(self) -> dict[str, str]:
        """A digest of each part, by its name in a message, to tell what a resume has changed."""
        variant = self.variant
        parts = {
            "the bot": (self.bot.name, self.bot.hash),
            "the game": (variant.name, variant.options, variant.origin.text),
            "--param": self.space,
            "the opponents": [(bot.name, bot.hash) for bot in self.opponents],
            "--budget": (self.budget, split_budget(self.budget, 1)),
            "--limit": self.limits,
        }
        if variant.match > 1:
            parts["--match"] = variant.match
        return {
            what: blake2b(msgspec.json.encode(part, order="sorted"), digest_size=8).hexdigest()
            for what, part in parts.items()
        }


def request_from(
    catalog: Catalog,
    use: str,
    variant: Variant,
    space: Space,
    against: Sequence[str],
    budget: int,
    limits: Limits,
    warn: Warn,
) -> TuneRequest:
    """Load the bot and its opponents. With none, it plays itself with its defaults."""
    if not variant.rules.has_choices:
        raise InputError(f"{variant.name} gives a bot no choices, so there is nothing to tune")
    bot = entrant_from(catalog, use)
    field = [] if against else [(entrant_from(catalog, use, params=space.fixed), False)]
    for name in against:
        listings, many = find_bots(catalog, name, Path.cwd(), warn)
        for listing in listings:
            try:
                field.append((listing.enter(warn=warn), many))
            except Unusable as cause:
                if not many:
                    raise InputError(f"{listing.source} did not load: {cause}") from None
                warn(f"{listing.name} is left out, as it did not load: {cause}")
    own = f"untuned {bot.name}"
    rivals = [structs.replace(b, name=own) if b.use == bot.use else b for b, _ in field]
    _, *opponents = named_apart([bot, *rivals])
    from_folders = {rival.name for rival, (_, many) in zip(opponents, field) if many}
    return TuneRequest(bot, use, variant, space, opponents, from_folders, budget, limits)


def fit_opponents(runner: Runner, request: TuneRequest, warn: Warn) -> TuneRequest:
    """Probe the opponents. One that cannot play is an error, or is left out if from a folder."""
    variant, fit = request.variant, []
    probed = runner.probe(request.opponents, [variant])
    for bot in request.opponents:
        found = probed[bot.name]
        if found.cause:
            problem = f"did not load: {found.cause}"
        elif not found.results:
            problem = f"does not play {variant.name} under these rules"
        elif cause := found.results[variant.name].finding.retired:
            problem = f"forfeits every game: {cause}"
        else:
            fit.append(bot)
            continue
        if bot.name not in request.from_folders:
            raise InputError(f"--against: {bot.name} {problem}")
        warn(f"{bot.name} is left out, as it {problem}")
    if not fit:
        raise InputError(f"--against: no opponent can play {variant.name}")
    return structs.replace(request, opponents=fit)


def try_extremes(runner: Runner, request: TuneRequest) -> Finding:
    """Probe the middle of the space, then each range's ends and each listed value.

    Returns how trials are to be played, since a probe of each would cost more than its games.
    """
    space, variant, name = request.space, request.variant, request.bot.name
    middle = space.middle()
    changes = [
        {param.name: value}
        for param in space.searched
        for value in (
            param.values if param.scale == "listed" else (param.values[0], param.values[-1])
        )
    ]
    tried = [middle, *(middle | change for change in changes)]
    bots = [structs.replace(request.bot_with(p), name=f"{name}-{i}") for i, p in enumerate(tried)]
    findings = [
        found.results[variant.name].finding if found.results else Finding(retired=found.cause)
        for found in runner.probe(bots, [variant]).values()
    ]
    for params, finding in zip(tried, findings):
        if finding.retired:
            raise InputError(
                f"{name} forfeits every game with {assigned(params)}: {finding.retired}\n"
                "Mend the bot, or leave such values out of --param"
            )
    return next((finding for finding in findings if finding.one_by_one), Finding())
