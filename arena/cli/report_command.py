"""`arena report`: the web page of a run, and one for each entrant."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from arena.errors import InputError
from arena.lab.review import DEALS, DECISIONS, MOST_DECISIONS, SECONDS
from arena.terminal import PluginFlag, RunArgument, option, warn
from arena.text import printable

if TYPE_CHECKING:
    from arena.lab.review.findings import Review
    from arena.results.run import Run

_DECISIONS_FOR_A_CLASS, _FEWEST_DECISIONS = 8000, 200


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
    from arena.lab.review.findings import for_report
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
    reviews = _reviews(opened, owners, decisions, budget) if owners and decisions != 0 else {}
    for whose, path in paths.items():
        if whose is None:
            page = pages.for_everyone()
        else:
            page = pages.for_entrant(whose, for_report(reviews.get(whose, ())))
        _write(path, page, "--each" if each else "--out")


def _reviews(
    run: "Run", owners: list[str], decisions: int | None, deals: int | None
) -> dict[str, list["Review"]]:
    """Review each owner's bot. By default a larger class gets fewer decisions and deals each."""
    from arena.engine.runner import cores
    from arena.lab.review.coach import review_run
    from arena.terminal import progress_bar

    shared = max(_FEWEST_DECISIONS, min(DECISIONS, _DECISIONS_FOR_A_CLASS // len(owners)))
    variants = [variant.name for variant in run.manifest.variants]
    deals = DEALS * shared // DECISIONS if deals is None else deals
    budget = deals, SECONDS * max(shared / DECISIONS, deals / DEALS)
    with progress_bar("Reviewing") as progress:
        return review_run(run, owners, variants, decisions or shared, budget, cores(), progress)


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
    print(printable(str(path)))
