import io
from functools import partial

from rich.console import Console
from rich.progress import Progress

from motorlearn.cli import terminal


def test_the_time_left_follows_the_pace_of_this_run(monkeypatch):
    now, bars = [0.0], []

    def progress(*columns, **options):
        bars.append(Progress(*columns, get_time=lambda: now[0], auto_refresh=False, **options))
        return bars[0]

    def shown_at(seconds, done=None):
        now[0] = seconds
        if done is not None:
            executor.progress("Fitting", done, 30)
        return str(bars[0].columns[-1].render(bars[0].tasks[-1]))

    monkeypatch.setattr(terminal, "Progress", progress)
    monkeypatch.setattr(terminal, "Console", partial(Console, file=io.StringIO()))
    with terminal.working() as executor:
        assert shown_at(0, done=10) == ""  # a run that was interrupted left these
        assert shown_at(20, done=12) == ""
        assert shown_at(50, done=15) == "about 0:02:30 left"
        assert shown_at(56) == "about 0:02:24 left"
        assert shown_at(200, done=30) == shown_at(200, done=0) == ""
        assert shown_at(205, done=5) == "about 0:00:25 left"
