import runpy
import sys
from types import SimpleNamespace

import pytest

from arena.config.shipped import BOTS_FOLDER


@pytest.fixture(scope="session")
def cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("solver-cache")


@pytest.fixture(autouse=True)
def own_cache(cache_folder, monkeypatch):
    monkeypatch.setenv("ARENA_CACHE_DIR", str(cache_folder))


@pytest.fixture
def table():
    """The exact solution of smf-small, worked out by the first test to ask."""
    from smf_tables import SMALL

    from arena.lab.solver.solutions import solution

    return solution(SMALL)


@pytest.fixture(scope="session")
def nash():
    """The bot's class and modules, imported as its host would."""
    folder = BOTS_FOLDER / "nash"
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        bot = runpy.run_path(str(folder / "bot.py"))["Nash"]
    names = [path.stem for path in folder.glob("*.py") if path.stem != "bot"]
    helpers = {name: sys.modules.pop(name) for name in names}
    return SimpleNamespace(bot=bot, folder=folder, **helpers)
