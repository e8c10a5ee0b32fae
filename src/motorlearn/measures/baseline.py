"""The gain that a person's saccades have before adaptation, which is seldom 1.

Saccades usually fall short by about a tenth, and nobody learns to correct that. So the response
of an unadapted person is 0 only once their own gain is subtracted.
"""

import numpy as np
import pandas as pd

from motorlearn.errors import listing
from motorlearn.trials import drive
from motorlearn.trials.exclusions.marks import is_by_eye
from motorlearn.trials.prepare.outliers import wild_reaches
from motorlearn.trials.saccade_baseline import in_baseline
from motorlearn.trials.table import target_of

SMALLEST_STEP = 0.01  # below this, a perturbation is the rounding of pixels
FEWEST_IN_BASELINE, FEWEST_FOR_A_TARGET = 5, 10
# Over so few trials, the gain changes in proportion to the steps that have been seen.
EARLY_TRIALS, FEWEST_EARLY = 30, 15


def from_own_baseline(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Subtract each person's unadapted `response`, and keep their `baseline_gain`."""
    subject = table["subject"]
    conditions = table.reindex(columns=["perturbation", "clamp_error"])
    steps = drive(table.assign(**conditions))
    seen = steps.where(steps.abs() >= SMALLEST_STEP, 0.0).groupby(subject).shift(fill_value=0.0)
    trials_since = (seen != 0).groupby(subject).cummax().groupby(subject).cumsum()

    by_eye = is_by_eye(table)
    wild = wild_reaches(table.assign(**conditions, excluded=by_eye))
    response = table["response"].mask(wild | by_eye)
    labels = table.reindex(columns=["phase", "block"]).astype("str").fillna("")
    phase = labels["phase"] + labels["block"]
    before = response.where(in_baseline(subject, trials_since > 0, phase))
    by_person = before.groupby(subject)
    by_target = before.groupby([subject, target_of(table["target"], 0)], dropna=False)
    level = by_target.transform("mean").where(by_target.transform("count") >= FEWEST_FOR_A_TARGET)
    has_baseline = by_person.transform("count") >= FEWEST_IN_BASELINE
    level = level.fillna(by_person.transform("mean").where(has_baseline))
    notes = []
    if has_baseline.any():
        notes.append(
            "'response' is measured from each person's own baseline: their mean before the target "
            "first stepped during a saccade."
        )

    early = pd.DataFrame({"response": response, "steps": seen.groupby(subject).cumsum()})
    early = early[~has_baseline & (trials_since <= EARLY_TRIALS)].dropna()
    starts = {
        name: np.polynomial.polynomial.polyfit(rows["steps"], rows["response"], 1)[0]
        for name, rows in early.groupby(subject)
        if len(rows) >= FEWEST_EARLY and rows["steps"].nunique() > 1
    }
    if starts:
        level = level.fillna(subject.map(starts))
        notes.append(
            f"For {listing(starts)}, who had no baseline, it is where a line through the first "
            f"{EARLY_TRIALS} perturbed trials begins."
        )
    if level.isna().any():
        notes.append(
            f"{listing(subject[level.isna()].unique())}: too few saccades to tell the baseline, "
            "so 'response' is measured from the target."
        )
    is_gain = table.reindex(columns=["across"])["across"].isna().groupby(subject).transform("all")
    return table.assign(
        response=table["response"] - level.fillna(0.0), baseline_gain=(1 + level).where(is_gain)
    ), notes
