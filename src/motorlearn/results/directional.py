"""The result of fitting directional models to groups' mean sequences."""

from dataclasses import dataclass

import pandas as pd

from motorlearn.results.result import Result, counted

LEVEL = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class DirectionalResult(Result):
    """Directional models fitted to each group's mean, whose name is in the column `subject`.

    Attributes:
        parameters: Estimates with 95% intervals, flags and bootstrap standard errors.
        fits: Information criteria, r², F, the tests of the slope of sensitivity on the gap, and
            whether the evidence makes each model `preferred`.
        predictions: Each trial's mean force and error, and the model's error.
        gaps: Retention, and sensitivity relative to the shortest gap, at each nominal gap.
        exclusions: The trials that were excluded, and why.
        resamples: How many times the people were resampled.
        methods: Sentences that say how this run was done.
        references: The works that `methods` cites.
    """

    parameters: pd.DataFrame
    fits: pd.DataFrame
    predictions: pd.DataFrame
    gaps: pd.DataFrame
    exclusions: pd.DataFrame
    resamples: int
    methods: tuple[str, ...]
    references: tuple[str, ...]

    @property
    def best(self) -> str:
        """The name of the model with the lowest summed BIC. That is no test: see `preferred`."""
        return str(self.fits.groupby("model")["bic"].sum().idxmin())

    def summary(self) -> pd.DataFrame:
        fits = self.fits
        behind = fits["bic"] - fits.groupby("subject")["bic"].transform("min")
        columns = ["model", "r_squared", "f", "delta_bic", "sensitivity_slope", "slope_p"]
        columns += ["raw_slope_p", "preferred"]
        keys = ["subject"] if fits["subject"].nunique() > 1 else []
        return fits.assign(delta_bic=behind.round(1))[keys + columns]

    def findings(self) -> list[str]:
        sentences = []
        for subject, fits in self.fits.groupby("subject", sort=False):
            lead = f"For the {subject}: " if self.fits["subject"].nunique() > 1 else ""
            found = [self._winner(fits), *(self._timing(fit) for _, fit in fits.iterrows())]
            sentences += [lead + sentence for sentence in found]
        if len(self.exclusions):
            sentences.append(f"{counted(len(self.exclusions), 'trial')} excluded.")
        if unfinished := (~self.fits["converged"]).sum():
            sentences.append(f"{counted(unfinished, 'fit')} did not converge: see fits.csv.")
        return sentences + list(self.run.notes)

    def _winner(self, fits: pd.DataFrame) -> str:
        low, high = (f"{share:.1%}" for share in fits["r_squared"].agg(["min", "max"]))
        share = low if low == high else f"{low} to {high}"
        text = f"{share} of the variance in the mean errors of {fits['people'].iloc[0]} people."
        if len(fits) == 1:
            return f"The model {fits['model'].iloc[0]} explains {text}"
        preferred = fits["model"][fits["preferred"]]
        if preferred.empty:
            return f"The evidence singles out none of the {len(fits)} models. They explain {text}"
        return (
            f"The evidence favours {' or '.join(preferred)}, since sensitivity is shown to rise "
            f"with the gap on that side of a trial alone. The {len(fits)} models explain {text}"
        )

    def _timing(self, fit: pd.Series) -> str:
        def own(table: pd.DataFrame) -> pd.DataFrame:
            return table[(table["subject"] == fit["subject"]) & (table["model"] == fit["model"])]

        lead = f"In {fit['model']},"
        traces = own(self.parameters).query("parameter == 'trace_time'")
        no_time = ", and the trace time is not identified" * len(traces)
        if pd.isna(fit["slope_p"]):
            return (
                f"{lead} an effect of the gap cannot be tested{no_time}. That needs several gaps, "
                "in an order that is shuffled from trial to trial."
            )
        p = f"one-tailed p = {fit['slope_p']:.3f}"
        if fit["slope_p"] >= LEVEL:
            return f"{lead} sensitivity is not shown to rise with the gap ({p}){no_time}."
        rises = f"{lead} sensitivity rises with the gap ({p})"
        for trace in traces.itertuples():
            if trace.flag:
                return f"{rises}, but the trace time is {trace.flag}."
            return (
                f"{rises}, and the trace time is {trace.estimate:.2f} s "
                f"(95% interval {trace.lower:.2f} to {trace.upper:.2f})."
            )
        by_gap = own(self.gaps).query("quantity == 'sensitivity'")
        shortest, longest = by_gap.iloc[0], by_gap.iloc[-1]
        ends = f" ({longest['lower']:.2f} to {longest['upper']:.2f})" * pd.notna(longest["lower"])
        return (
            f"{rises}: at {longest['gap']:.3g} s it is {longest['estimate']:.2f} times that at "
            f"{shortest['gap']:.3g} s{ends}."
        )
