"""arena solve"""

from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.options import FormatFlag, PluginFlag, RuleFlag, say, titled
from arena.errors import ArenaError
from arena.games.cards import show_card
from arena.games.smf.sides import RANKS
from arena.reports.tables import Cell, Style, Table, render

if TYPE_CHECKING:
    from arena.solver.solve import Answer


def solve(
    variant: Annotated[str, typer.Argument(metavar="VARIANT", help="smf-small, or smf.")],
    position: Annotated[
        str | None,
        typer.Option(
            "--position",
            metavar="HAND/RESERVE,HAND/RESERVE",
            help="Both seats' cards between rounds, like TJQKA/9A,9TJQK/. By default, the start.",
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Prove an exact answer by finding the best reply to it.")
    ] = False,
    rule: RuleFlag = None,
    plugin: PluginFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Show the best play in a position of Sporadic Missile Fire."""
    from arena.config.flags import variant_from
    from arena.plugins.catalog import Catalog
    from arena.solver.solve import answer, best_reply, smf_rules, solution

    chosen = variant_from(Catalog(plugin), variant, rule)
    rules = smf_rules(chosen.rules, "solve")
    tables = cache(solution)
    found = answer(rules, position, say, tables)
    reply = best_reply(rules, position, say, tables) if check else None
    print(_show(chosen.name, rule or [], found, reply, style))
    if reply is not None and abs(reply - found.score) > 1e-6:
        raise ArenaError("the best reply does not agree with the solved score to within 1e-6")


def _show(
    variant: str, house_rules: list[str], found: "Answer", reply: float | None, style: Style
) -> str:
    """`reply` is the score of the best reply to the answer, if that was worked out."""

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
    data = {
        "variant": variant,
        "house_rules": house_rules,
        **found._asdict(),
        "estimate": not found.exact,
    }
    if reply is not None:
        data["best_reply"] = reply
    if style is Style.CSV:
        overall = {key: data[key] for key in ("score", "estimate", "best_reply") if key in data}
        headers = ["card", "mix", "move_score", "opponent_mix", *overall]
        extra = [int(x) if isinstance(x, bool) else x for x in overall.values()]
        return render([Table(headers, [[*row, *extra] for row in rows])], style)

    verdict = f"scores {share(found.score)}" if found.exact else f"scores about {found.score:.1%}"
    notes = [
        "mix: how often to flip each card. score: what that card earns against the opponent's mix; "
        "a draw counts half.",
        "This answer is exact."
        if found.exact
        else "This answer is an estimate, from the network of the bot nash. It takes both hands "
        "as known.",
    ]
    if reply is not None:
        notes.append(f"Check: the best reply to the solved strategy scores {reply:.9f}.")
    title = f"{titled(variant, house_rules)}, {found.position}: the first seat {verdict}"
    table = Table(["card", "mix", "score", "opponent's mix"], rows, title, notes)
    return render([table], style, data)
