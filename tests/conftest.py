import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import Phase, settings

# The test processes already share the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# They, and the processes that they start, share what any of them has compiled.
os.environ.setdefault("MOTORLEARN_COMPILED", str(Path(sys.prefix) / "compiled"))

# Each full collection goes through every program that JAX has traced so far.
gc.set_threshold(100_000, 20, 100)

# Shrinking a failure that compiles a model each time would take many minutes.
settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data in ../shared is absent")
    return SHARED_DATA


@pytest.fixture(scope="module")
def simple_noise():
    """For a module about the textbook likelihood, or about nothing that noise bears on."""
    import motorlearn as ml
    import motorlearn.cli  # now, so that the commands keep their own default
    from motorlearn.fitting.options import FitOptions
    from motorlearn.planning.options import PeopleOptions, PlanOptions

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(ml.league.__kwdefaults__, "noise", "simple")
        for options in (FitOptions, PeopleOptions, PlanOptions):
            defaults = ["simple" if x == "habits" else x for x in options.__init__.__defaults__]
            patch.setattr(options.__init__, "__defaults__", tuple(defaults))
        yield


@pytest.fixture
def few_resamples(monkeypatch):
    monkeypatch.setattr("motorlearn.inference.intervals.bootstrap.RESAMPLES", 20)


@pytest.fixture
def few_starts(monkeypatch):
    """For directional fits whose search is not what is tested."""
    monkeypatch.setattr("motorlearn.inference.optimize.search.STARTS_FOR_WEIGHTS", 2)


@pytest.fixture
def command(monkeypatch, capsys, tmp_path_factory):
    """Run `motorlearn` in this process; gives its exit status and all that it printed."""
    from motorlearn.cli import main

    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: cache)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["motorlearn", *map(str, arguments)])
        monkeypatch.setattr("os.environ", os.environ.copy())
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, "".join(capsys.readouterr())

    return run
