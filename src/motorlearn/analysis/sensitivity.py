"""Does the gap before an error, or the gap after it, decide how much is learned from it?

The change from one response to the next at the same target is regressed on the part of the
perturbation that came as a surprise. The error itself will not do: it shares the response's noise
with the change, so that even someone who learns nothing would seem to.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy
from matplotlib.figure import Figure

from motorlearn.analysis.shared import statistics
from motorlearn.analysis.shared.figures import BESIDE_PLAIN
from motorlearn.analysis.shared.outcome import Analysis, Outcome, Skipped
from motorlearn.analysis.shared.request import Request
from motorlearn.analysis.shared.residuals import foretold
from motorlearn.analysis.shared.statistics import FEWEST_PEOPLE, TestRow
from motorlearn.analysis.shared.study import Study, nominal
from motorlearn.analysis.shared.surprises import unforeseen
from motorlearn.distributions import t_critical
from motorlearn.report.means import PLAIN
from motorlearn.report.style import COLOURS, legend_above, panels
from motorlearn.result import Result
from motorlearn.trials.design.random_stretches import PREDICTABLE

SIDES = ("before", "after")
# Beyond this correlation, the gaps before and after are one and the same.
ALIKE = 0.8
FEWEST_TRIALS = 60
HARMONICS, LAGS = 3, 6


def run(study: Study, asked: Request) -> Outcome:
    """The share of an error that is learned, at each gap before it and each gap after it."""
    surprises = _surprise(study.trials)
    rows = _changes(study, surprises) if surprises.notna().any() else study.trials[:0]
    if len(rows) < FEWEST_TRIALS:
        raise Skipped(
            "it needs a perturbation that cannot be foreseen (catch trials, or random sizes or "
            "signs), with responses measured on those trials and the next"
        )
    if not study.has("displacement"):
        rows = unforeseen(rows, rows["surprise"], rows["response"])
    rows = rows.dropna(subset=["gap_before", "gap_after"])
    rows = rows.assign(**{side: nominal(rows[f"gap_{side}"]) for side in SIDES})
    rows = rows.dropna(subset=list(SIDES))
    sides = [side for side in SIDES if rows[side].nunique() > 1]
    if not sides or len(rows) < FEWEST_TRIALS:
        raise Skipped("it needs gaps of at least two lengths, in 'time' or 'iti'")
    doublings = np.log2(rows[sides]) - np.log2(rows[sides]).mean()
    if len(sides) == 2 and abs(doublings.corr().iloc[0, 1]) > ALIKE:
        raise Skipped("it needs gaps that change from trial to trial, and not only between sets")

    learner = asked.plain("ignores time")
    visits = _visits(study, surprises)
    residual = visits["response"] - _visits(learner, surprises)["response"]
    beyond = residual - foretold(visits, residual)
    rows = rows.assign(corrected=beyond.groupby([visits["subject"], visits["target"]]).shift(-1))
    surprise = rows["surprise"]
    trends = doublings.mul(surprise, axis=0)
    others = rows.filter(like="other_").assign(constant=1.0).join(doublings.add_prefix("gap_"))
    wanted = trends.assign(mean=surprise)
    found = _regress(rows, "change", wanted, others)
    mean = found.loc["mean", "estimate"]
    raw, tests = _tests(found, sides, mean), []
    if rows["corrected"].count() >= FEWEST_TRIALS:
        tests = _tests(_regress(rows, "corrected", wanted, others), sides, mean)
        tests = statistics.judged(statistics.holm(tests), learner.learner, raw)
    parts = []
    for side in sides:
        levels = pd.get_dummies(rows[side], dtype=float)
        rest = pd.concat([others, levels, trends.drop(columns=side)], axis=1)
        at_gap = levels.mul(surprise, axis=0)
        corrected = _regress(rows, "corrected", at_gap, rest)["estimate"] if tests else np.nan
        part = _regress(rows, "change", at_gap, rest).assign(side=side, corrected=corrected)
        parts.append(part.rename_axis("gap").reset_index())
    table = pd.concat(parts, ignore_index=True).rename(columns={"estimate": "sensitivity"})
    table["plain_sensitivity"] = table["sensitivity"] - table["corrected"]
    columns = ["side", "gap", "sensitivity", "lower", "upper", "plain_sensitivity", "corrected"]
    sentences = [_sentence(test) for test in tests]
    method = (
        "The change of response by the next visit to a target was regressed on the unforeseen part "
        "of the perturbation and its products with the logarithms of the gaps, with errors "
        "clustered by person and by trial."
    )
    if tests:
        method += (
            f" It was tested less the change that a {learner.learner} learner foretold, with an "
            "autoregression of the person's residuals."
        )
    untested = [f"The mean sensitivity to an error is {mean:.3g}."]
    said = sentences or untested
    return Outcome(table[columns], tests, said, raw, [method], headlines=said)


def _visits(study: Study, surprise: pd.Series) -> pd.DataFrame:
    """The trials that teach or are measured, with their `surprise`."""
    trials = study.trials
    response = _implied(trials, surprise) if study.has("displacement") else trials["response"]
    rows = trials.assign(surprise=surprise, response=response)
    return rows[rows["teaches"] | rows["response"].notna()]


def _changes(study: Study, surprise: pd.Series) -> pd.DataFrame:
    """The trials with a `surprise` and a `change`, and what else happened before the next visit."""
    rows = _visits(study, surprise)
    visit = rows.groupby(["subject", "target"]).ngroup().to_numpy()

    def at_next_visit(values: pd.Series) -> pd.Series:
        return values.groupby(visit).shift(-1)

    rows["change"] = at_next_visit(rows["response"]) - rows["response"]
    # Surprises at other targets in between generalise to this one, by any smooth function of angle.
    surprises, angle = rows["surprise"].fillna(0), np.radians(rows["target"])
    for harmonic in range(HARMONICS + 1):
        total = pd.Series(0.0, rows.index)
        for wave in (np.cos(harmonic * angle), np.sin(harmonic * angle)):
            so_far = (surprises * wave).cumsum()
            total += wave * (at_next_visit(so_far - surprises * wave) - so_far)
        rows[f"other_{harmonic}"] = total.round(9)
    if study.has("displacement"):  # a slightly wrong compliance lets the next surprise in
        rows["other_next"] = at_next_visit(surprises)
    else:
        rows["other_foreseen_error"] = rows["drive"] - rows["surprise"] - rows["response"]
    return rows.dropna(subset=["surprise", "change"])


def _surprise(trials: pd.DataFrame) -> pd.Series:
    """The drive less its mean over the phase, in phases where it cannot be foreseen."""
    rows = trials[trials["teaches"]]
    phase = rows.groupby(["subject", "phase", "feedback"]).ngroup()
    surprise = rows["drive"] - rows["drive"].groupby(phase).transform("mean")
    varies = rows["drive"].groupby(phase).transform("nunique") > 1
    usable = varies.copy()
    # By target as well, since two targets may each have their own steady perturbation.
    for keys in ([phase], [phase, rows["target"]]):
        lagged = (surprise * surprise.groupby(keys).shift()).groupby(phase).transform("sum")
        usable &= lagged.abs() < PREDICTABLE * (surprise**2).groupby(phase).transform("sum")
    # Schedules space their catch trials, so that the trials just before give some of them away.
    surprise = surprise[usable]
    earlier = [
        surprise.groupby(keys).shift(lag, fill_value=0)
        for keys in ([phase[usable]], [phase[usable], rows["target"][usable]])
        for lag in range(1, LAGS + 1)
    ]
    if surprise.any():
        foreseen = scipy.linalg.orth(np.column_stack(earlier))
        surprise -= foreseen @ (foreseen.T @ surprise)
    return surprise.reindex(trials.index)


def _implied(trials: pd.DataFrame, surprise: pd.Series) -> pd.Series:
    """The response that a displacement stands for, given how far a surprise moves the hand."""
    known = pd.DataFrame({"moved": trials["displacement"], "surprise": surprise}).dropna()
    known -= known.groupby([trials["subject"], trials["phase"], trials["target"]]).transform("mean")
    sums = known.mul(known["surprise"], axis=0)

    def slope(column: str) -> pd.Series:
        total = sums.groupby(trials[column]).sum()
        return trials[column].map(total["moved"] / total["surprise"]).astype(float)

    # An arm is stiffer in some directions, alike in everyone.
    by_target = slope("target")
    compliance = slope("subject") * by_target / by_target[known.index].mean()
    return trials["drive"] - trials["displacement"] / compliance.replace(0, np.nan)


def _regress(
    rows: pd.DataFrame, column: str, wanted: pd.DataFrame, others: pd.DataFrame
) -> pd.DataFrame:
    """The coefficients of `wanted`, with errors clustered by person and by trial.

    People who share a sequence share its accidents, which a test over people would take for real.
    """
    # These are slow to import, and most studies have no gaps to ask about.
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.sandwich_covariance import cov_cluster, cov_cluster_2groups

    known = rows[column].notna()
    design = np.column_stack([wanted[known], scipy.linalg.orth(others[known])])
    fit = OLS(rows[column][known].to_numpy(), design).fit()
    person, trial = (pd.factorize(rows[name][known])[0] for name in ("subject", "trial"))
    people = person.max() + 1
    if people >= FEWEST_PEOPLE:
        covariances: Any = cov_cluster_2groups(fit, person, trial)
        df = min(people, trial.max() + 1) - 1
    else:
        covariances, df = [cov_cluster(fit, trial)], trial.max()
    se = np.sqrt(np.max([np.diag(c) for c in covariances], axis=0))[: wanted.shape[1]]
    estimate, margin = fit.params[: wanted.shape[1]], t_critical(0.025, df) * se
    found = {"estimate": estimate, "se": se, "lower": estimate - margin, "upper": estimate + margin}
    return pd.DataFrame(found, index=wanted.columns).assign(df=float(df), people=people)


def _tests(found: pd.DataFrame, sides: list[str], mean: float) -> list[TestRow]:
    slopes = found.loc[sides, ["people", "estimate", "se", "df"]]
    tests = [
        statistics.t_row(f"slope per doubling of the gap {side}", n, slope, se, df, mean, False)
        for side, n, slope, se, df in slopes.itertuples()
        if se > 0
    ]
    size = "share of the mean sensitivity"
    return [replace(test, test="regression, clustered", effect_size_name=size) for test in tests]


def _sentence(test: TestRow) -> str:
    return (
        f"Sensitivity to an error {test.trend} with the gap {test.effect.split()[-1]} it: "
        f"{test.estimate:+.3f} per doubling of the gap, beyond a {test.judged_against} learner on "
        f"the same trials{test.evidence(of='a slope')}."
    )


def figure(table: pd.DataFrame, result: Result) -> Figure:
    sides = list(table.groupby("side", sort=False))
    figure, axes = panels(len(sides), 2, 2.6, sharey=True)
    for ax, (side, rows) in zip(axes, sides, strict=True):
        margin = rows["upper"] - rows["sensitivity"]
        gaps = rows["gap"]
        ax.errorbar(gaps, rows["sensitivity"], margin, marker="o", ms=4, capsize=2, label="people")
        ax.plot(gaps, rows["plain_sensitivity"], color=COLOURS[1], label="plain learner", **PLAIN)
        ax.axhline(0, color="#bbbbbb", linewidth=0.6)
        ax.set(xlabel=f"Gap {side} the error (s)", xlim=(0, None))
    axes[0].set_ylabel("Share of the error learned")
    legend_above(figure, axes)
    return figure


CAPTION = (
    "The change by the next visit to a target per unit of unforeseen perturbation, with 95% "
    "intervals. Growing uncertainty predicts a rise with the gap before, and an error trace a rise "
    f"with the gap after. {BESIDE_PLAIN}"
)
ANALYSIS = Analysis("sensitivity", "Gap before or gap after", run, figure, CAPTION)
