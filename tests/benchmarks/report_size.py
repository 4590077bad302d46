"""The size, CPU time and peak memory of `arena report` on very large runs.

    python tests/benchmarks/report_size.py FOLDER [NAME...]

The runs are played into FOLDER and kept, so a second call measures only the reports. Give
names from RUNS to measure only those.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import arena


def crowd(bots):
    return [{"use": "random", "name": f"entrant-{number:03}"} for number in range(bots)]


def play(config, out):
    arena.run(config, out=out, isolation="none", workers=1)


SHORT_SMF = {"game": "smf", "rules": {"max_rounds": 3, "at_limit": "most_cards"}}
RUNS = {
    "200-bots-small": {"variants": [SHORT_SMF], "bots": crowd(200), "deals": 3},
    "200-bots-million": {"variants": [SHORT_SMF], "bots": crowd(200), "deals": 26},
    # With this seed the one deal lasts 44,472 rounds, whoever plays it.
    "long-more-war": {"variants": ["more-war-basic"], "bots": crowd(30), "deals": 1, "seed": 91},
}

if __name__ == "__main__":
    for name in sys.argv[2:] or RUNS:
        run, config = Path(sys.argv[1], name), RUNS[name]
        if not (run / "standings.json").exists():
            # Elsewhere, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(play, {"name": name, "seed": 1} | config, run).result()
        command = [sys.executable, "-c", "from arena.cli import main; main()", "report", str(run)]
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
        assert status == 0
        with (run / "games.jsonl").open("rb") as log:
            games = sum(1 for _ in log)
        print(
            f"{name}: {games:,} games, {(run / 'report.html').stat().st_size / 1e6:.2f} MB, "
            f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB peak",
            flush=True,
        )
