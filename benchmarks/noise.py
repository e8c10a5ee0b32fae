"""How much better the default noise predicts real people's next trial than the simple one does.

Run: MOTORLEARN_DATA=../shared/data python benchmarks/noise.py
"""

import motorlearn as ml


def held_out(noise):
    league = ml.league(["two-rate", "reward-roth"], noise=noise).league
    scores = league.set_index(["study", "model"])["held_out_loglik"]
    return scores[scores.index.isin(["two-rate", "reward-roth"], level="model")]


if __name__ == "__main__":
    gains = 100 * (held_out("habits") - held_out("simple"))  # per 100 trials, as a mean over people
    print(gains.round(2).to_string(), f"\nBetter in {(gains > 0).sum()} of {len(gains)}.")
