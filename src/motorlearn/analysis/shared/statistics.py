"""t-tests and analyses of variance, each with its effect size. Too few people give no test.

People who share a sequence of trials share its accidents, which a test over people alone would
take for an effect. Given `parts`, a test's error also counts the variation between trials. `parts`
has a row per trial that enters a cell: `subject`, `trial`, the cell's factors, and `part`, which is
how far that trial moves the person's value of the cell.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, product

import numpy as np
import pandas as pd
import scipy
from scipy import special

from motorlearn.analysis.shared import bayes
from motorlearn.distributions import f_tail, t_critical, t_tail
from motorlearn.words import with_unit

LEVEL = 0.05
FEWEST_PEOPLE = 3
BY_TRIAL = ", over people and trials"
CLUSTER, WELCH, MIXED = "cluster permutation", "Welch's t-test", "mixed ANOVA"
T_TEST, ONE_TAILED = "t-test", "t-test, one-tailed"
WELCH_ANOVA = "Welch's ANOVA"
SPLIT_HALF = "regression, corrected for noise"
HOLM, SPHERICITY = "Holm-corrected", "Greenhouse-Geisser-corrected"
BOTH_MUST_HOLD = "the larger p of tests that must all hold"
# The effect sizes of means and their differences, which are what the Bayes factor's prior is on.
OF_MEANS = ("Cohen's dz", "Cohen's d")


@dataclass(frozen=True)
class TestRow:
    """A row of tests.csv. A t-test has only `df`; an F-test has `df_effect` too."""

    effect: str
    test: str
    people: int
    statistic: float
    df: float
    p: float
    p_corrected: float
    effect_size: float
    effect_size_name: str
    df_effect: float = np.nan
    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    group: str = ""
    judged_against: str = "zero"
    raw_estimate: float = np.nan
    trials: str = ""
    effect_size_lower: float = np.nan
    effect_size_upper: float = np.nan
    series: str = ""
    plain_estimate: float = np.nan  # what a plain learner gives, where the test is of raw values
    plain_learner: str = ""
    family: int = 1  # the number of tests that Holm's method corrected for
    is_between: bool = False  # it compares groups of people
    is_follow_up: bool = False  # of a pair of groups that nobody asked for
    correction: str = ""  # how `p_corrected` was made, as in "Holm-corrected"
    hypothesis: Hashable = None  # see `hypotheses`: of the rows with the same one, one is kept
    se: float = np.nan
    effective_n: float = np.nan  # with `effective_df`, for the Bayes factor
    effective_df: float = np.nan
    limit: float = np.nan  # without an interval: the largest difference that the data allow
    scale: str = ""  # what it has the unit of, such as "response", if equivalence may be tested
    equivalence_bound: float = np.nan
    p_equivalence: float = np.nan
    lower_90: float = np.nan
    upper_90: float = np.nan

    @property
    def name(self) -> tuple[str, str, str]:
        """Which of an analysis's tests this is."""
        return self.effect, self.group, self.test

    @property
    def is_one_tailed(self) -> bool:
        return bool(np.isinf(self.upper))

    @property
    def is_of_means(self) -> bool:
        """It tests one mean or one difference, as a formula's F-test may too."""
        return self.effect_size_name in OF_MEANS or bool(self.df_effect * self.effective_n > 0)

    @property
    def is_corrected(self) -> bool:
        return self.family > 1 or not np.isclose(self.p, self.p_corrected, atol=0)

    @property
    def qualities(self) -> list[str]:
        """What a reader must know of `p_corrected`."""
        correction = self.correction or ("corrected" if self.is_corrected else "")
        return list(filter(None, ["one-tailed" if self.is_one_tailed else "", correction]))

    def at_least(self, p: float, correction: str = BOTH_MUST_HOLD) -> "TestRow":
        """The test, if it counts only where another with this p does too."""
        if p <= self.p_corrected or np.isclose(p, self.p_corrected, rtol=1e-9, atol=0):
            return self
        return replace(self, p_corrected=p, correction=_and(self.correction, correction))

    @property
    def holds(self) -> bool:
        return bool(self.p_corrected < LEVEL)

    @property
    def trend(self) -> str:
        if not self.holds:
            return "is not shown to change"
        return "rises" if self.estimate > 0 else "falls"

    @property
    def interval(self) -> str:
        if self.is_one_tailed:
            return f"one-sided 95% interval from {self.lower:.3g}"
        return f"95% interval {self.lower:.3g} to {self.upper:.3g}"

    @property
    def size(self) -> str:
        size = f"{self.effect_size_name} = {self.effect_size:.2f}"
        if np.isnan([self.effect_size_lower, self.effect_size_upper]).any():
            return size
        return f"{size} [{self.effect_size_lower:.2f}, {self.effect_size_upper:.2f}]"

    def evidence(self, unit: str = "", *more: str, of: str = "one") -> str:
        """What ends a sentence on this test, up to its full stop. `more` joins the brackets.

        A null result says what the data rule out, as in ", and the data rule out one below -1.10°
        or above 2.20° (...)", and has its Bayes factor. `of` names what is ruled out.
        """
        interval = [] if np.isnan(self.lower) else [self.interval]
        if self.holds:
            return f" ({'; '.join([*interval, str(self), *more])})"
        clause, basis = self._ruled_out(unit, of)
        (factor,) = bayes_factors([self])
        odds = f"{'uncorrected ' if self.is_corrected else ''}BF10 = {factor:.3g}"
        parts = [basis, str(self), *more, odds if np.isfinite(factor) else ""]
        return f"{clause} ({'; '.join(filter(None, parts))})"

    def _ruled_out(self, unit: str, of: str) -> tuple[str, str]:
        """The clause, and the interval that it rests on."""
        lead = f", and the data rule out {of}"
        if self.lower > 0 or self.upper < 0:  # so ruling out would deny the verdict
            return ", with an interval that excludes 0 only before p is corrected", self.interval
        if self.is_one_tailed:
            most = 2 * self.estimate - self.lower
            return f"{lead} above {with_unit(most, unit)}", "one-sided 95% limit"
        if np.isfinite(self.lower):
            lower, upper = (with_unit(end, unit) for end in (self.lower, self.upper))
            return f"{lead} below {lower} or above {upper}", "95% interval"
        if np.isfinite(self.limit):
            return f"{lead} beyond ±{with_unit(self.limit, unit)}", "95% limit"
        return "", ""

    def __str__(self) -> str:
        name = statistic_name(self.df_effect, self.df)
        qualities = ["one-tailed"] if self.is_one_tailed else []
        if self.is_corrected:
            qualities.append("corrected")
        return f"{name} = {self.statistic:.2f}, {' '.join([*qualities, p_text(self.p_corrected)])}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def bayes_factors(tests: Sequence[TestRow]) -> np.ndarray:
    """BF10 of each test of one mean or one difference of means, and NaN for the others."""
    rows = [(t.estimate, t.se, t.effective_n, t.effective_df, t.is_one_tailed) for t in tests]
    estimate, se, n, df, one_tailed = np.array(rows, dtype=float).reshape(-1, 5).T
    t, is_of_means = estimate / se, [test.is_of_means for test in tests]
    has = np.isfinite(t * n * df) & np.array(is_of_means, dtype=bool)
    factors = np.full(len(tests), np.nan)
    factors[has] = bayes.bf10(t[has], n[has], df[has], one_tailed[has] > 0)
    return factors


def widest(tests: Sequence[TestRow]) -> float:
    """The furthest end of these intervals. The largest true effect lies within its own interval,
    so this limits them all without a correction.
    """
    return max((max(-test.lower, test.upper) for test in tests), default=np.nan)


def t_test(effect: str, values: pd.Series, *, one_tailed: bool = False) -> list[TestRow]:
    """Is the mean of one value per person (such as a paired difference) not zero, or above it?"""
    values = values.dropna()
    if len(values) < FEWEST_PEOPLE or not _varies(values):
        return []
    mean, people = values.mean(), len(values)
    test = t_row(effect, people, mean, values.sem(), people - 1, values.std(), one_tailed)
    return [test if one_tailed else _with_size_interval(test, values.sem() / values.std())]


def welch(effect: str, first: pd.Series, second: pd.Series) -> list[TestRow]:
    """Two groups, whose variances may differ. Cohen's d takes the mean of the two variances."""
    first, second = first.dropna(), second.dropna()
    if min(len(first), len(second)) < FEWEST_PEOPLE or not (_varies(first) or _varies(second)):
        return []
    se, sd = np.hypot(first.sem(), second.sem()), np.hypot(first.std(), second.std()) / np.sqrt(2)
    df = se**4 / sum(part.sem() ** 4 / (len(part) - 1) for part in (first, second))
    test = t_row(effect, len(first) + len(second), first.mean() - second.mean(), se, df, sd, False)
    test = replace(test, test=WELCH, effect_size_name="Cohen's d", is_between=True)
    n = len(first) * len(second) / test.people
    test = replace(test, effective_n=n, effective_df=test.people - 2)
    return [_with_size_interval(test, se / sd)]


def correlation(effect: str, x: pd.Series, y: pd.Series) -> list[TestRow]:
    """Pearson's r as the effect size, and the slope of y on x as the estimate."""
    known = x.notna() & y.notna()
    x, y = x[known], y[known]
    if len(x) <= FEWEST_PEOPLE or not (_varies(x) and _varies(y)):
        return []
    line, ends = scipy.stats.linregress(x, y), scipy.stats.pearsonr(x, y).confidence_interval()
    test = t_row(effect, len(x), line.slope, max(line.stderr, 1e-100), len(x) - 2, 1, False)
    test = replace(test, test="correlation", effect_size=line.rvalue, effect_size_name="r")
    return [replace(test, effect_size_lower=ends.low, effect_size_upper=ends.high)]


def slope_without_noise(effect: str, x: pd.DataFrame, y: pd.DataFrame) -> list[TestRow]:
    """The slope of y on x across people, from two columns of each that have separate noise.

    Half the difference between the two columns has the noise of their mean, and nothing else. So
    its covariances are taken off those of the means. The interval is Fieller's, and there is no
    test if x differs too little beyond its noise for that interval to have ends.
    """
    both = pd.concat([x, y], axis=1).dropna().to_numpy()
    first, second, df = both[:, ::2], both[:, 1::2], len(both) - 2
    if len(both) <= FEWEST_PEOPLE or not all(map(_varies, (first + second).T)):
        return []
    means, noise = np.cov((first + second).T / 2), np.cov((first - second).T / 2)
    (spread, shared), (_, spread_of_y) = means - noise
    # The variance of shared - slope·spread is (base + 4·(noise[0, 1] - slope·noise[0, 0])²) / df.
    base = max(np.linalg.det(means) + np.linalg.det(noise), 1e-20 * np.prod(np.diag(means)))
    limit = t_critical(LEVEL / 2, df) ** 2 / df
    square = spread**2 - 4 * limit * noise[0, 0] ** 2
    if spread <= 0 or square <= 0:
        return []
    middle = (shared * spread - 4 * limit * noise[0, 1] * noise[0, 0]) / square
    at_zero = base + 4 * noise[0, 1] ** 2
    margin = np.sqrt(max(middle**2 - (shared**2 - limit * at_zero) / square, 0))
    test = t_row(effect, len(both), shared, np.sqrt(at_zero / df), df, 1, False)
    r = np.clip(shared / np.sqrt(spread * spread_of_y), -1, 1) if spread_of_y > 0 else np.nan
    test = replace(test, estimate=shared / spread, lower=middle - margin, upper=middle + margin)
    return [replace(test, test=SPLIT_HALF, effect_size=r, effect_size_name="r corrected for noise")]


def interaction(effect: str, cells: pd.DataFrame, groups: pd.Series) -> list[TestRow]:
    """Do groups differ in how the columns differ? People with an empty cell are left out.

    This is Brunner's ANOVA-type statistic, which lets the groups' covariances differ. With groups
    of one size, F is that of the usual mixed ANOVA, and df are near Greenhouse and Geisser's.
    """
    scores = cells.dropna() @ scipy.linalg.helmert(cells.shape[1]).T
    parts = [own.to_numpy() for _, own in scores.groupby(groups) if len(own) >= FEWEST_PEOPLE]
    if len(parts) < 2 or not any(map(_varies, parts)):
        return []
    count, sizes = len(parts), np.array([len(part) for part in parts])
    means = np.array([part.mean(axis=0) for part in parts])
    errors = np.array([np.atleast_2d(np.cov(part.T)) / len(part) for part in parts])
    centring = np.eye(count) - 1 / count
    products = np.einsum("gij,hji->gh", errors, errors)
    by_chance = np.einsum("gii->", errors) * centring[0, 0]
    f = ((centring @ means) ** 2).sum() / by_chance
    df_effect = by_chance**2 / (centring**2 * products).sum()
    df = by_chance**2 / (centring[0, 0] ** 2 * np.diag(products) / (sizes - 1)).sum()
    p, explained = f_tail(f, df_effect, df), f * (count - 1)
    size = explained / (explained + sizes.sum() - count), "partial eta squared"
    test = TestRow(effect, MIXED, sizes.sum(), f, df, p, p, *size, df_effect, is_between=True)
    first, second = np.array(list(combinations(range(cells.shape[1]), 2))).T
    whole = [part @ scipy.linalg.helmert(cells.shape[1]) for part in parts]
    return [replace(test, limit=_widest_pair([own[:, first] - own[:, second] for own in whole]))]


def contrast(
    effect: str,
    cells: pd.DataFrame,
    weights: np.ndarray,
    parts: pd.DataFrame | None,
    between: pd.Series | None = None,
    one_tailed: bool = False,
) -> list[TestRow]:
    """A t-test of a weighted sum of the cells, in which each level of `between` counts equally.

    Without `parts` it is the plain test over people that papers report.
    """
    cells, weights = cells.loc[:, weights != 0].dropna(), weights[weights != 0]
    if parts is None:
        return t_test(effect, cells @ weights, one_tailed=one_tailed)
    design = _design(cells, between)
    scores, df = cells.to_numpy() @ weights, len(cells) - design.shape[1]
    if df < FEWEST_PEOPLE - 1 or not _varies(scores):
        return []
    inverse = np.linalg.pinv(design)
    left, mean = scores - design @ (inverse @ scores), inverse[0]
    own = left @ left / df * (mean @ mean)
    variance, df = _with_trials(own, df, cells, parts, mean[:, None], weights[None])
    estimate, sd = mean @ scores, scores.std(ddof=1)
    test = t_row(effect, len(scores), estimate, np.sqrt(variance), df, sd, one_tailed)
    return [replace(test, test=test.test + BY_TRIAL)]


def own_slopes(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each person's slope of `y` on `x` in each `cell`, and its `parts`, for `contrast`."""
    keys = [rows["subject"], rows["cell"]]
    x, y = (rows[name] - rows[name].groupby(keys).transform("mean") for name in "xy")
    spread = (x**2).groupby(keys).transform("sum")
    weight = x / spread.where(spread > 1e-12)
    slope = (weight * y).groupby(keys).transform("sum").where(weight.notna())
    parts = rows[["subject", "trial", "cell"]].assign(part=weight * (y - slope * x))
    return slope.groupby(keys).first().unstack("cell"), parts


def between_groups(
    effect: str, values: pd.Series, groups: pd.Series, variances: str = "unequal"
) -> list[TestRow]:
    """Welch's analysis of variance; or with "equal" variances, the classical one."""
    parts = [part for _, part in values.dropna().groupby(groups) if len(part) >= FEWEST_PEOPLE]
    if len(parts) < 2 or not all(map(_varies, parts)):
        return []
    every, df_effect = pd.concat(parts), len(parts) - 1
    share = 1 - sum(part.var(ddof=0) * len(part) for part in parts) / len(every) / every.var(ddof=0)
    name, df = "classical ANOVA", len(every) - len(parts)
    f = share / (1 - share) * df / df_effect
    if variances == "unequal":
        counts, means, squares = np.array([(len(own), own.mean(), own.var()) for own in parts]).T
        weights = counts / squares
        df = (len(parts) ** 2 - 1) / 3 / ((1 - weights / weights.sum()) ** 2 / (counts - 1)).sum()
        f = weights @ (means - np.average(means, weights=weights)) ** 2 / df_effect
        name, f = WELCH_ANOVA, f / (1 + 2 * (df_effect - 1) / (3 * df))
    p = f_tail(f, df_effect, df)
    numbers = (len(every), f, float(df), p, p, share)
    test = TestRow(effect, name, *numbers, "eta squared", float(df_effect), is_between=True)
    return [replace(test, limit=_widest_pair([part.to_numpy() for part in parts]))]


@np.errstate(invalid="ignore")  # a column may vary in neither group
def _widest_pair(groups: Sequence[np.ndarray]) -> float:
    """As `widest`, of Welch's intervals for each pair of groups in each column."""
    means = np.array([own.mean(axis=0) for own in groups])
    errors = np.array([own.var(axis=0, ddof=1) / len(own) for own in groups])
    doubts = np.array(
        [error**2 / (len(own) - 1) for error, own in zip(errors, groups, strict=True)]
    )
    a, b = np.triu_indices(len(groups), 1)
    error = errors[a] + errors[b]
    margin = np.sqrt(error) * t_critical(LEVEL / 2, error**2 / (doubts[a] + doubts[b]))
    return float((np.abs(means[a] - means[b]) + np.nan_to_num(margin)).max())


def holm(tests: Sequence[TestRow]) -> list[TestRow]:
    """The tests, corrected for being several."""
    # statsmodels collects garbage on every call, which takes longer than the analyses do.
    each = np.array([test.p_corrected for test in tests])
    order, corrected = np.argsort(each), np.empty(len(tests))
    corrected[order] = np.maximum.accumulate(each[order] * np.arange(len(tests), 0, -1)).clip(max=1)
    name = HOLM if len(tests) > 1 else ""
    return [
        replace(test, p_corrected=p, family=len(tests), correction=_and(test.correction, name))
        for test, p in zip(tests, corrected, strict=True)
    ]


def _and(earlier: str, correction: str) -> str:
    return "; ".join(filter(None, dict.fromkeys([*earlier.split("; "), correction])))


def judged(tests: Sequence[TestRow], learner: str, raw: Sequence[TestRow]) -> list[TestRow]:
    """Tests of values less a plain learner's, labelled so, with the estimates of the `raw` ones."""
    estimates = {(test.effect, test.group): test.estimate for test in raw}
    return [
        replace(t, judged_against=learner, raw_estimate=estimates.get((t.effect, t.group), np.nan))
        for t in tests
    ]


def anova(
    cells: pd.DataFrame, between: pd.Series | None = None, parts: pd.DataFrame | None = None
) -> list[TestRow]:
    """Repeated-measures ANOVA, with a row per person and a column per combination of factors.

    The names of the column levels are the factors within people. `between` is a named factor
    between them. People with an empty cell are left out. Sums of squares are of type III, and
    `p_corrected` is Greenhouse and Geisser's.
    """
    cells = cells.sort_index(axis=1).dropna()
    factors = {name: cells.columns.unique(name) for name in cells.columns.names}
    design = _design(cells, between)
    is_crossed = cells.shape[1] == np.prod([len(levels) for levels in factors.values()])
    if len(cells) - design.shape[1] < FEWEST_PEOPLE - 1 or not is_crossed:
        return []
    tests = []
    for chosen in product([False, True], repeat=len(factors)):
        # Each effect within people is an ordinary regression on its own contrasts of the cells.
        helmerts = [scipy.linalg.helmert(len(levels), full=True) for levels in factors.values()]
        each = [h[1:] if on else h[:1] for h, on in zip(helmerts, chosen, strict=True)]
        contrasts = reduce(np.kron, each)
        if not contrasts.size or not _varies(cells.to_numpy() @ contrasts.T):
            continue
        within = [str(name) for name, on in zip(factors, chosen, strict=True) if on]
        if within:
            tests.append(_f_test(within, cells, contrasts, design, slice(1), parts))
        if between is not None and design.shape[1] > 1:
            names = [*within, str(between.name)]
            tests.append(_f_test(names, cells, contrasts, design, slice(1, None), parts))
    return tests


def describe(tests: Sequence[TestRow]) -> list[str]:
    """Sentences for the methods, on the kinds of test that are among these."""
    kinds = {test.test.removesuffix(BY_TRIAL) for test in tests}
    is_clustered = any(test.test.endswith(BY_TRIAL) for test in tests)
    applies = {
        "Means were tested by t-tests.": bool(kinds & {T_TEST, ONE_TAILED}),
        "Where people could share an order of trials, errors were clustered by trial too.": (
            is_clustered
        ),
        "ANOVAs had type III sums of squares and the Greenhouse-Geisser correction.": (
            "ANOVA" in kinds
        ),
        "Groups were compared by Welch's ANOVA.": WELCH_ANOVA in kinds,
        "Pairs of groups were compared by Welch's t-test.": WELCH in kinds,
        "Group × window was tested by the ANOVA-type statistic of Brunner, Dette & Munk (1997), "
        "which assumes neither sphericity nor equal variances.": MIXED in kinds,
        "Correlations were Pearson's, within each group.": "correlation" in kinds,
        "Families of tests were corrected by Holm's method.": any(t.family > 1 for t in tests),
        "Bayes factors were JZS (Rouder et al. 2009), with a Cauchy prior of scale 0.707 on the "
        "effect size, from each test's own t and without correction.": any(
            test.effect_size_name in OF_MEANS for test in tests
        ),
    }
    return [sentence for sentence, does in applies.items() if does]


def t_row(
    effect: str, people: int, estimate: float, se: float, df: float, sd: float, one_tailed: bool
) -> TestRow:
    """The test of an estimate by its standard error. The effect size is in units of `sd`."""
    t, name = estimate / se, ONE_TAILED if one_tailed else T_TEST
    p = t_tail(t, df) if one_tailed else 2 * t_tail(abs(t), df)
    margin = se * t_critical(LEVEL if one_tailed else LEVEL / 2, df)
    return TestRow(
        *(effect, name, people, t, df, p, p, estimate / sd, "Cohen's dz"),
        estimate=estimate,
        lower=estimate - margin,
        upper=np.inf if one_tailed else estimate + margin,
        se=se,
        effective_n=(sd / se) ** 2,
        effective_df=df,
    )


def _with_size_interval(test: TestRow, per_t: float) -> TestRow:
    """By the noncentral t distribution. `per_t` is the effect size that a t of 1 stands for."""
    ends = special.nctdtrinc(test.df, [1 - LEVEL / 2, LEVEL / 2], test.statistic) * per_t
    lower, upper = ends if ends[0] < test.effect_size < ends[1] else (np.nan, np.nan)
    return replace(test, effect_size_lower=lower, effect_size_upper=upper)


def _design(cells: pd.DataFrame, between: pd.Series | None) -> np.ndarray:
    """A column for the mean of the groups' means, and then their contrasts."""
    if between is None or cells.empty:
        return np.ones((len(cells), 1))
    members = pd.get_dummies(between[cells.index]).to_numpy(dtype=float)
    return np.column_stack(
        [np.ones(len(cells)), members @ scipy.linalg.helmert(members.shape[1]).T]
    )


def _f_test(
    names: list[str],
    cells: pd.DataFrame,
    contrasts: np.ndarray,
    design: np.ndarray,
    tested: slice,
    parts: pd.DataFrame | None,
) -> TestRow:
    scores, inverse = cells.to_numpy() @ contrasts.T, np.linalg.pinv(design)
    left, basis = scores - design @ (inverse @ scores), scipy.linalg.orth(inverse[tested].T)
    error, explained = (left**2).sum(), ((basis.T @ scores) ** 2).sum()
    count = len(contrasts)
    df_effect, df = count * basis.shape[1], count * (len(cells) - design.shape[1])
    by_chance = error / df * df_effect
    if parts is not None:
        by_chance, df = _with_trials(by_chance, df, cells, parts, basis, contrasts)
    f = explained / by_chance
    sphericity = error**2 / (count * ((left.T @ left) ** 2).sum())
    p, corrected = (f_tail(f, share * df_effect, share * df) for share in (1, sphericity))
    size = (explained / (explained + error), "partial eta squared")
    name = "ANOVA" + (BY_TRIAL if parts is not None else "")
    test = TestRow(" × ".join(names), name, len(cells), f, df, p, corrected, *size, df_effect)
    return replace(test, correction=SPHERICITY if count > 1 else "")


def _with_trials(
    own: float,
    df: float,
    cells: pd.DataFrame,
    parts: pd.DataFrame,
    people: np.ndarray,
    contrasts: np.ndarray,
) -> tuple[float, float]:
    """The variance of `people`ᵀ·cells·`contrasts`ᵀ, summed, and its degrees of freedom.

    `own` is what the scatter between people gives. Two-way clustering adds the covariance between
    different people on the same trial. The result is never less than the trials alone give: a
    fitted learner can absorb most of a contrast, and the scatter left is then no measure.
    """
    person = cells.index.get_indexer(pd.Index(parts["subject"]))
    cell = cells.columns.get_indexer(parts.set_index(list(cells.columns.names)).index)
    used = (person >= 0) & (cell >= 0) & parts["part"].notna().to_numpy()
    person, cell, part = person[used], cell[used], parts["part"].to_numpy()[used]
    trial, trials = pd.factorize(parts["trial"].to_numpy()[used])
    over_trials = apart = 0.0
    for weights in people.T:
        moves = part * weights[person]
        by_trial = scipy.sparse.coo_array((moves, (trial, cell)), (len(trials), cells.shape[1]))
        over_trials += ((by_trial @ contrasts.T) ** 2).sum()
        apart += moves**2 @ (contrasts**2).sum(axis=0)[cell]
    shared = max(over_trials - min(apart, own), 0.0)
    satterthwaite = (own + shared) ** 2 / (
        own**2 / df + shared**2 / max(len(trials) - cells.shape[1], 1)
    )
    return own + shared, min(df, satterthwaite)


def _varies(values: pd.Series | np.ndarray) -> bool:
    """Simulated people without noise differ only by rounding."""
    array = np.asarray(values)
    return bool(array.std(axis=0).max() > 1e-10 * np.abs(array).max())


def statistic_name(df_effect: float, df: float, decimals: int = 1) -> str:
    """As in "t(15)" or "F(2, 30.4)". A permutation test has no degrees of freedom."""
    if pd.isna(df):
        return "cluster mass"
    error = f"{round(df, decimals):g}"
    return f"t({error})" if pd.isna(df_effect) else f"F({round(df_effect, decimals):g}, {error})"
