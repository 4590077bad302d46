"""How a review is told: in the terminal, as data, and on a web page."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, astuple

from arena.games.core import RankBy
from arena.lab.review.coach import Moment, Review
from arena.lab.review.habits import DecisionKind, Habit
from arena.lab.review.trials import Change, TrialResults, Tried
from arena.reports.tables import WIDTH, Style, TextTable, markdown_text, render, to_json
from arena.reports.transcript import position_lines
from arena.text import count, for_shell, printable, wrap

if TYPE_CHECKING:
    from jinja2 import Template
    from markupsafe import Markup

    from arena.reports.html.page import Advice


_UNITS = {"wins": "A point is a hundredth of a win.", "points": "The points are the game's own."}
_NOT_ADVICE = "This is what its moves show, and is not advice: dropping a habit may gain nothing."
_METHODS = {
    "table": "The values are exact: each move is set against the best one, if both sides then "
    "play perfectly.",
    "network": "The values are estimates, from a network that was trained on this game.",
    "search": "The values are estimates, from playouts of every way that the next few rounds could "
    "go. A bot that sees further may be right where they disagree.",
    "mcts": "The values are estimates, from the playouts of a tree search. A bot that sees further "
    "may be right where they disagree.",
}
_MEASURES = {"wins": ("score", ".1%"), "points": ("points a game", ",.2f")}
_FEW, _VAGUE = 50, 0.02
HEADINGS = "decision", "in a game", "judged", "points lost on each", "guessed", "cost if guessed"
_MOMENT = "game variant seat round decision move better loss position"
_CSV = "variant decision exact per_game judged loss margin guessed by_chance cost_if_guessed"


def figure(loss: float, rank_by: RankBy) -> str:
    """A loss in points: the game's own, or hundredths of a win."""
    amount = loss if rank_by == "points" else 100 * loss
    return f"{amount:,.{0 if amount >= 99.95 else 1 if amount >= 0.995 else 2}f}"


def points(loss: float, rank_by: RankBy) -> str:
    return f"{figure(loss, rank_by)} points"


def scope(review: Review) -> str:
    """How much was judged, and whether exactly."""
    label = "exact" if review.exact else "estimates"
    return f"{count(review.judged, 'decision')} from {count(review.games, 'game')}; {label}"


def method(review: Review) -> str:
    assert review.method
    unit = _UNITS[review.rank_by]
    return f"{_METHODS[review.method]} They use only what the bot could know at the time. {unit}"


def summary(review: Review) -> list[str]:
    """What comes before the habits, or stands in their place."""
    if review.obstacle:
        return [f"{review.variant} cannot be reviewed: {review.obstacle}."]
    said = []
    if review.forfeits:
        said.append(
            f"It forfeited {review.forfeits:,} of these {count(review.games, 'game')}. Mend that "
            "first: a forfeit loses the whole game, and is not in the figures here."
        )
    if not review.kinds:
        said.append("It made no move that could be judged.")
    elif review.habits:
        pass
    elif review.exact and not any(kind.loss for kind in review.kinds):
        said.append("It loses nothing: every move that was judged is as good as any other.")
    elif review.judged < _FEW:
        said.append(f"Too few decisions were judged to show a habit: {_more(review)}.")
    else:
        said.append("No costly habit was found.")
        if any(kind.loss + kind.margin > _VAGUE for kind in review.kinds):
            said[-1] += f" The figures are too rough to rule one out: {_more(review)}."
    return said


def _more(review: Review) -> str:
    made = round(review.games * sum(kind.per_game for kind in review.kinds))
    return "judge more decisions" if review.judged < made else "play more games"


def headline(habit: Habit) -> str:
    if not habit.habit:
        what = "can be guessed" if habit.reading else "lose score, with no simple pattern"
        return f"Its {habit.decision} decisions {what}."
    often = "always " if habit.times == habit.chances else "nearly always " * habit.is_rule
    return f"It {often}{habit.habit}." if often else f"It loses score when it {habit.habit}."


def evidence(habit: Habit, rank_by: RankBy = "wins") -> str:
    """How often the bot did it, and what that cost."""
    said = []
    if habit.habit:
        said.append(f"It did so in {habit.times:,} of {count(habit.chances, 'chance')}.")
    if habit.loss:
        said.append(f"Against strong play that gives away {points(habit.loss, rank_by)} each time.")
    if read := habit.reading:
        takes = "would gain" if rank_by == "wins" else "would cost it"
        cost = f"{takes} {points(read.cost, rank_by)}"
        said.append(
            f"{'That makes it predictable: an' if said else 'An'} opponent who had studied its "
            f"other games would guess {read.right:.0%} of its {habit.decision} decisions, where "
            f"chance gives {read.by_chance:.0%}, and {cost} "
            f"{'more ' * bool(habit.loss)}on each."
        )
    return " ".join(said)


def instruction(change: Change) -> str:
    """A change, told exactly enough to be written into the bot."""
    if change.how == "vary":
        return f"Change it so that half of its {change.decision} decisions are made at random."
    if change.how == "always":
        return f"Change it so that it {change.habit} whenever it can."
    return f"Whenever it {change.habit}, have it pick at random among the moves that do not."


def outcome(tried: Tried, trials: TrialResults) -> str:
    """What a change did, with the 95% range of its gain."""
    what, form = _MEASURES[trials.rank_by]
    gain, low, high = (format(figure, f"+{form}") for figure in astuple(tried.gain))
    return (
        f"That took its {what} from {tried.before:{form}} to {tried.after:{form}}: "
        f"a gain of {gain} ({low} to {high})."
    )


def on_trials(trials: TrialResults) -> str:
    """How the advice was tried, or why there is none."""
    if trials.obstacle:
        return f"None is given, as none could be tried: {trials.obstacle}."
    some = f"{trials.opponents} of its " if trials.left_out else ""
    said = (
        f"It played {some}{count(trials.opponents + trials.left_out, 'opponent')} again "
        f"with each of {count(trials.changes, 'change')}, and the best were measured on "
        f"{count(trials.deals, 'fresh deal')}."
    )
    if trials.advice:
        return f"{said} Make one, then review again: gains do not add up, or hold against everyone."
    most = max((one.gain.high or 0 for one in trials.measured), default=0)
    hope = f" One could still be worth {most:+{_MEASURES[trials.rank_by][1]}}." * (most > 0)
    return f"{said} None showed a clear gain, so none is recommended.{hope}"


def row(kind: DecisionKind, rank_by: RankBy) -> list[str]:
    margin = f" ±{figure(kind.margin, rank_by)}" if kind.judged > 1 else ""
    loss = figure(kind.loss, rank_by) + margin
    cells = [kind.decision, f"{kind.per_game:,.1f}", f"{kind.judged:,}", loss]
    if not (reading := kind.reading):
        return [*cells, "", ""]
    cost = figure(reading.cost, rank_by) if reading.is_costly else "none shown"
    return [*cells, f"{reading.right:.0%} (chance {reading.by_chance:.0%})", cost]


def table(review: Review) -> tuple[list[str], list[list[str]]]:
    """Headings and rows. Where the seats take turns, nothing is guessed."""
    width = None if any(kind.reading for kind in review.kinds) else -2
    return list(HEADINGS[:width]), [row(kind, review.rank_by)[:width] for kind in review.kinds]


def slip(moment: Moment, review: Review) -> str:
    """A costly moment in one sentence."""
    move, better = moment.shown
    return (
        f"Round {moment.round:,}, {moment.decision}: it chose {move}, and {better} was better by "
        f"{'' if review.exact else 'about '}{points(moment.loss, review.rank_by)}."
    )


def show(bot: str, reviews: Sequence[Review], run: Sequence[str], style: Style) -> str:
    """Write out a bot's reviews. `run` is the path and flags that `arena replay` needs."""
    if style is Style.JSON:
        return to_json(_data(bot, reviews, run))
    if style is Style.CSV:
        rows = [_csv_row(review, kind) for review in reviews for kind in review.kinds]
        return render([TextTable(_CSV.split(), rows)], style)
    tell = _markdown if style is Style.MARKDOWN else _plain
    return "\n\n\n".join("\n\n".join(tell(bot, review, run)) for review in reviews)


def replay_command(moment: Moment, run: Sequence[str]) -> str:
    flags = "--seat", str(moment.seat), "--round", str(moment.round)
    return for_shell("arena", "replay", run[0], moment.game, *flags, *run[1:])


def _title(bot: str, review: Review) -> str:
    return f"{bot} in {review.variant}" + (f": {scope(review)}" if review.kinds else "")


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    return first + f"\n{rest}".join(wrap(printable(text), WIDTH - len(rest)))


def sections(review: Review) -> dict[str, tuple[str, list[tuple[str, str]]]]:
    """By heading, a lead and then items, each of which is a sentence and its evidence."""
    trials = review.trials
    advice = [(instruction(one.change), outcome(one, trials)) for one in trials.advice]
    habits = [(headline(habit), evidence(habit, review.rank_by)) for habit in review.habits]
    found = {"Advice": (on_trials(trials), advice)} if review.kinds else {}
    return found | ({"Habits": (_NOT_ADVICE, habits)} if habits else {})


def _plain(bot: str, review: Review, run: Sequence[str]) -> Iterator[str]:
    yield from map(_wrapped, [_title(bot, review), *summary(review)])
    for heading, (lead, items) in sections(review).items():
        yield f"{heading}\n{_wrapped(lead)}"
        for number, (item, why) in enumerate(items, 1):
            yield f"{_wrapped(item, f'{number}. ', '   ')}\n{_wrapped(why, '   ', '   ')}"
    if review.kinds:
        yield render([TextTable(*table(review), notes=[method(review)])], Style.TABLE)
    if review.worst:
        yield "The costliest moments"
    for number, moment in enumerate(review.worst, 1):
        lines = [_wrapped(slip(moment, review), f"{number}. ", "   ")]
        lines += position_lines(moment.position, 5)
        yield "\n".join([*lines, f"   {printable(replay_command(moment, run))}"])


def _markdown(bot: str, review: Review, run: Sequence[str]) -> Iterator[str]:
    yield f"### {markdown_text(_title(bot, review))}"
    yield from map(markdown_text, summary(review))
    for heading, (lead, items) in sections(review).items():
        yield f"#### {heading}\n\n{markdown_text(lead)}"
        yield from (f"**{markdown_text(item)}** {markdown_text(why)}" for item, why in items)
    if review.kinds:
        yield render([TextTable(*table(review), notes=[method(review)])], Style.MARKDOWN)
    for moment in review.worst:
        yield f"#### {markdown_text(slip(moment, review))}"
        yield f"    {printable(replay_command(moment, run))}"
        yield "\n".join(f"- {markdown_text(': '.join(line))}" for line in moment.position)


def _csv_row(review: Review, kind: DecisionKind) -> list[Any]:
    read = kind.reading
    figures = kind.per_game, kind.judged, kind.loss, kind.margin
    guessed = (read.right, read.by_chance, read.cost) if read else (None, None, None)
    rounded = (figure and round(figure, 6) for figure in (*figures, *guessed))
    return [review.variant, kind.decision, str(review.exact).lower(), *rounded]


def _data(bot: str, reviews: Sequence[Review], run: Sequence[str]) -> dict[str, Any]:
    variants = [
        {key: getattr(review, key) for key in ("variant", "method", "rank_by", "games", "forfeits")}
        | {"obstacle": review.obstacle or None, "summary": summary(review)}
        | _totals([review], run)
        | {"decisions": review.kinds, "trials": review.trials}
        for review in reviews
    ]
    return {"bot": bot, **_totals(reviews, run), "variants": variants}


def _totals(reviews: Sequence[Review], run: Sequence[str]) -> dict[str, Any]:
    kinds: dict[str, list[DecisionKind]] = defaultdict(list)
    for kind in (kind for review in reviews for kind in review.kinds):
        kinds[kind.decision].append(kind)
    moments = sorted((m for review in reviews for m in review.worst), key=lambda m: -m.loss)
    return {
        "exact": bool(kinds) and all(review.exact for review in reviews if review.kinds),
        "by_decision": {
            name: sum(k.loss * k.judged for k in alike) / sum(k.judged for k in alike)
            for name, alike in kinds.items()
        },
        "advice": [
            {"variant": r.variant, "text": f"{instruction(one.change)} {outcome(one, r.trials)}"}
            | asdict(one)
            for r in reviews
            for one in r.trials.advice
        ],
        "habits": [
            {"variant": review.variant, "text": f"{headline(h)} {evidence(h, review.rank_by)}"}
            | {key: getattr(h, key) for key in ("decision", "habit", "times", "chances", "loss")}
            | {"predictable": h.reading is not None}
            for review in reviews
            for h in review.habits
        ],
        "worst": [
            {key: getattr(moment, key) for key in _MOMENT.split()}
            | {"replay": replay_command(moment, run)}
            for moment in moments
        ],
    }


def as_html(
    reviews: Sequence[Review], several: bool, where: Callable[[Moment], tuple[str | None, str]]
) -> "Markup":
    """Render a panel for each review, headed by its variant if the page has `several`.

    `where` gives the address of the page whose viewer has a moment's game, and the game's id there.
    The address is empty for this same page, and None if no viewer has the game.
    """
    from markupsafe import Markup

    return Markup(_template().render(reviews=reviews, several=several, where=where))


def for_report(reviews: Sequence[Review]) -> "Advice":
    """Make the section that the reviews take on an entrant's page of a report."""
    from arena.reports.html.page import Advice

    def render(ids: Mapping[int, str], playable: Container[str], several: bool) -> "Markup":
        def where(moment: Moment) -> tuple[str | None, str]:
            game = ids[moment.source]
            return "" if game in playable else None, game

        return as_html(reviews, several, where)

    return Advice([moment.source for review in reviews for moment in review.worst], render)


@cache
def _template() -> "Template":
    from arena.reports.html.page import templates

    text = (files(__package__) / "review.html").read_text(encoding="utf-8")
    words = scope, summary, sections, table, method, slip
    return templates().from_string(text, {word.__name__: word for word in words})
