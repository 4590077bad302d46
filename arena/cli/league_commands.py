"""`arena league` and `arena submit`."""

import signal
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

import typer

from arena.errors import ArenaError, InputError, missing_extra
from arena.reports.tables import Style, render
from arena.terminal import (
    ClusterFlag,
    ContestFlag,
    FormatFlag,
    WorkersFlag,
    argument,
    option,
    print_and_go_on,
    say,
    showing_progress,
    warn,
)
from arena.text import printable

DataFlag = Annotated[Path, option("--data DIR", "The folder that keeps the league.")]

_EXTRA = ("django_ace", "flask", "flask_wtf", "limits", "waitress")


def serve(
    config: Annotated[Path, argument("CONFIG", "A YAML file, as for `arena run`.")],
    data: DataFlag,
    host: Annotated[str, option("--host ADDRESS", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, option("--port N", "The port; 0 takes any free one.", min=0, max=65_535)
    ] = 8000,
    proxy: Annotated[
        str | None,
        option(
            "--proxy ADDRESS",
            "The proxy's IP address. By default, any on this machine or a private network.",
        ),
    ] = None,
    workers: WorkersFlag = None,
    cluster: ClusterFlag = None,
) -> None:
    """Serve the league's site and play its games, until Ctrl-C."""
    from importlib.util import find_spec

    if not all(map(find_spec, _EXTRA)):
        raise missing_extra("arena league serve", "league")
    from arena.cli.scaffold import Names, bot_source
    from arena.config.plan import read_contests
    from arena.league import server

    try:
        trusted = ip_address(proxy) if proxy else None
    except ValueError:
        raise InputError(f"--proxy takes an IP address, such as 10.0.0.5, not {proxy}") from None
    plans = read_contests(config)
    starters = {v.game: bot_source(Names.of("my-bot"), v.rules) for p in plans for v in p.variants}
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def tell(line: str) -> None:
        print(printable(line), flush=True)

    server.serve(plans, data, host, port, trusted, workers, cluster, starters, tell, warn)


def invite(
    name: Annotated[str, argument("NAME", "The member's name, as the standings will show it.")],
    data: DataFlag,
    organiser: Annotated[
        bool, option("--organiser", "Make it a link to the organiser's pages.")
    ] = False,
    assistant: Annotated[
        bool, option("--assistant", "Make it a link that sees all and changes nothing.")
    ] = False,
    renew: Annotated[
        bool, option("--renew", "Replace the link that they have, which stops working.")
    ] = False,
) -> None:
    """Add a member, and print their link."""
    from arena.league import enrolment
    from arena.league.members import Role
    from arena.league.store import opened

    if organiser and assistant:
        raise InputError("give --organiser or --assistant, not both")
    role: Role = "organiser" if organiser else "assistant" if assistant else "member"
    with opened(data) as league:
        print(enrolment.invite(league, name, role, again=renew))


def final(
    data: DataFlag,
    contest: ContestFlag = None,
    workers: WorkersFlag = None,
    cluster: ClusterFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Close the entries, and play a final in which everyone meets everyone."""
    from arena.league import milestones
    from arena.league.final import final_to_play, play_final
    from arena.league.store import opened
    from arena.reports.standings import render_standings

    with opened(data) as league, showing_progress("sandbox") as progress:
        try:
            chosen, plan = final_to_play(league, contest)
            run = play_final(chosen, plan, progress, warn, workers=workers, cluster=cluster)
            milestones.judge_all(chosen, plan, warn, workers=workers, cluster=cluster)
        except KeyboardInterrupt:
            say("Interrupted. The games so far are safe; give the same command to go on.")
            raise
    print_and_go_on(render_standings(run.standings, style))
    say(f"\nThe final is in {run.path}")


def backup(
    to: Annotated[Path, argument("DEST", "A new folder, or an earlier backup to update.")],
    data: DataFlag,
) -> None:
    """Copy a league, also while it is served. To restore it, serve the copy."""
    from arena.league.backup import back_up
    from arena.league.store import opened

    with opened(data) as league:
        try:
            back_up(league, to)
        except OSError as error:
            raise ArenaError(f"the backup is not finished: {error}") from None
    say(f"The league is backed up in {to}")


def submit(
    path: Annotated[Path, argument("PATH", "A .py file, a folder or a zip.")],
    link: Annotated[
        str,
        option(
            "--link LINK",
            "Your personal link. The variable ARENA_LINK can hold it instead.",
            envvar="ARENA_LINK",
        ),
    ],
    contest: ContestFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Upload a bot to a league and wait for its check.

    The exit code is 1 if the bot fails the check.
    """
    from arena.league.client import Site
    from arena.reports.summaries import render_checks

    receipt = Site(link).submit(path, contest, say)
    if style is Style.JSON:
        print_and_go_on(render([], style, receipt))
    elif receipt.check:
        print_and_go_on(render_checks([receipt.check], style))
    if receipt.status != "passed":
        what = "failed its check" if receipt.status == "failed" else "was removed by the organiser"
        stays = f" Version {receipt.playing} still plays." if receipt.playing else ""
        say(f"Version {receipt.version} {what}, and does not play.{stays}")
        raise typer.Exit(1)
    if not receipt.is_new:
        say(f"This is version {receipt.version} again, which plays already.")
    elif receipt.same_as:
        say(
            f"Version {receipt.version} now plays. Its code is that of version {receipt.same_as}, "
            "so it keeps those games."
        )
    else:
        say(f"Version {receipt.version} now plays.")
