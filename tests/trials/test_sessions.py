"""Days stay in order, a night is never guessed, and the unit of time is never assumed."""

import numpy as np
import pandas as pd
import pytest

from motorlearn import read

RESPONSES = np.arange(12.0)
WITHIN = [np.nan, *[4] * 5]


def two_days(starts, labels=("day1", "day2"), column="session", restart=True):
    """People with the same responses on two days of six trials, which begin at these seconds."""
    people = [
        pd.DataFrame(
            {
                "subject": f"p{n}",
                column: np.repeat(labels, 6),
                "trial": np.arange(12) % (6 if restart else 12) + 1,
                "time": np.repeat(own, 6) + 4.0 * (np.arange(12) % 6),
                "perturbation": 30,
                "response": RESPONSES,
            }
        )
        for n, own in enumerate(starts)
    ]
    return pd.concat(people, ignore_index=True)


def as_clock(table):
    return table.assign(time=pd.to_datetime(table["time"], unit="s").dt.strftime("%H:%M:%S"))


def check(table, night=np.nan):
    for again in (table, read(table), read(table[table["subject"] == "p0"])):
        for _, person in again.groupby("subject"):
            np.testing.assert_array_equal(person["response"], RESPONSES)
            np.testing.assert_array_equal(person["iti"], [*WITHIN, night, *WITHIN[1:]])


@pytest.mark.parametrize("restart", [True, False])
@pytest.mark.parametrize(
    ("column", "labels"),
    [("session", ("day1", "day2")), ("Day", (1, 2)), ("visit_no", ("pre", "post"))],
)
@pytest.mark.parametrize("starts", [[(90, 900), (90, 20)], [(36000, 36300), (50000, 36000)]])
def test_a_clock_per_day_neither_orders_the_days_nor_times_the_night(
    starts, labels, column, restart
):
    check(read(two_days(starts, labels, column, restart)))


def test_times_of_day_never_give_a_night(file):
    later = as_clock(two_days([(36000, 36300)], (1, 2)))
    table = read(file(later.to_csv(index=False)))
    check(table)
    assert any("session_gap" in note for note in table.attrs["notes"])
    check(read(as_clock(two_days([(36000, 30000)])).sample(frac=1, random_state=0)))
    check(read(two_days([(36000, 30000), (36000, 36300)], ("Day 1 A", "Day 2 A"), "block")))


def test_a_clock_that_runs_through_the_sessions_gives_the_gap():
    check(read(two_days([(5, 50_025)])), 50_000)
    check(read(two_days([(36_000, 122_420)])), 86_400)
    check(read(two_days([(5, 925)], (1, 2))), 900)
    check(read(two_days([(5, 925)])))  # no night is that short
    dated = two_days([(1.7e9, 1.7e9 + 300)], ("pre", "post"))
    check(read(dated.sort_values("session", kind="stable")), 280)


def test_a_date_beside_the_time_of_day_gives_the_night(file):
    days = as_clock(two_days([(36000, 30000)], ("2024-02-29", "2024-03-01"), "date", restart=False))
    check(read(file(days.to_csv(index=False))), 86_400 - 6020)


def test_one_date_before_every_time_of_day_is_no_date():
    check(read(two_days(20_000 * 86_400 + np.array([(36000, 60000), (36000, 30000)]))))


def test_another_date_alone_does_not_make_two_people_one(refused):
    refused(two_days([(0, 0)], ("2024-02-29", "2024-03-01"), "date"), "twice", "'session'")


def test_a_night_that_was_lost_with_its_trial_is_unknown():
    days = two_days([(0, 0)], restart=False).drop(columns="time", index=6).assign(iti=4.0)
    assert read(days, session_gap=86_400)["iti"].max() == 86_400


def test_an_order_in_doubt_is_refused(refused):
    days = two_days([(36000, 30000)])
    refused(days.sort_values("time"), "order of the blocks")
    named_blocks = days.assign(block=np.repeat(["learn", "recall"], 6))
    refused(named_blocks.sort_values("time"), "order of the blocks")
    refused(two_days([(36000, 30000)], (1, 2), "block"), "backwards", "'session'")


def test_a_file_per_day(file, refused):
    def files(table, column):
        return [file(rows.to_csv(index=False), f"{day}.csv") for day, rows in table.groupby(column)]

    check(read(files(two_days([(36000, 30000), (100, 900)], (2, 10), "day"), "day")))
    refused(files(two_days([(36000, 30000)], ("pre", "post")), "session"), "order of the files")
    check(read(files(two_days([(0, 86_420)], ("pre", "post")), "session")), 86_400)


def test_a_night_is_not_shared_with_a_trial_that_lacks_its_time():
    days = two_days([(0, 86_420)])
    days.loc[6, "time"] = np.nan
    assert read(days)["iti"].max() == 4


def test_each_kind_of_gap_has_its_own_option(file, command, refused, tmp_path):
    untimed = two_days([(0, 0)]).drop(columns="time")
    check(read(untimed, missing_gap=4))
    check(read(untimed, missing_gap=4, session_gap=86_400), 86_400)
    check(read(read(two_days([(36000, 36300)])), session_gap=70_000), 70_000)
    assert read(untimed, session_gap=9)["iti"].count() == 1
    refused(untimed[:6], "'session'", session_gap=9)
    out = tmp_path / "out.csv"
    source = file(untimed.to_csv(index=False))
    assert command("convert", source, "--missing-gap", 4, "--session-gap", 99, "--out", out)[0] == 0
    check(read(out), 99)


def test_the_runs_of_one_bids_session_have_no_night_between_them(file):
    text = "onset\tduration\trotation\thand_angle\n1\t1\t0\t0\n5\t1\t30\t-2\n"
    names = ["ses-1_run-1", "ses-1_run-2", "ses-2_run-1"]
    files = [file(text, f"sub-01_{name}_events.tsv") for name in names]
    gaps = read(files, missing_gap=60, session_gap=86_400)["iti"]
    assert gaps[1:].tolist() == [4, 60, 4, 86_400, 4]


def test_cycles_keep_the_night_unknown():
    cycles = read(two_days([(36000, 36300)]), cycle_means=4)
    np.testing.assert_array_equal(read(cycles)["iti"], [np.nan, 16, np.nan])


@pytest.mark.parametrize(("gap", "unit"), [(900, "ms"), (250, "ms"), (10 / 60, "min")])
@pytest.mark.parametrize("options", [{}, {"missing_gap": 3}, {"cycle_means": 2}])
def test_a_pace_that_no_task_has_asks_for_the_unit(gap, unit, options, refused):
    odd = pd.DataFrame({"subject": "b", "time": gap * np.arange(6), "perturbation": 1})
    usual = pd.DataFrame({"subject": "a", "time": 4 * np.arange(60), "perturbation": 1})
    both = pd.concat([usual, odd]).assign(response=0.0)
    refused(both, "subject 'b'", f"time_unit={unit!r}", **options)
    assert len(read(read(both, time_unit="s"))) == 66


def openmotor(**columns):
    rows = {"subject": 1, "trial": range(4), "fb_mode": "veridical", "hand_angle": 0.0}
    return pd.DataFrame(rows | {"time_s": np.nan, "rt_ms": 500, "mt_ms": 250} | columns)


def test_openmotor_sessions_are_not_filled_as_missing_gaps():
    table = read(openmotor(session=[0, 0, 1, 1], gap_before_s=np.nan), missing_gap=3)
    np.testing.assert_array_equal(table["iti"], [np.nan, 3, np.nan, 3])


def test_openmotor_gaps_are_unknown_without_a_movement_time():
    table = read(openmotor(gap_before_s=[20, 1, 20, 1], mt_ms=np.nan))
    assert table["iti"].isna().all()
    assert any("mt_ms" in note for note in table.attrs["notes"])
