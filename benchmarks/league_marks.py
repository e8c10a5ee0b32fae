"""Do the league's marks hold where no learner is worse? Every study is simulated.

    PYTHONPATH=benchmarks python benchmarks/league_marks.py [LEAGUE_FOLDER]

With a league's folder, its real people's scores are also dealt to the learners at random.
"""

import sys

import numpy as np
import pandas as pd
from false_findings.habits import real_residuals

import motorlearn as ml
from motorlearn.leagues.confidence_set import in_confidence_set
from motorlearn.leagues.folds import prepared
from motorlearn.leagues.scores import _scored, score_references, standings

LEARNERS, STUDIES, WHOLE_STUDIES = 15, 1000, 200


def alike(rng, people):
    """Three kinds of five learners, whose scores differ little within a kind."""
    kinds = rng.normal(size=(people, 3)).repeat(LEARNERS // 3, axis=1)
    return kinds + 0.1 * rng.normal(size=(people, LEARNERS))


WORLDS = {
    "normal": lambda rng, people: rng.normal(size=(people, LEARNERS)),
    "alike in kinds": alike,
    "skewed, as squared errors": lambda rng, people: -rng.chisquare(3, (people, LEARNERS)),
    "people of unequal noise": lambda rng, people: (
        alike(rng, people) * rng.lognormal(size=(people, 1))
    ),
}


def dropped(scores):
    return not in_confidence_set(pd.DataFrame(scores)).all()


def equal_learners():
    for name, world in WORLDS.items():
        for people in (8, 20, 60):
            rngs = map(np.random.default_rng, range(STUDIES))
            share = np.mean([dropped(world(rng, people)) for rng in rngs])
            print(f"{name}, {people} people: some learner is dropped in {share:.1%}")


def real_scores(folder):
    """Each person's scores of 15 learners are shuffled, which makes the learners equal."""
    result, rng = ml.load(folder), np.random.default_rng(0)
    rows = result.people.merge(result.learners.query("explained > -1")[["study", "model"]])
    for score, sign in {"held_out_mse": -1, "held_out_loglik": 1}.items():
        tables = [
            sign * own.pivot(index="subject", columns="model", values=score).to_numpy()
            for _, own in rows.groupby("study")
        ]
        tables = [table[:, :LEARNERS] for table in tables if table.shape[1] >= LEARNERS]
        turns = (tables[n % len(tables)] for n in range(STUDIES))
        share = np.mean([dropped(rng.permuted(table, axis=1)) for table in turns])
        print(f"real {score} of {len(tables)} studies: some learner is dropped in {share:.1%}")


def worse_than_others(seed, people):
    """Of the true curve, and of one that misses it by as much as the others' mean does."""
    rng, trials = np.random.default_rng(seed), np.arange(200)
    truth = 25 * (1 - np.exp(-(trials - 20).clip(0) / 15))
    responses = truth[:, None] * rng.normal(1, 0.2, people) + real_residuals(rng, 200, people)
    table = pd.DataFrame(
        {
            "subject": np.arange(people).repeat(200),
            "perturbation": np.tile(30.0 * (trials >= 20), people),
            "response": responses.T.ravel(),
        }
    )
    study = prepared("simulated", ml.read(table), 3, seed)[0]
    references = [own.people for own in score_references(study)]
    true = _scored(study, "true", None, np.tile(truth, people)).people
    # The others' mean has the noise of two thirds of the people.
    excess = true["held_out_mse"].mean() / (people * 2 / 3)
    miss = np.sqrt(2 * excess) * np.sin(trials / 8)
    equal = _scored(study, "equal", None, np.tile(truth + miss, people)).people
    rows = standings(pd.concat([true, equal, *references])).set_index("model")
    return rows.loc[["true", "equal"], "worse_than_others"].astype(float)


if __name__ == "__main__":
    equal_learners()
    for folder in sys.argv[1:]:
        real_scores(folder)
    for people in (9, 24):
        shares = pd.DataFrame(worse_than_others(n, people) for n in range(WHOLE_STUDIES)).mean()
        print(f"worse than others, {people} people:", shares.map("{:.1%}".format).to_dict())
