"""The commands that read results: `standings`, `log`, `replay`, `verify`, `grades`, `report`."""

import math
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from arena.errors import InputError
from arena.lab.review import MOST_DECISIONS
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
    print_and_go_on,
    warn,
)
from arena.text import count, for_shell, printable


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
    from arena.reports.transcript import Transcript
    from arena.results.public_run import find_game
    from arena.results.run import Run

    if isolation and bot is None:
        raise InputError("--isolation goes with --rerun BOT; a plain replay runs no bot")
    opened = Run(run, plugins or ())
    game = find_game(opened, game_id)
    if not opened.counts(game):
        warn(f"game {game.id} is not in the standings: a bot in it was changed or withdrawn")
    transcript = Transcript(opened, game, seat)
    turns = None
    traces: list[str] = []  # a table's column for prints is too narrow for one
    if bot is not None:
        from arena.engine.rerun import rerun

        turns = rerun(
            opened, game, bot, isolation, warn, traces.append if style is Style.TABLE else None
        )
    if round is not None:
        print(transcript.one_round(round, style, turns))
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


class Sheet(StrEnum):
    """Every `Style`, and the gradebooks."""

    TABLE = "table"
    MARKDOWN = "markdown"
    CSV = "csv"
    JSON = "json"
    CANVAS = "canvas"
    MOODLE = "moodle"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"


def grades(
    runs: Annotated[
        list[Path], argument("RUN...", "A run's folder, one for each week, or a league's.")
    ],
    roster: Annotated[
        Path | None,
        option("--roster FILE", "A class list, as CSV, to use in place of the runs' own."),
    ] = None,
    points: Annotated[
        float | None,
        option(
            "--points N", "What a score of 100% earns, beside any milestones. Without those, 100."
        ),
    ] = None,
    item: Annotated[
        str | None, option("--item NAME", "The gradebook's column. By default, the run's name.")
    ] = None,
    contest: ContestFlag = None,
    plugins: PluginFlag = None,
    format: Annotated[
        Sheet,
        option(
            "--format FORMAT",
            "Print as a table, as markdown, csv or json, or as a file to import into canvas, "
            "moodle, blackboard or brightspace.",
        ),
    ] = Sheet.TABLE,
    out: Annotated[
        Path | None,
        option("--out FILE", "Save the gradebook's file, in place of printing it."),
    ] = None,
) -> None:
    """Print a mark for each person, whether or not they played."""
    from arena.league.store import is_league, opened
    from arena.reports.grades import grade_file, render_grades
    from arena.results.grades import grade
    from arena.results.run import Run
    from arena.submissions.roster import read_roster

    is_text = format in (Sheet.TABLE, Sheet.MARKDOWN, Sheet.JSON)
    if out and is_text:
        raise InputError("--out is for a file to import: add --format csv, or a gradebook's name")
    if points is not None and not (math.isfinite(points) and points >= 0):
        raise InputError(f"--points must be 0 or more, not {points:g}")
    if league := next(filter(is_league, runs), None):
        from arena.league.contests import Contest
        from arena.league.grades import default_item, league_grades

        def how_to_play(due: Contest) -> str:
            flags = ["--data", str(league), *["--contest", due.name] * bool(due.name)]
            return f"with: arena league final {for_shell(*flags)}"

        if roster or len(runs) > 1:
            raise InputError(f"a league is graded by itself; with others, name {league / 'final'}")
        with opened(league) as own:
            item = default_item(own, contest) if item is None else item
            found, people = league_grades(own, contest, points, item, warn, how_to_play)
    elif contest:
        raise InputError(f"--contest is for a league, and {runs[0]} is none")
    else:
        weeks = [Run(run, plugins or ()) for run in runs]
        folders = [week.path.resolve() for week in weeks]
        if len(set(folders)) < len(folders):
            raise InputError("a run is named twice, and would count double")
        item = " + ".join(folder.name for folder in folders) if item is None else item
        listed = read_roster(roster, warn) if roster else None
        found, people = grade(weeks, listed, warn, points, item)
        if not found:
            raise InputError("there is nobody to grade: no submission was entered, and no roster")
    if is_text:
        print(render_grades(found, Style(format)))
    elif out:
        _write(out, grade_file(found, people, format.value, item, warn), "--out")
    else:
        sys.stdout.buffer.write(grade_file(found, people, format.value, item, warn))


def report(
    run: RunArgument,
    owner: Annotated[
        str | None,
        option(
            "--for BOT", "Write this entrant's private page. A person's name or id will do too."
        ),
    ] = None,
    each: Annotated[
        Path | None, option("--each DIR", "Write every entrant's private page into DIR.")
    ] = None,
    anonymous: Annotated[
        bool, option("--anonymous", "Show aliases in place of the entrants' names.")
    ] = False,
    decisions: Annotated[
        int | None,
        option(
            "--decisions N",
            "The most decisions to judge for a private page's review; 0 leaves it out.",
            min=0,
            max=MOST_DECISIONS,
        ),
    ] = None,
    budget: Annotated[
        int | None,
        option(
            "--budget DEALS",
            "About how many deals to try each review's advice on; 0 runs no bot.",
            min=0,
            max=MOST_DECISIONS,
        ),
    ] = None,
    games: Annotated[
        list[str] | None,
        option(
            "--game ID",
            "Embed this game instead of each bot's best win, loss and fault. Repeatable.",
        ),
    ] = None,
    out: Annotated[
        Path | None, option("--out FILE", "Where to write; by default RUN/report.html.")
    ] = None,
    plugins: PluginFlag = None,
) -> None:
    """Write a web page of a run's standings, charts and replays."""
    from arena.lab.review.jobs import review_run
    from arena.lab.review.output import for_report
    from arena.reports.html.page import Report, every_entrant, page_names
    from arena.results.run import Run

    if each and (owner is not None or out):
        raise InputError("--each DIR writes a page for everyone, so it takes no --for or --out")
    opened = Run(run, plugins or ())
    manifest = opened.manifest
    paths: dict[str | None, Path]
    if each:
        names = page_names(manifest, every_entrant(manifest))
        paths = {bot: each / name for bot, name in names.items()}
    elif owner is not None:
        bot = manifest.entrant_called(owner)
        name = page_names(manifest, list(dict.fromkeys([*every_entrant(manifest), bot])))[bot]
        paths = {bot: _output_file(out or opened.path, f"report-{name}")}
    else:
        paths = {None: _output_file(out or opened.path, "report.html")}
    _refuse_links(each or out, opened.path)
    owners = [bot for bot in paths if bot is not None]
    pages = Report(opened, games or (), warn, anonymous, owners)
    reviews = review_run(opened, owners, decisions, budget) if owners and decisions != 0 else {}
    for whose, path in paths.items():
        if whose is None:
            page = pages.for_everyone()
        else:
            page = pages.for_entrant(whose, for_report(reviews.get(whose, ())))
        _write(path, page, "--each" if each else "--out")


def _output_file(path: Path, usual_name: str) -> Path:
    if path.is_dir():
        return path / usual_name
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {path} must be an existing folder, or a name that ends in .html")
    return path


def _refuse_links(place: Path | None, run: Path) -> None:
    """Refuse to write through a linked folder inside the run, which may be a stranger's."""
    for folder in (place, *place.parents) if place else ():
        in_run = folder.parent.resolve().is_relative_to(run.resolve())
        if in_run and folder.is_symlink() and folder.is_dir():
            raise InputError(f"{folder} is a link in the run's folder; choose another place")


def _write(path: Path, page: bytes, flag: str) -> None:
    from arena.results.folder import write_whole

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, page)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}; choose another place with {flag}"
        ) from None
    print_and_go_on(printable(str(path)))
