"""The result of a league: learners scored on people whom they were not fitted to."""

from dataclasses import dataclass

import pandas as pd

from motorlearn.errors import listing
from motorlearn.fitting.comparison.verdict import NO_LEARNING
from motorlearn.leagues.confidence_set import FEWEST_PEOPLE
from motorlearn.result import Result
from motorlearn.words import counted

BY_TRIAL, BY_ERROR = "trial", "previous perturbation"
MOST_NAMED = 4
# Columns that are true or false, and empty where the comparison does not exist.
VERDICTS = ("near_best_next_trial", "near_best_curve", "worse_than_others")
# A learner has broken down if it explains less than this share, or gains less a trial.
BROKEN = -1.0
OTHERS, REGRESSION = "other people", "regression"
REFERENCES = (NO_LEARNING, REGRESSION, OTHERS)
BESIDE = {"by_others": (OTHERS, "explained"), "by_regression": (REGRESSION, "loglik_gain")}


@dataclass(frozen=True, eq=False, repr=False)
class LeagueResult(Result):
    """Learners against studies.

    Attributes:
        league: A row for each study and learner or reference: the mean over people of their
            scores per trial, with 95% intervals over people.
        people: Each person's scores.
        curves: The mean response and the predicted curve, in each condition of each study.
        parameters: The estimates from each fold's other people.
        left_out: Each learner that does not apply to a study, with the reason.
        studies: Each study's people, trials and credit.
    """

    league: pd.DataFrame
    people: pd.DataFrame
    curves: pd.DataFrame
    parameters: pd.DataFrame
    left_out: pd.DataFrame
    studies: pd.DataFrame

    @property
    def learners(self) -> pd.DataFrame:
        """The rows of `league` without the references. An empty verdict counts as false."""
        rows = self.league[~self.league["model"].isin(REFERENCES)]
        return rows.assign(**{name: rows[name].isin([True]) for name in VERDICTS})

    def summary(self) -> pd.DataFrame:
        """For each study, the best learner by each score, beside the references."""
        by_study = self.learners.groupby("study", sort=False)
        table = self.studies.set_index("study")[["people"]]
        for score, name in {"loglik_gain": "next_trial", "explained": "curve"}.items():
            scored = self.learners.dropna(subset=score).sort_values(score, ascending=False)
            best = scored.drop_duplicates("study").set_index("study")
            table = table.assign(**{f"best_{name}": best["model"], score: best[score].round(3)})
        for name, (model, score) in BESIDE.items():
            table[name] = (
                self.league[self.league["model"] == model].set_index("study")[score].round(3)
            )
        table = table.loc[list(by_study.groups)]
        return table.fillna({"best_curve": ""}).reset_index()

    def worst(self, model: str) -> pd.DataFrame:
        """The learner's rows, from the study where its curve lies farthest behind the best one."""
        best = self.league.groupby("study")["explained"].transform("max")
        rows = self.learners.assign(behind=best - self.league["explained"])
        rows = rows[rows["model"] == model].dropna(subset="behind")
        return rows.sort_values(["behind", "explained"], ascending=[False, True])

    def findings(self) -> list[str]:
        rows = self.learners
        names, count = rows["model"].unique(), rows["study"].nunique()
        sentences = [
            f"{counted(len(names), 'learner')} predicted the people of "
            f"{counted(count, 'study', 'studies')}, each from a fit to other people."
        ]
        if len(names) > 1:
            sentences += [self._leaders("next_trial", "the next trial")]
            sentences += [self._leaders("curve", "the whole curve")]
        for name in (
            self.run.options["models"] if len(self.run.options["models"]) <= MOST_NAMED else []
        ):
            sentences += self._about(name)
        curves = rows.dropna(subset="explained").groupby("study", sort=False)
        unexplained = curves["worse_than_others"].all()
        if len(names) > 1 and unexplained.any():
            sentences.append(
                "The other people's mean predicts the curve better than every learner in "
                f"{listing(unexplained.index[unexplained], 20)}."
            )
        few = self.studies["study"][self.studies["people"] < FEWEST_PEOPLE]
        if len(names) > 1 and len(few):
            sentences.append(f"There are too few people in {listing(few)} to rule out a learner.")
        if len(failed := self.parameters[~self.parameters["converged"]]):
            pairs = (failed["model"] + " on " + failed["study"]).unique()
            sentences.append(
                f"A fit did not converge, so its score may be too low: {listing(pairs)}."
            )
        if self.studies["credit"].fillna("").any():
            sentences.append("The public data belong to their authors, whom the report names.")
        return [*filter(None, sentences), *self.run.notes]

    def _leaders(self, score: str, what: str) -> str:
        scored = "loglik_gain" if score == "next_trial" else "explained"
        rows = self.learners.dropna(subset=scored)
        by_model = rows[rows["study"].duplicated(keep=False)].groupby("model", sort=False)
        counts = by_model[f"near_best_{score}"].agg(["sum", "size"]).nlargest(3, "sum")
        leaders = [f"{name} ({won} of {met})" for name, (won, met) in counts.iterrows() if won]
        if not leaders:
            return ""
        return (
            f"On {what}, these were among the learners that may be best in the most "
            f"studies where they had a rival: {', '.join(leaders)}."
        )

    def _about(self, model: str) -> list[str]:
        rows, sentences = self.worst(model), []
        clauses = {
            "is clearly worse than the other people's mean": rows["worse_than_others"],
            "is clearly worse than no learning": rows["explained_upper"] < 0,
            "breaks down for some people": rows["explained"] < BROKEN,
        }
        for clause, holds in clauses.items():
            if holds.any():
                studies = listing(rows["study"][holds], 20)
                sentences.append(f"The curve of {model} {clause} in {studies}.")
        absent = self.left_out[self.left_out["model"] == model]
        for reason, studies in absent.groupby("reason", sort=False)["study"]:
            sentences.append(f"{model} was left out of {listing(studies, 3)}: {reason}")
        return sentences
