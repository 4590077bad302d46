"""The commands that read results: `standings`, `log`, `replay` and `verify`."""

from pathlib import Path
from typing import Annotated

from arena.errors import InputError
from arena.reports.tables import Style, TextTable, render
from arena.results.log import GameOutcome
from arena.terminal import (
    ContestFlag,
    FormatFlag,
    IsolationFlag,
    PluginFlag,
    RunArgument,
    RunOrLeagueArgument,
    argument,
    option,
    warn,
)
from arena.text import count


def standings(
    run: RunOrLeagueArgument,
    since: Annotated[
        Path | None, option("--since EARLIER_RUN", "Show how each bot has moved since that run.")
    ] = None,
    time: Annotated[bool, option("--time", "Show each bot's time for a move.")] = False,
    contest: ContestFlag = None,
    plugins: PluginFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Print the standings of a run or a league.

    It also works while the games are still being played.
    """
    from arena.league.store import is_league
    from arena.reports.milestones import render_run
    from arena.reports.movement import named_as_in
    from arena.results.run import Run

    if is_league(run):
        from arena.league.standings import render_league

        if time:
            raise InputError(f"--time needs one run, such as a folder under {run / 'runs'}")
        print(render_league(run, style, Run(since, plugins or ()) if since else None, contest))
        return
    if contest:
        raise InputError(f"--contest is for a league, and {run} is none")
    now = Run(run, plugins or ())
    earlier = named_as_in(now.manifest.ids, Run(since, plugins or ())) if since else None
    timings = now.timings() if time else None
    if timings == []:
        warn(
            "this run has no times. They are written when it stops, but not under "
            "`isolation: none`, and not by release 0.1.0"
        )
    print(render_run(now, style, earlier, timings))


def log(
    run: RunArgument,
    bot: Annotated[str | None, option("--bot NAME", "Only this bot's games.")] = None,
    opponent: Annotated[
        str | None, option("--opponent NAME", "Only games against this bot.")
    ] = None,
    variant: Annotated[str | None, option("--variant NAME", "Only games of this variant.")] = None,
    outcome: Annotated[
        GameOutcome | None,
        option(
            "--outcome OUTCOME",
            f"Only games that went this way for --bot: {', '.join(GameOutcome)}.",
        ),
    ] = None,
    fault: Annotated[
        bool, option("--fault", "Only games with a forfeit; with --bot, its own.")
    ] = False,
    fault_kind: Annotated[
        str | None, option("--fault-kind KIND", "Like --fault, for one kind of fault.")
    ] = None,
    milestone: Annotated[
        str | None, option("--milestone N", "List --bot's games for this milestone.")
    ] = None,
    limit: Annotated[
        int | None,
        option(
            "--limit N",
            "How many to list; 0 is all. By default 50, or all as csv and json.",
            min=0,
            max=10**12,
        ),
    ] = None,
    plugins: PluginFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """List the games of a run."""
    from arena.reports.summaries import game_list
    from arena.results.log import Result
    from arena.results.milestones import ENTRY
    from arena.results.run import GameFilter, Run

    opened = Run(run, plugins or ())
    if milestone is not None:
        if bot is None:
            raise InputError("--milestone needs --bot, to say whose games")
        opened, bot = opened.attempt(bot, milestone), ENTRY
        run = opened.path
    wanted = GameFilter(
        bot=bot,
        opponent=opponent,
        variant=variant,
        outcome=outcome,
        fault=fault,
        fault_kind=fault_kind,
    )
    variants = opened.manifest.variants
    for line in game_list(opened.select(Result, wanted), style, limit, str(run), variants):
        print(line)


def replay(
    run: RunArgument,
    game_id: Annotated[str, argument("GAME_ID", "An id from `arena log`, or the start of one.")],
    seat: Annotated[
        int | None, option("--seat N", "Show only what this player saw. The first is 0.")
    ] = None,
    round: Annotated[
        int | None, option("--round N", "Show only this round, with the position at each choice.")
    ] = None,
    bot: Annotated[
        str | None,
        option(
            "--rerun BOT", "Ask this bot for its moves again, and show what it prints beside each."
        ),
    ] = None,
    isolation: IsolationFlag = None,
    plugins: PluginFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Show one game, round by round."""
    from arena.reports.commentary import as_seen, ending, forfeit
    from arena.reports.transcript import Transcript, one_round
    from arena.results.public_run import find_game
    from arena.results.replay import seed_of
    from arena.results.run import Run

    if isolation and bot is None:
        raise InputError("--isolation goes with --rerun BOT; a plain replay runs no bot")
    opened = Run(run, plugins or ())
    game = find_game(opened, game_id)
    if not opened.counts(game):
        warn(f"game {game.id} is not in the standings: a bot in it was changed or withdrawn")
    rules, seed = opened.rules(game.variant), seed_of(opened.manifest, game)
    try:
        transcript = Transcript(rules, seed, game, seat, opened.variant(game.variant).match)
    except InputError as error:
        if game.moves is not None:
            raise
        known = [line for f in game.faults for line in forfeit(as_seen(f, seat), game.bots)]
        raise InputError("\n".join([str(error), ending(game), *known])) from None
    turns = None
    traces: list[str] = []  # a table's column for prints is too narrow for one
    if bot is not None:
        from arena.engine.rerun import rerun

        turns = rerun(
            opened, game, bot, isolation, warn, traces.append if style is Style.TABLE else None
        )
    if round is not None:
        print(one_round(transcript, rules, seed, round, style, turns))
    else:
        for line in transcript.lines(style, turns):
            print(line, flush=turns is not None)
    for trace in traces:
        print(f"\n{trace.rstrip()}")


def verify(
    run: RunOrLeagueArgument, plugins: PluginFlag = None, style: FormatFlag = Style.TABLE
) -> None:
    """Check that no game of a run or a league is altered or missing.

    It plays the logged moves again under the rules. No bot is run.
    """
    from arena.league.store import is_league, opened
    from arena.results import verify
    from arena.results.run import Run

    format_has_changed = False
    if is_league(run):
        from arena.league.verify import verify_league

        with opened(run) as league:
            found = verify_league(league, plugins or ())
    else:
        stored = Run(run, plugins or ())
        found, format_has_changed = verify.verify(stored), stored.format_has_changed
    notes = [f"Verified {count(found.games, 'game')}: none is altered or missing."]
    if format_has_changed:
        notes.append(
            "Another version of its format paired it, so the pairings were not drawn again. "
            "The games were counted against standings.json."
        )
    if found.replayed < found.games:
        notes.append("The run kept no moves, so its results were checked by their digests alone.")
    row = [found.games, found.replayed, found.superseded]
    table = TextTable(["Games", "Replayed", "No longer counted"], [row], notes=notes, left=())
    print(render([table], style, found))
