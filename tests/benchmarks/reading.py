"""That reading a class is linear in time and flat in memory, as ratios measured in one run.

python tests/benchmarks/reading.py
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "submissions"))

from downloads import SYSTEMS, bot, save, zipped

from arena.config.plan import read_plan

MOST_TIME = 15
MOST_MEMORY = 1.2


def lone_files(people):
    return {f"{person}.py": files["bot.py"] for person, files in people.items()}


def read(path, entrants):
    plan = read_plan({"variants": "smf", "bots": str(path)})
    assert len(plan.entrants) == entrants


def seconds(folder, layout, form, size):
    people = {f"Student {number}": {"bot.py": bot(number)} for number in range(size)}
    path = save(folder / f"{size}{form}", layout(people))
    times = []
    for _ in range(3):
        began = time.process_time()
        read(path, size)
        times.append(time.process_time() - began)
    return min(times)


def peak_bytes(folder, size):
    work = {"work.zip": zipped({"bot.py": bot(), "weights": bytes(20_000_000)})}
    path = save(folder / f"{size}.zip", SYSTEMS["canvas"]({f"S{n}": work for n in range(size)}))
    tracemalloc.start()
    read(path, size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


if __name__ == "__main__":
    met = True
    for name, layout in {"lone files": lone_files, **SYSTEMS}.items():
        for form in "", ".zip":
            with tempfile.TemporaryDirectory() as folder:
                few, many = (seconds(Path(folder), layout, form, size) for size in (100, 1000))
            print(f"{name}{form}: 1,000 entries take {many:.2f} s, {many / few:.1f} times 100")
            met &= many / few <= MOST_TIME
    with tempfile.TemporaryDirectory() as folder:
        few, many = (peak_bytes(Path(folder), size) for size in (4, 40))
    print(f"40 entries of 20 MB peak at {many / 1e6:.0f} MB, {many / few:.2f} times 4")
    sys.exit(not (met and many / few <= MOST_MEMORY))
