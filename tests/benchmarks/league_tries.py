"""A league's pages while 40 members try bots at once, on the loopback: docs/reference/league.md.

The league plays its own games all the while. Spells with and without tries take turns.
"""

import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[1] / "league"))

from clubs import served
from desks import Browser, Tab
from league_load import fill

MEMBERS, ROUNDS, QUIET_SECONDS = 40, 3, 4
PAGES = "/", "/me", "/me/editor", "/rules", "/matches"
TARGET_MS = 100


def try_once(tab):
    """As the page's script does: it saves, and asks less often while others are ahead."""
    began = time.monotonic()
    asked = tab.type(tab.files["bot.py"] + f"# {tab.name}\n").ask("sniper")
    tab.save()
    answer = tab.wait(asked, lambda answer: min(0.25 * (1 + answer.get("ahead", 0) / 2), 2))
    assert "in 20 games" in answer["html"], answer["html"]
    return time.monotonic() - began


def read_pages(reader, times, until):
    while not until():
        for path in PAGES:
            began = time.perf_counter()
            assert reader.get(path).status_code == 200
            times[path].append(1000 * (time.perf_counter() - began))
            time.sleep(0.05)


def measure(server, names):
    reader = Browser(server, names[-1])
    tabs = [Tab(Browser(server, names[n]), "?starter=smf", f"tab{n}") for n in range(MEMBERS)]
    quiet, busy, alone, together = defaultdict(list), defaultdict(list), [], []
    for path in PAGES:  # the first of each compiles its templates
        reader.get(path)
    with ThreadPoolExecutor(MEMBERS) as pool:
        for _ in range(ROUNDS):
            end = time.monotonic() + QUIET_SECONDS
            read_pages(reader, quiet, lambda end=end: time.monotonic() > end)
            alone.append(try_once(tabs[0]))
            tries = [pool.submit(try_once, tab) for tab in tabs]
            read_pages(reader, busy, lambda tries=tries: all(each.done() for each in tries))
            together += [each.result() for each in tries]
    return quiet, busy, alone, together


def report(quiet, busy, alone, together):
    print("page          no tries: median   40 tries: median   95th percentile   slowest (ms)")
    for path in PAGES:
        figures = median(quiet[path]), median(busy[path]), high(busy[path]), max(busy[path])
        print(f"{path:12}" + "".join(f"{figure:18.0f}" for figure in figures))
    print(f"a try alone: {', '.join(f'{seconds:.1f}' for seconds in alone)} s")
    print(f"{MEMBERS} at once: median {median(together):.1f} s, the last {max(together):.1f} s")
    return max(map(high, busy.values())) < TARGET_MS


def high(times):
    return quantiles(times, n=20, method="inclusive")[-1]


def main():
    with tempfile.TemporaryDirectory() as root:
        settings = {"variants": ["smf"], "bots": ["random", "sniper"], "deals": 1000}
        club = fill(Path(root, "class"), MEMBERS + 1, 10_000, **settings)
        names = [f"Student {number:03} Placeholder-Longname" for number in range(MEMBERS + 1)]
        with served(club.config, club.data) as server:
            matches = "SELECT count(*) FROM matches"
            before = server.league.value(matches)
            is_met = report(*measure(server, names))
            print(f"meanwhile the league played {server.league.value(matches) - before} matches")
    sys.exit(0 if is_met else f"a page took over {TARGET_MS} ms")


if __name__ == "__main__":
    main()
