import pytest


def pytest_generate_tests(metafunc):
    """A search runs the `QUICK_SEEDS` of its module, unless --seeds gives others."""
    if "seed" in metafunc.fixturenames:
        given = metafunc.config.getoption("seeds")
        seeds = range(*map(int, given.split(":"))) if given else metafunc.module.QUICK_SEEDS
        metafunc.parametrize("seed", seeds)


@pytest.fixture(autouse=True)
def small_tables_use_threads(monkeypatch):
    monkeypatch.setattr("bosky.ensembles.boosting.plan.CELLS_PER_THREAD", 1)
