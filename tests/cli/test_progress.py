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
        # The first task also compiles, for a minute.
        assert {shown_at(60 + 10 * n, done=10 + n) for n in range(1, 8)} == {""}
        assert shown_at(140, done=18) == "about 0:02:00 left"
        assert shown_at(146) == "about 0:01:54 left"
        assert shown_at(260, done=30) == shown_at(260, done=0) == ""
        assert [shown_at(260 + n, done=n) for n in range(1, 9)][-1] == "about 0:00:22 left"
