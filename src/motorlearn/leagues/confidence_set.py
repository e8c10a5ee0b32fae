"""A model confidence set (Hansen, Lunde & Nason 2011), with people as the sample.

The set begins with every learner. While the largest paired t statistic within it is too large for
learners that are all equally good, the learner that is behind in that pair leaves. What is too
large is found by reversing the signs of whole people's differences at random, which keeps the
likeness between learners and needs no normal scores.
"""

import numpy as np
import pandas as pd

LEVEL, REVERSALS = 0.05, 3999
# With fewer, even a lead in every person is not rare enough.
FEWEST_PEOPLE = 6
HANSEN = "Hansen PR, Lunde A, Nason JM (2011). The model confidence set. Econometrica 79:453-497."


def in_confidence_set(scores: pd.DataFrame) -> pd.Series:
    """By column, from finite scores with a row per person. A higher score is better."""
    values = scores.to_numpy(float)
    one, other = np.triu_indices(values.shape[1], 1)
    differences = values[:, one] - values[:, other]
    # Their sum then rises with the paired t, since no reversal changes the sum of squares.
    differences /= np.maximum(np.linalg.norm(differences, axis=0), 1e-300)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (REVERSALS, len(values)))
    leads, by_chance = differences.sum(axis=0), np.abs(signs @ differences)
    is_kept = np.ones(values.shape[1], dtype=bool)
    while len(pairs := np.flatnonzero(is_kept[one] & is_kept[other])):
        worst = pairs[np.abs(leads[pairs]).argmax()]
        as_large = by_chance[:, pairs].max(axis=1) >= abs(leads[worst]) - 1e-9
        if (1 + as_large.sum()) / (1 + REVERSALS) > LEVEL:
            break
        is_kept[other[worst] if leads[worst] > 0 else one[worst]] = False
    return pd.Series(is_kept, scores.columns)
