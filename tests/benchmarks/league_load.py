"""A served league under load, on the loopback. See docs/reference/league.md.

Stored games are copies of one real match, kept through the league's own code. They are counted
and laid out as real ones are, and would not verify.
"""

import json
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from random import Random
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[1] / "league"))

import psutil
from clubs import Club, bot, served, write_config
from support import wait_for

from arena.engine.probe import ProbeResult
from arena.league import matches, members, store, versions
from arena.league.matches import BookedMatch
from arena.league.uploads import read_upload
from arena.results.manifest import Finding

MEMBERS, DEALS, AT_ONCE = 200, 25, 40
SIZES = 10_000, 1_000_000
REQUESTS, WATCHED_SECONDS = 300, 60


def source(number):
    return bot(f"return view.legal[{number} % len(view.legal)]")


def enter_unchecked(club, number):
    version = club.upload(f"Student {number:03} Placeholder-Longname", source(number))
    entrant = read_upload(versions.path_of(club.league, version.id, version.file), "")
    versions.admit(
        club.league, version, entrant.hash, entrant.hash, {"smf": ProbeResult(Finding())}
    )


def fill(folder, members_wanted, games, **config):
    """Pairs get one match each, in a shuffled order, until `games` are stored."""
    folder.mkdir()
    club = Club(folder, **config)
    club.league.sql("PRAGMA synchronous = OFF")
    for number in range(members_wanted):
        enter_unchecked(club, number)
    players, plan = versions.playing(club.contest), club.live.plan
    match = BookedMatch(plan.variants[0], players[:2], plan.entrants, "1", DEALS)
    with club.engine.new_runner(club.live.plan) as runner:
        [played] = runner.play([match.chunk()])
    pairs = list(combinations(players, 2))
    Random(1).shuffle(pairs)
    for number, pair in enumerate(pairs[: games // (2 * DEALS)]):
        copy = BookedMatch(match.variant, pair, match.entrants, str(number), DEALS)
        matches.keep(club.contest, plan, copy, played)
    return club


def timed(server, path="/"):
    began = time.perf_counter()
    server.fetch(path)
    return time.perf_counter() - began


def stored(server):
    return 2 * server.league.value("SELECT sum(deals) FROM matches")


def megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


def upload_at_once(server):
    names = [m.name for m in members.everyone(server.league) if m.role == "member"][:AT_ONCE]
    links, began = list(map(server.invite, names)), time.monotonic()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        sent = list(pool.map(server.upload, links, map(source, range(1000, 1000 + AT_ONCE))))
    acknowledged = time.monotonic() - began
    wait_for(lambda: not versions.waiting(server.league), 600)
    seconds = time.monotonic() - began
    asked = (f"/api/versions/{json.loads(receipt)['version']}" for receipt in sent)
    passed = sum(b'"status":"passed"' in server.fetch(*ask) for ask in zip(asked, links))
    print(f"{AT_ONCE} uploads: kept in {acknowledged:.1f} s, {passed} passed in {seconds:.1f} s")


def large_league(root):
    clubs = [fill(root / str(games), MEMBERS, games, deals=100) for games in SIZES]
    with ExitStack() as stack:
        servers = [stack.enter_context(served(c.config, c.data, "--workers", 2)) for c in clubs]
        before, times, memory = list(map(stored, servers)), ([], []), ([], [])
        for _ in range(REQUESTS):
            for server, taken, used in zip(servers, times, memory):
                taken.append(timed(server))
                used.append(megabytes(server))
            time.sleep(WATCHED_SECONDS / REQUESTS)
        for server, was, taken, used in zip(servers, before, times, memory):
            thirds = (max(used[n * REQUESTS // 3 :][: REQUESTS // 3]) for n in range(3))
            print(
                f"{was:,} games, and {stored(server) - was:,} more while watched: the page takes "
                f"{1000 * median(taken):.1f} ms ({1000 * sorted(taken)[-REQUESTS // 20]:.0f} at "
                f"the 95th percentile); peak MB by thirds: {', '.join(f'{m:.0f}' for m in thirds)}"
            )
        print(f"ratio of the medians: {median(times[1]) / median(times[0]):.2f}", flush=True)
        servers[0].stop()
        upload_at_once(servers[1])


def newcomer(root):
    """Whole games of smf, in a league that is busy with them."""
    settings = {"variants": ["smf"], "deals": 100}
    club = fill(root / "class", 38, 40 * 39 * DEALS, **settings)
    with served(write_config(root / "class", **settings), club.data) as server:
        link, began = server.invite("Student New"), time.monotonic()
        server.upload(link, bot())
        wait_for(lambda: server.entrant("Student New").playing)
        print(f"a newcomer among 40: checked in {time.monotonic() - began:.1f} s", end="")
        version = server.entrant("Student New").playing
        query = "SELECT row ->> 'games' FROM ratings WHERE player = ?"
        for what, games in ("rated", 1), ("rated against all", 40 * 10):
            wait_for(lambda: (server.league.value(query, version) or 0) >= games, 300)  # noqa: B023
            print(f", {what} in {time.monotonic() - began:.1f} s", end="")
        print(flush=True)


def main():
    root = Path(tempfile.mkdtemp())
    store.write_whole = Path.write_bytes  # filling a league need not wait for the disk
    store._sync = lambda folder: None
    try:
        newcomer(root)
        large_league(root)
    finally:
        shutil.rmtree(root)


if __name__ == "__main__":
    main()
