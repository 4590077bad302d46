import psutil
import pytest
from clubs import LOW, assert_whole, served, write_config
from engine.test_cluster import cluster  # noqa: F401
from support import invoke


@pytest.mark.slow
def test_it_plays_on_a_cluster(here, cluster):  # noqa: F811
    address, _ = cluster
    with served(write_config(here), "league", "--cluster", address) as server:
        server.upload(server.invite("Student A"), LOW)
        assert_whole(server, {("Student A", 1): LOW})
        own = psutil.Process(server.process.pid).children()
        assert not any("arena.engine.workers" in " ".join(p.cmdline()) for p in own)
        assert invoke("league", "final", "--data", "league", "--cluster", address).exit_code == 0
