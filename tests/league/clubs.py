"""Leagues for the tests: one that is stepped by hand in this process, and one that is served."""

import csv
import html
import io
import json
import re
import signal
import socket
import subprocess
import urllib.request
import zipfile
from contextlib import contextmanager
from pathlib import Path

import yaml
from support import ARENA, games, invoke, wait_for

from arena.config.plan import read_contests
from arena.league import contests, enrolment, entrants, members, uploads, versions
from arena.league.engine import Engine
from arena.league.opening import apply_config
from arena.league.site import create_site
from arena.league.standings import live_standings
from arena.league.store import League

SHORT_SMF = {"game": "smf", "name": "smf", "rules": {"max_rounds": 12}}


def bot(choose="return self.rng.choice(view.legal)", top=""):
    """Its `choose` starts on line 4."""
    body = "\n".join(f"        {line}" for line in choose.splitlines())
    return (
        f"import arena\nclass Mine(arena.Bot):\n    def choose(self, view):\n{body}\n{top}".encode()
    )


RANDOM = bot()
HIGH, LOW = bot("return view.legal[-1]"), bot("return view.legal[0]")
BROKEN = bot("return 1 / 0")
# It fails against an opponent that spends its high cards first, as the check's never does.
RARELY_BROKEN = bot(
    "print('private output')\n"
    "self.tops = getattr(self, 'tops', '') + view.opponent_may_hold[-1:]\n"
    "if self.tops == 'AAKKQQJ':\n"
    "    raise ValueError('private message')\n"
    "return view.legal[0]"
)


def write_config(folder, **config):
    config = {"variants": [SHORT_SMF], "bots": ["random", "highest"], "deals": 6, **config}
    path = Path(folder, "contest.yaml")
    path.write_text(yaml.safe_dump(config), encoding="utf-8")
    return path


def new_link(league, name, *, organiser=False, role="member"):
    again = members.named(league, name) is not None
    return enrolment.invite(league, name, "organiser" if organiser else role, again=again)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", page)).split())


def secret_of(link):
    return re.split("[/#]", link)[-1]


class Club:
    """Nothing happens until `check` or `play` is called."""

    def __init__(self, folder, **config):
        self.config, self.data = write_config(folder, **config), Path(folder, "league")
        self.warnings = []
        plans = read_contests(self.config)
        self.league = League(self.data, create=True)
        apply_config(self.league, plans, None, self.warnings.append)
        self.league.set("address", "http://localhost")
        self.engine = Engine(self.league, plans, self.warnings.append, workers=1)
        self.live = next(iter(self.engine.contests.values()))
        self.contest = self.live.contest
        self.site = create_site(self.engine, {"smf": RANDOM.decode()})

    def member(self, name):
        return members.find(self.league, name=name) or enrolment.add(self.league, name)

    def entrant(self, name):
        return entrants.of_member(self.contest, self.member(name))

    def at(self, name):
        """Make this contest the one that the other methods are about."""
        self.contest = contests.called(contests.listed(self.league), name)
        self.live = self.engine.contests[self.contest.id]
        return self

    def upload(self, name, source, file="bot.py"):
        return uploads.upload(self.contest, self.member(name), file, source)[0]

    def enter(self, name, source, file="bot.py"):
        """The version, once it is checked."""
        version = self.upload(name, source, file)
        self.engine.check_uploads()
        return versions.numbered(self.league, version.entrant, version.number)

    def play(self):
        self.engine.check_uploads()
        self.engine.play_games()
        self.engine.keep_score()
        self.engine.read_final()

    def play_final(self):
        which = ["--contest", self.contest.name] if self.contest.name else []
        played = invoke("league", "final", "--data", self.data, "--workers", 1, *which)
        assert played.exit_code == 0, played.stderr
        self.play()
        return played.stdout

    def rows(self, variant="smf"):
        return {row.bot: row for row in live_standings(self.contest).standings.variants[variant]}

    def visitor(self, name=None, **role):
        link = name and new_link(self.league, name, **role)
        return Visitor(self.site, link)


class Visitor:
    """A browser without scripts, which has followed a link if it has one."""

    def __init__(self, site, link):
        self.client, self.secret = site.test_client(), link and secret_of(link)
        self.get, self.token = self.client.get, ""
        if link:
            self.load(self.follow(link).location)

    def load(self, path):
        """Open a page, whose forms can then be posted."""
        self.token = re.search(r'name="csrf_token" value="(.*?)"', self.get(path).text)[1]

    def follow(self, link):
        self.load("/join/")
        return self.post("/join", link=link)

    def text(self, path):
        response = self.get(path)
        assert response.status_code == 200, response.text
        return response.text

    def post(self, path, file=None, name="bot.py", **form):
        form |= {"file": (io.BytesIO(file), name)} if file is not None else {}
        return self.client.post(path, data={"csrf_token": self.token, **form})

    def answer_to(self, *request, **form):
        """The page that a form leads on to."""
        return self.text(self.post(*request, **form).location)

    def api(self, method, path, data=None):
        headers = {"Authorization": f"Bearer {self.secret}"} if self.secret else {}
        return self.client.open(path, method=method, data=data, headers=headers)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Served:
    """The real command, on a free port of the loopback."""

    def __init__(self, config, data, *flags, port=0, **options):
        self.port = port
        self.data, self.log = Path(data), Path(f"{Path(data).absolute()}.log")
        command = [*ARENA, "league", "serve", config, "--data", data, "--port", port, *flags]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, **options
            )

    def wait(self):
        def announced():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"are at http://[\w.]+:?(\d*)/", self.log.read_text())

        announced_port = wait_for(announced)[1]  # with a `url`, that is the proxy's
        self.port = self.port or announced_port
        self.address = f"http://127.0.0.1:{self.port}"
        self.fetch("/site.css")
        self.league = League(self.data)
        self.contest = contests.listed(self.league)[0]
        return self

    @property
    def organiser_link(self):
        return re.search(r"http\S+/join/\S+", self.log.read_text())[0]

    def invite(self, name):
        return new_link(self.league, name)

    def entrant(self, name):
        return entrants.of_member(self.contest, members.find(self.league, name=name))

    def fetch(self, path, link=None, data=None):
        headers = {"Authorization": f"Bearer {secret_of(link)}"} if link else {}
        request = urllib.request.Request(self.address + path, data, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=60) as response:
            return response.read()

    def upload(self, link, source):
        return self.fetch("/api/versions", link, source)

    def rests(self):
        return not versions.waiting(self.league) and live_standings(self.contest).standings.finished

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


@contextmanager
def served(config, data, *flags, **options):
    server = Served(config, data, *flags, **options)
    try:
        yield server.wait()
    finally:
        server.stop()


def assert_whole(server, acknowledged):
    """Every acknowledged upload is checked, every pair has just its deals, and all verifies."""
    wait_for(server.rests, 120)
    for (name, number), source in acknowledged.items():
        version = versions.numbered(server.league, server.entrant(name).id, number)
        assert version.status == "passed", version
        assert versions.path_of(server.league, version.id, version.file).read_bytes() == source
    standings = live_standings(server.contest).standings
    met = [m.games for row in standings.analysis["smf"].crosstable.values() for m in row.values()]
    assert set(met) == {2 * server.contest.deals}
    runs = list(server.data.glob("runs/*/*"))
    found = json.loads(invoke("verify", server.data, "--format", "json").stdout)
    assert found["games"] == standings.games
    assert found["games"] + found["superseded"] == sum(len(games(run)) for run in runs)
