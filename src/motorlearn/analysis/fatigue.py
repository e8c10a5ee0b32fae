"""Huang & Shadmehr's check for fatigue: is the arm slower after short gaps?"""

from motorlearn.analysis import statistics
from motorlearn.analysis.outcome import Outcome, Skipped
from motorlearn.analysis.phases import BASELINE, WASHOUT
from motorlearn.analysis.study import Study
from motorlearn.trials.gaps import is_break, nearest_gap, nominal_gaps


def fatigue(study: Study) -> Outcome:
    """Per person and gap before the trial: the mean peak velocity towards the target."""
    if not study.has("peak_velocity_to_target"):
        raise Skipped("it needs the column 'peak_velocity_to_target', from `motorlearn measure`")
    rows = study.trials[~study.trials["kind"].isin([BASELINE, WASHOUT])]
    rows = rows.dropna(subset=["gap_before", "peak_velocity_to_target"])
    gaps = nominal_gaps(rows["gap_before"])
    if len(gaps) < 2:
        raise Skipped("it needs at least two kinds of gap between perturbed trials")
    rows = rows[~is_break(rows["gap_before"], gaps)]
    rows = rows.assign(gap=gaps[nearest_gap(rows["gap_before"], gaps)])
    # A channel and a field change the speed by themselves, so compare like with like.
    rows = rows[rows["feedback"] == rows.loc[rows["gap"] == gaps[-1], "feedback"].mode()[0]]
    if not (rows["gap"] == gaps[0]).any():
        raise Skipped("short and long gaps never come before the same kind of trial")
    by_gap = rows.groupby(["subject", "group", "gap"], sort=False)["peak_velocity_to_target"]
    table = by_gap.mean().reset_index()
    cells = table.pivot(index="subject", columns="gap", values="peak_velocity_to_target")
    short, long = cells[gaps[0]], cells[gaps[-1]]
    effect = f"{gaps[-1]:.3g} s - {gaps[0]:.3g} s"
    tests = statistics.t_test(effect, long - short)
    tests = tests or statistics.between_groups(effect, long.fillna(short), long.notna())
    sentence = (
        f"Peak velocity towards the target is {short.mean():.3g} after gaps of {gaps[0]:.3g} s "
        f"and {long.mean():.3g} after {gaps[-1]:.3g} s"
    )
    return Outcome(table, tests, [sentence + "".join(f" ({test})" for test in tests) + "."])
