"""Small real runs for the tests of the report."""

import base64
import gzip
import html
import json
import re

import arena
from arena.reports.html.page import Report
from arena.results.run import Run

TRIPPER = """
from arena import Bot

class Tripper(Bot):
    {about!r}

    games = ("smf",)

    def choose(self, view):
        if view.round == 4 and self.rng.random() < 0.4:
            raise ValueError({message!r})
        return self.rng.choice(view.legal)
"""


def play(folder, variants=("smf",), bots=("random", "sniper", "thrifty"), **config):
    config = {
        "name": "club",
        "seed": 5**40,
        "deals": 5,
        "variants": [*variants],
        "bots": [*bots],
    } | config
    return Run(arena.run(config, out=folder / "run", isolation="none", workers=1).path)


def report_page(run, **options):
    return Report(run, **options).for_everyone()


def tripper(folder, about="Trips.", message="tripped"):
    path = folder / "tripper.py"
    path.write_text(TRIPPER.format(about=about, message=message))
    return str(path)


def crowd(size):
    return [{"use": "random", "name": f"bot-{number}"} for number in range(size)]


def rewrite_log(run, change):
    path = run.path / "games.jsonl"
    games = change([json.loads(line) for line in path.read_text().splitlines()])
    path.write_text("".join(json.dumps(game) + "\n" for game in games))


def unpack(text):
    return json.loads(gzip.decompress(base64.b64decode(text)))


def replays(page):
    """The games in a page, by id."""
    found = re.findall(rb'id="replay-(\w+)">([^<]*)<', page)
    return {id.decode(): unpack(text) for id, text in found}


def everything_in(page):
    """A page's bytes as text to search: escapes undone, and whatever is packed unpacked."""
    text = page.decode()
    packed = r"H4sI[A-Za-z0-9+/]+=*"  # how gzip starts, in base 64
    data = [json.dumps(unpack(found), ensure_ascii=False) for found in re.findall(packed, text)]
    plain = html.unescape(re.sub(packed, "", text))
    plain = re.sub(r"\\u([0-9a-f]{4})", lambda found: chr(int(found[1], 16)), plain)
    return "\n".join([plain, *data])


HOSTILE_NAMES = ["</script><img src=x onerror=hit()>", "\"'><svg onload=hit()>{{7*7}}", "W" * 90]
HOSTILE_ABOUT = "</p><iframe srcdoc=x></iframe> &amp; <!--"
HOSTILE_MESSAGE = "</pre><script>hit()</script>\x1b[2J\u202e"
