"""The two-rate likelihood as a lab would write it with statsmodels: the yardstick for speed."""

import sys

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from statsmodels.tsa.statespace.mlemodel import MLEModel


class TwoRate(MLEModel):
    """Parameters: retention fast and slow, rate fast and slow, planning SD, execution SD."""

    def __init__(self, person):
        response = person["response"].to_numpy()
        super().__init__(response, k_states=2)
        self.initialize_known(np.zeros(2), np.zeros((2, 2)))
        self["design"], self["selection"] = np.ones((1, 2)), np.eye(2)
        normal = (person["feedback"] == "normal").to_numpy()
        self.unseen = normal & np.isnan(response)
        error = person["perturbation"].to_numpy() - np.nan_to_num(response)
        self.error = np.where(normal, error, person["clamp_error"].fillna(0))

    def update(self, params, **kwargs):
        params = super().update(params, **kwargs)
        rates, planning, execution = params[2:4], params[4] ** 2, params[5] ** 2
        self["obs_cov"] = np.array([[execution]])
        self["state_intercept"] = np.outer(rates, self.error)
        # Where the error was not seen, the learner's own output and noise are fed back.
        self["transition"] = np.diag(params[:2])[..., None] - (
            np.outer(rates, [1, 1])[..., None] * self.unseen
        )
        self["state_cov"] = planning * np.eye(2)[..., None] + (
            execution * np.outer(rates, rates)[..., None] * self.unseen
        )


def fit(person, starts=10, seed=0):
    """The best optimum that L-BFGS-B reaches from random starts."""
    model, sd = TwoRate(person), person["response"].diff().std() / np.sqrt(2)
    low, high = [0.2, 0.9, 0.1, 0, 0.05 * sd, 0.5 * sd], [0.9, 1, 0.6, 0.1, 0.5 * sd, 1.2 * sd]
    bounds = [(0, 1)] * 4 + [(0, 10 * sd), (0.01 * sd, 10 * sd)]
    found = (
        minimize(lambda p: -model.loglike(p), start, method="L-BFGS-B", bounds=bounds)
        for start in np.random.default_rng(seed).uniform(low, high, (starts, 6))
    )
    return min(found, key=lambda one: one.fun)


if __name__ == "__main__":
    # In ruttle2021 every clamp holds the error at 0, so its file has no such column.
    for subject, own in pd.read_csv(sys.argv[1]).assign(clamp_error=0.0).groupby("subject"):
        print(subject, *fit(own).x, sep=",")
