import pytest
from engine.test_cluster import cluster  # noqa: F401
from support import invoke, needs_sandbox


@needs_sandbox
@pytest.mark.slow
def test_a_cluster_finds_the_same_answer(here, cluster):  # noqa: F811
    words = "tune", "mcts", "--variant", "smf-small", "--param", "steps=1:40"
    words += "--against", "random", "--budget", 30, "--seed", 1, "--format", "json"
    spread = invoke(*words, "--cluster", cluster[0])
    assert spread.exit_code == 0
    assert spread.stdout == invoke(*words, "--workers", 1, "--isolation", "none").stdout
