"""The real commands, against a served league on the loopback."""

import http.client
import json
import re
import resource
import signal
import subprocess
import sys
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from random import Random

import psutil
import pytest
from clubs import BROKEN, HIGH, LOW, Served, assert_whole, bot, free_port, served, write_config
from desks import Browser, Tab
from support import ROOT, command, invoke, is_alive, wait_for, write

from arena.league import versions
from arena.league.standings import live_standings

pytestmark = pytest.mark.slow


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path, league={"upload_mb": 1, "uploads_per_day": 1000})


def variation(number):
    return bot(f"return view.legal[{number} % len(view.legal)]")


def test_pages_are_served_while_a_whole_class_waits_to_save(config, here):
    with served(config, "league") as server:
        tabs = [Tab(Browser(server, f"Student {n}"), name=f"tab{n}") for n in range(12)]
        with ThreadPoolExecutor(len(tabs)) as pool:
            with server.league.transaction():  # so that every save has to wait
                saves = [pool.submit(tab.type(LOW).save) for tab in tabs]
                for _ in range(20):
                    assert b"Standings" in server.fetch("/")
                assert not any(save.done() for save in saves)
            assert all(save.result().was for save in saves)
        assert server.league.value("SELECT count(*) FROM drafts") == len(tabs)


def test_submit_exits_with_0_1_or_2(config, here):
    with served(config, "league") as server:
        link = command("league", "invite", "Student A", "--data", "league").stdout.removesuffix(
            "\n"
        )
        assert link.startswith(f"{server.address}/join/")
        write("mine/bot.py", "import helper\n" + LOW.decode())
        write("mine/helper.py", "")
        passed = invoke("submit", "mine", "--link", link)
        assert (passed.exit_code, "Version 1 now plays" in passed.stderr) == (0, True)
        old_style = link.replace("#", "")
        assert "version 1 again" in invoke("submit", "mine", "--link", old_style).stderr
        failed = invoke("submit", write("broken.py", BROKEN.decode()), "--link", link)
        assert failed.exit_code == 1
        assert "broken.py:4" in failed.stdout
        assert "Version 1 still plays" in failed.stderr
        large = invoke("submit", write("large.py", "#" * 1_100_000), "--link", link)
        assert (large.exit_code, "limit of 1 MB" in large.stderr) == (1, True)
        assert invoke("submit", write("empty.py", ""), "--link", link).exit_code == 1
        for path, bad in [
            ("nowhere.py", link),
            ("mine", link[:-1]),
            ("mine", server.address),
            ("mine", server.organiser_link),
        ]:
            assert invoke("submit", path, "--link", bad).exit_code == 2

        wait_for(server.rests)
        rows = json.loads(invoke("standings", "league", "--format", "json").stdout)["variants"]
        assert {(r["bot"], r["version"], r["games"]) for r in rows["smf"]} == {
            (name, 1, 24) for name in ("Student A", "random", "highest")
        }
        assert ",version\n" in invoke("standings", "league", "--format", "csv").stdout
        assert (
            "already being served"
            in command("league", "serve", config, "--data", "league", "--port", 0).stderr
        )
        with suppress(urllib.error.HTTPError):  # the page that signs in has an error's status
            server.fetch(old_style.removeprefix(server.address))
    assert invoke("submit", "mine", "--link", link).exit_code == 2
    assert server.log.read_text().count("/join/") == 1
    with served(config, "league") as server:
        assert "/join/" not in server.log.read_text()


def test_submit_needs_no_extra(config, here):
    blocked = "import sys; sys.modules.update(flask=None, waitress=None, limits=None)\n"
    script = blocked + "import arena.cli; arena.cli.main()"

    def arena(*arguments):
        return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)

    with served(config, "league") as server:
        mine = write("mine.py", LOW.decode())
        assert arena("submit", mine, "--link", server.invite("Student A")).returncode == 0
    assert b"'league' extra" in arena("league", "serve", config, "--data", "league").stderr


def test_it_listens_on_the_loopback_and_refuses_a_large_body_before_it_comes(config, here):
    with served(config, "league") as server:
        listening = psutil.Process(server.process.pid).net_connections()
        assert {c.laddr.ip for c in listening if c.status == "LISTEN"} == {"127.0.0.1"}
        for path in "/api/versions", "/organiser/download":
            with closing(http.client.HTTPConnection("127.0.0.1", int(server.port), timeout=5)) as c:
                c.request("POST", path, headers={"Content-Length": "50000000"})
                assert c.getresponse().status == 413


def test_submit_tells_the_deadline_in_the_members_own_time(tmp_path, here, monkeypatch):
    config = write_config(tmp_path, league={"deadline": "2101-05-17 23:59 America/Chicago"})
    with served(config, "league") as server:
        monkeypatch.setenv("TZ", "Asia/Tokyo")
        submit = "submit", write("mine.py", LOW.decode()), "--link", server.invite("Student A")
        assert re.search(
            r"close on 18 May 2101, 13:59 JST, in [\d,]+ days", command(*submit).stderr
        )
        server.contest.set(deadline=0.0)
        late = command(*submit)
        assert (late.returncode, "closed on 1 Jan 1970, 09:00 JST" in late.stderr) == (1, True)


@pytest.mark.parametrize(
    ("league", "flags", "believed"),
    [
        ({"url": "http://league.test"}, [], True),
        ({}, ["--proxy", "127.0.0.2"], True),
        ({"url": "http://league.test"}, ["--proxy", "127.0.0.3"], False),
        ({}, [], False),
    ],
)
def test_visitors_through_a_proxy_elsewhere_have_a_limit_each(tmp_path, league, flags, believed):
    """127.0.0.2 stands for the proxy's machine."""

    def bad_link(visitor, proxy="127.0.0.2"):
        headers = {"Authorization": "Bearer wrong", "X-Forwarded-For": f"10.9.9.9, {visitor}"}
        client = http.client.HTTPConnection("127.0.0.1", port, source_address=(proxy, 0))
        with closing(client):
            client.request("GET", "/api/me", headers=headers)
            return client.getresponse().status

    port = free_port()
    with served(write_config(tmp_path, league=league), tmp_path / "league", *flags, port=port):
        assert [bad_link("192.0.2.1") for _ in range(31)] == [403] * 30 + [429]
        assert bad_link("192.0.2.2") == (403 if believed else 429)
        assert bad_link("192.0.2.1", proxy="127.0.0.4") == 403


def test_a_slow_bot_holds_up_nobody(tmp_path):
    with served(write_config(tmp_path, deals=50), tmp_path / "league") as server:
        slow = bot("time.sleep(0.15)\nreturn view.legal[0]", top="import time")
        for name in "Student A", "Student X", "Student Y":
            server.upload(server.invite(name), slow)
        server.upload(server.invite("Student B"), HIGH)
        wait_for(lambda: server.entrant("Student B").playing)
        assert len(versions.waiting(server.league)) == 3
        wait_for(lambda: not versions.waiting(server.league), 120)
        server.upload(server.invite("Student C"), LOW)

        def games_of_c():
            met = (
                live_standings(server.contest)
                .standings.analysis["smf"]
                .crosstable.get("Student C", {})
            )
            return {other: meeting.games for other, meeting in met.items()}

        wait_for(lambda: games_of_c().get("Student B") == 100, 120)
        assert games_of_c().get("Student A", 0) < 50


def test_after_kill_9_at_any_moment_nothing_is_lost_doubled_or_stuck(config, here):
    rng, acknowledged, links = Random(1), {}, {}

    def keep_uploading(server, name, first):
        for number in range(first, first + 8):
            with suppress(OSError, http.client.HTTPException):
                source = variation(number)
                acknowledged[name, json.loads(server.upload(links[name], source))["version"]] = (
                    source
                )
            time.sleep(0.2)

    for attempt in range(8):
        early = Served(config, "league")  # this one is killed while it starts
        time.sleep(rng.uniform(0.3, 1.2))
        early.stop(signal.SIGKILL)
        with served(config, "league") as server, ThreadPoolExecutor() as pool:
            links = links or {name: server.invite(name) for name in ("A", "B", "C")}
            for name in list(links)[: 3 * (attempt % 2) + 1]:
                pool.submit(keep_uploading, server, name, 100 * attempt)
            time.sleep(rng.uniform(0.1, 3))
            children = psutil.Process(server.process.pid).children(recursive=True)
            server.stop(signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, children)))  # noqa: B023
    assert len(acknowledged) > 8
    with served(config, "league") as server:
        assert_whole(server, acknowledged)


@pytest.mark.parametrize("restart", [False, True])
def test_a_full_disk_loses_nothing_and_blames_no_bot(tmp_path, restart):
    """To the server, a limit of 0 on its files' sizes is a disk on which every write fails."""
    config, data = write_config(tmp_path, deals=300), tmp_path / "league"
    with served(config, data) as server:
        links = {name: server.invite(name) for name in "ABCDEFG"}
        acknowledged = {(name, 1): variation(ord(name)) for name in "ABCDEF"}
        for (name, _), source in acknowledged.items():
            server.upload(links[name], source)
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
        with pytest.raises(urllib.error.HTTPError) as refusal:
            server.upload(links["G"], LOW)
        assert refusal.value.code == 507
        assert b"nothing was kept" in refusal.value.read()
        time.sleep(5)
        assert b"Standings" in server.fetch("/")
        if not restart:
            for process in [own := psutil.Process(server.process.pid), *own.children()]:
                with suppress(ProcessLookupError):
                    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
            assert_whole(server, acknowledged)
            return
        server.stop(signal.SIGKILL)
    with served(config, data) as server:
        assert_whole(server, acknowledged)
        assert not versions.versions_of(server.league, server.entrant("G").id)


def test_a_backup_of_a_busy_league_can_be_served(tmp_path):
    config, copy = write_config(tmp_path, deals=200), tmp_path / "backup"
    with served(config, tmp_path / "league") as server:
        for name in "ABC":
            server.upload(server.invite(name), variation(ord(name)))
        wait_for(lambda: server.league.value("SELECT count(*) > 3 FROM matches"))
        assert invoke("league", "backup", copy, "--data", server.data).exit_code == 0
    with served(config, copy) as server:
        assert_whole(server, {(name, 1): variation(ord(name)) for name in "ABC"})


def test_the_shipped_config_has_its_house_bots_playing_on_the_page(here):
    with served(ROOT / "configs/league.yaml", "league") as server:
        wait_for(lambda: b"tracker<" in server.fetch("/"))
