"""What `arena tune` prints."""

from arena.ratings.estimates import Estimate
from arena.reports.tables import Cell, Style, Table, render
from arena.reports.tune.findings import Effect, Tuning
from arena.reports.tune.spelling import written
from arena.text import count, listed

_MOST_NAMED = 4


def title(found: Tuning, variant: str) -> str:
    is_long = len(found.against) > _MOST_NAMED
    field = count(len(found.against), "bot") if is_long else listed(found.against)
    return f"{found.bot} against {field} in {variant}"


def render_tuning(found: Tuning, variant: str, style: Style) -> str:
    """`variant` is the game's name for a heading."""
    if style is Style.JSON:
        return render([], style, found)
    if style is Style.CSV:
        return render([_one_row(found)], style)
    params = Table(
        ["Param", "Searched", "Best", "Effect on the score"],
        [[e.param, _searched(e), written(found.params[e.param]), _size(e)] for e in found.effects],
        f"{title(found, variant)}: {count(len(found.trials), 'trial')}, "
        f"{count(found.deals, 'deal')} in all",
        [note for effect in found.effects if (note := _at_an_end(found, effect))],
        left=(0, 1, 2, 3),
    )
    rows = [["best", _share(Estimate(found.score, found.low, found.high))]]
    rows += [["defaults", _share(found.defaults)]] if found.defaults else []
    notes = [
        f"{one.who} forfeited {count(one.games, 'game')}; the first: {one.first}"
        for one in found.forfeits
    ]
    measure = Table(
        ["Params", "Score (95% range)"],
        rows,
        f"On {count(found.fresh_deals, 'fresh deal')}",
        [*notes, _sentence(found)],
    )
    # Outside the tables, which would wrap it or escape it.
    line = f"    {found.line}" if style is Style.MARKDOWN else f"  {found.line}"
    anyway = " anyway" if found.verdict == "worse" else ""
    lead = f"To use these params{anyway}, put this under bots: in a config."
    gap = "\n\n" if style is Style.MARKDOWN else "\n"
    return f"{render([params, measure], style)}\n\n{lead}{gap}{line}"


def _one_row(found: Tuning) -> Table:
    row: dict[str, Cell] = {"bot": found.bot, "variant": found.variant}
    row |= {"params": written(found.params), "score": found.score}
    row |= {"low": found.low, "high": found.high}
    for name, one in ("defaults", found.defaults), ("gain", found.gain):
        figures = (one.value, one.low, one.high) if one else (None, None, None)
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), figures))
    row |= {"verdict": found.verdict, "deals": found.deals, "fresh_deals": found.fresh_deals}
    return Table(list(row), [list(row.values())])


def _searched(effect: Effect) -> str:
    values = [written(level.value) for level in effect.levels]
    return ", ".join(values) if effect.scale == "listed" else f"{values[0]} to {values[-1]}"


def _size(effect: Effect) -> str:
    scores = [level.score for level in effect.levels]
    return f"from {min(scores):.0%} to {max(scores):.0%}" if effect.clear else "none seen"


def _at_an_end(found: Tuning, effect: Effect) -> str:
    if effect.scale == "listed" or not effect.clear:
        return ""
    best = found.params[effect.param]
    place = [level.value for level in effect.levels].index(best)
    if min(place, len(effect.levels) - 1 - place) > (len(effect.levels) > 10):
        return ""
    return f"The best {effect.param} is near an end of its range, so a wider range may do better."


def _share(score: Estimate) -> str:
    return f"{score.value:.1%} ({score.low:.1%}–{score.high:.1%})"


def _sentence(found: Tuning) -> str:
    if found.repeated and found.verdict in (None, "undecided"):
        return (
            "Every deal repeated the same games, as when neither the bots nor the game use luck, "
            "so the ranges count them once. Tune against a bot that uses luck, such as random."
        )
    if not (gain := found.gain):
        return f"No gain was measured, as {found.bot} has no defaults to compare with."
    change = f"{gain.value:+.1%} ({gain.low:+.1%} to {gain.high:+.1%})"
    if found.verdict == "better":
        return f"Better than the defaults: a gain of {change}."
    if found.verdict == "worse":
        return f"Worse than the defaults: {change}. Keep the defaults, or search other ranges."
    return (
        f"No clear gain over the defaults: {change}. They may be as good; a larger --budget "
        "would tell more."
    )
