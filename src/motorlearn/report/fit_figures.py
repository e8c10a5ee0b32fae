"""Figures of estimates, the comparison and residuals."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from motorlearn.report.curve_figures import groups_of, is_direct, series, shade_trials
from motorlearn.report.plots import fits
from motorlearn.report.plots.canvas import axis_label, share_legend
from motorlearn.report.style import DATA, WIDTH, band, panels
from motorlearn.results.fit import FitResult

LAGS = 15


def estimates_figure(result: FitResult, model: str, parameters: list[str]) -> Figure:
    """A panel per parameter."""
    columns = (
        2 if result.curves["group"].nunique() > 3 else 4 if len(parameters) in (4, 7, 8) else 3
    )
    figure, axes = panels(len(parameters), columns, 2.1)
    for ax, name in zip(axes, parameters, strict=True):
        fits.estimates(result, ax=ax, model=model, parameter=name)
    share_legend(figure)
    return figure


def comparison_figure(result: FitResult) -> Figure:
    figure, (each, summed) = panels(2, 2, 0.8 + 0.4 * len(result.models), width_ratios=[3, 2])
    fits.comparison(result, ax=each)
    fits.comparison(result, ax=summed, summed=True)
    return figure


def residuals_figure(
    predictions: pd.DataFrame, curves: pd.DataFrame, model: str, output: str
) -> Figure:
    groups = groups_of(curves)
    columns = 1 if len(groups) <= 3 else 3
    lines = -(-len(groups) // columns)
    figure = Figure(figsize=(WIDTH, 2.6 + 2 * lines), layout="constrained")
    parts = figure.add_gridspec(2, 1, height_ratios=[2 * lines, 2.4])
    grid, last = parts[0].subgridspec(lines, columns), parts[1].subgridspec(1, 2)
    for index, (group, rows) in enumerate(groups):
        ax = figure.add_subplot(grid[index])
        shade_trials(ax, rows)
        misfit = series(rows, "misfit", model)
        band(
            ax, misfit["trial"], misfit["mean"], misfit["margin"].where(misfit["people"] > 2), DATA
        )
        ax.plot(misfit["trial"], misfit["mean"], ".", color=DATA, markersize=3)
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set(title=group, xlabel="Trial", ylabel=f"{axis_label(output)} − curve")

    trials = predictions[(predictions["model"] == model) & ~predictions["excluded"]]
    trials = trials[~is_direct(trials)].dropna(subset=[output, "curve"])
    person = pd.factorize(trials["subject"])[0]
    if "predicted" in trials:
        residual = (trials[output] - trials["predicted"]) / trials["predicted_sd"]
        residual = trials.get("predicted_z", residual).fillna(residual)
    else:
        residual = trials[output] - trials["curve"]
        residual /= np.sqrt((residual**2).groupby(person).transform("mean")) + 1e-100
    z = residual.to_numpy()

    lags = np.arange(1, min(LAGS, len(z) - 1) + 1)
    products = [(z[lag:] * z[:-lag])[person[lag:] == person[:-lag]].sum() for lag in lags]
    serial = figure.add_subplot(last[0])
    serial.axhspan(-1.96 / np.sqrt(len(z)), 1.96 / np.sqrt(len(z)), color="#e4e4e4")
    serial.bar(lags, np.array(products) / max(z @ z, 1e-100), 0.6, zorder=2)
    serial.set(xlabel="Lag (measured trials)", ylabel="Autocorrelation")
    serial.xaxis.set_major_locator(MaxNLocator(integer=True))

    normal = figure.add_subplot(last[1])
    expected = np.linspace(1, -1, 101) * ndtri(0.5 / len(z))
    normal.axline((0, 0), slope=1, color="black", linewidth=0.8)
    normal.plot(
        expected, np.interp(expected, ndtri((np.arange(len(z)) + 0.5) / len(z)), np.sort(z)), "."
    )
    normal.set(xlabel="Normal quantile", ylabel="Standardised residual")
    return figure
