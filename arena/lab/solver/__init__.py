"""`arena solve` and `arena exploit`: equilibria and best replies in Sporadic Missile Fire.

`steps` needs numba, and so do `solutions` and `learner`. A review uses only the other modules.
"""

from typing import TYPE_CHECKING, Annotated

from msgspec import structs

from arena.errors import ArenaError
from arena.reports.tables import Cell, Style, TextTable, render
from arena.terminal import (
    FormatFlag,
    IsolationFlag,
    PluginFlag,
    RuleFlag,
    SeedFlag,
    VariantFlag,
    argument,
    option,
    playing,
    say,
    titled,
)
from arena.text import count

if TYPE_CHECKING:
    from arena.lab.solver.learner import Exploited
    from arena.lab.solver.solutions import BestPlay

_MOST = 10_000_000


def solve(
    variant: Annotated[str, argument("VARIANT", "smf-small, or smf.")],
    position: Annotated[
        str | None,
        option(
            "--position HAND/RESERVE,HAND/RESERVE",
            "Both seats' cards between rounds, like TJQKA/9A,9TJQK/. By default, the start.",
        ),
    ] = None,
    check: Annotated[
        bool, option("--check", "Prove an exact answer by finding the best reply to it.")
    ] = False,
    rule: RuleFlag = None,
    plugin: PluginFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Show the best play in a position of Sporadic Missile Fire."""
    from arena.config.catalog import Catalog
    from arena.config.plan import variant_from
    from arena.lab.solver.solutions import answer, smf_rules

    chosen = variant_from(Catalog(plugin), variant, rule)
    found = answer(smf_rules(chosen.rules, "solve"), position, say, check)
    print(_solution_text(chosen.name, rule or [], found, style))
    if found.best_reply is not None and abs(found.best_reply - found.score) > 1e-6:
        raise ArenaError("the best reply does not agree with the solved score to within 1e-6")


def _solution_text(variant: str, house_rules: list[str], found: "BestPlay", style: Style) -> str:
    from arena.games.cards import show_card
    from arena.games.smf.sides import RANKS

    def share(figure: float | None) -> Cell:
        if figure is None or style is Style.CSV:
            return figure
        return f"{figure:.2%}" if found.exact else f"{figure:.1%}"

    columns = found.mix, found.move_scores, found.opponent_mix
    rows = [
        [show_card(rank), *[share(column.get(rank)) for column in columns]]
        for rank in RANKS
        if rank in found.mix or rank in found.opponent_mix
    ]
    known = {key: value for key, value in found._asdict().items() if value is not None}
    data = {"variant": variant, "house_rules": house_rules, **known, "estimate": not found.exact}
    if style is Style.CSV:
        overall = {key: data[key] for key in ("score", "estimate", "best_reply") if key in data}
        headers = ["card", "mix", "move_score", "opponent_mix", *overall]
        extra = [int(x) if isinstance(x, bool) else x for x in overall.values()]
        return render([TextTable(headers, [[*row, *extra] for row in rows])], style)

    verdict = f"scores {share(found.score)}" if found.exact else f"scores about {found.score:.1%}"
    notes = [
        "mix: how often to flip each card. score: what that card earns against the opponent's mix; "
        "a draw counts half.",
        "This answer is exact."
        if found.exact
        else "This answer is an estimate, from the network of the bot nash. It takes both hands "
        "as known.",
    ]
    if (reply := found.best_reply) is not None:
        notes.append(f"Check: the best reply to the solved strategy scores {reply:.9f}.")
    title = f"{titled(variant, house_rules)}, {found.position}: the first seat {verdict}"
    table = TextTable(["card", "mix", "score", "opponent's mix"], rows, title, notes)
    return render([table], style, data)


def exploit(
    bot: Annotated[str, argument("BOT", "A bot's name or path.")],
    variant: VariantFlag = "smf",
    games: Annotated[int, option("--games N", "Games to learn from.", min=8, max=_MOST)] = 3000,
    steps: Annotated[
        int, option("--steps N", "Training steps, which need no games.", min=0, max=_MOST)
    ] = 2000,
    test_games: Annotated[
        int, option("--test-games N", "Fresh games to measure on.", min=2, max=_MOST)
    ] = 4000,
    rule: RuleFlag = None,
    plugin: PluginFlag = None,
    seed: SeedFlag = None,
    isolation: IsolationFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Train an opponent against a bot, to show how beatable it is.

    This is for Sporadic Missile Fire only.
    """
    from arena.config.catalog import Catalog
    from arena.config.plan import entrant_from, new_seed, normal_seed, variant_from
    from arena.lab.solver import learner

    catalog = Catalog(plugin)
    chosen, entrant = variant_from(catalog, variant, rule), entrant_from(catalog, bot)
    budget, stream = learner.Budget(games, steps, test_games), normal_seed(seed) or new_seed()
    with playing(isolation, "Exploiting") as (runner, progress):
        found = learner.exploit(runner, entrant, chosen, budget, stream, say, progress)
    print(_exploit_text(found, rule or [], style))


def _exploit_text(found: "Exploited", house_rules: list[str], style: Style) -> str:
    data = structs.asdict(found)
    data["house_rules"] = " ".join(house_rules) if style is Style.CSV else house_rules
    if style is Style.CSV:
        return render([TextTable(list(data), [list(data.values())])], style)
    interval = f"{found.low:.1%} to {found.high:.1%}"
    row: list[Cell] = [found.bot, f"{found.score:.1%}", interval]
    row += found.games, found.wins, found.draws, found.losses
    notes = [
        f"This is a lower bound: the reply was learned from {count(found.learning_games, 'game')}, "
        "and a better one may exist. Nothing scores over 50% against a perfect bot."
    ]
    if found.low <= 0.5:
        more = (
            "--test-games may prove one" if found.score > 0.5 else "--games and --steps look harder"
        )
        notes.append(f"No weakness was proved. More {more}.")
    if found.forfeits:
        notes.append(
            f"{found.bot} forfeited {count(found.forfeits, 'game')}, which the reply thus won, "
            f"first by {found.first_fault}"
        )
    notes.append(f"To repeat this, add --seed {found.seed}")
    headers = ["against", "score", "95% interval", "games", "wins", "draws", "losses"]
    title = f"What a learned reply scores in {titled(found.variant, house_rules)}"
    return render([TextTable(headers, [row], title, notes)], style, data)
