"""Reports in a real Chromium: the one that $CHROMIUM names, or else the one on PATH."""

import os
import shutil

import pytest
from report_runs import HOSTILE_ABOUT, HOSTILE_MESSAGE, HOSTILE_NAMES, play, tripper

from arena.reports.html.page import Report

CHROMIUM = (
    os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
)

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH or in $CHROMIUM")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser.new_page(reduced_motion="reduce")
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a report. Any error, or any request for more than the file, fails the test."""
    path, troubles = tmp_path / "report.html", []
    listeners = {
        "pageerror": lambda error: troubles.append(error),
        "console": lambda message: troubles.append(message.text),
        "request": lambda request: (
            request.url.startswith(path.as_uri()) or troubles.append(request.url)
        ),
    }

    def show(run, *games, width=1200, height=900, scheme="light", own=None):
        pages = Report(run, [game.id for game in games], owners=[own] if own else [])
        path.write_bytes(pages.for_entrant(own) if own else pages.for_everyone())
        tab.set_viewport_size({"width": width, "height": height})
        tab.emulate_media(color_scheme=scheme)
        tab.goto(path.as_uri())
        tab.locator("#viewer[data-game]").wait_for()
        return tab

    for name, listener in listeners.items():
        tab.on(name, listener)
    yield show
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert troubles == []


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    folder = tmp_path_factory.mktemp("club")
    four = {"players": 4, "extras": ["wheel", "destroy"], "max_rounds": 60}
    variants = [
        "smf",
        {"game": "starr", "rules": {"max_rounds": 60}},
        {"game": "more-war", "name": "<i>four</i>", "rules": four},
    ]
    bots = [{"use": "random", "name": name} for name in HOSTILE_NAMES]
    bots += ["random", tripper(folder, HOSTILE_ABOUT, HOSTILE_MESSAGE)]
    return play(folder, variants, bots, name="</title><h1>club", deals=3)
