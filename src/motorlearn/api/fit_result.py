"""Gather each model's fit into one result."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from motorlearn.api.catalogue import card
from motorlearn.api.fit_ranking import Ranking
from motorlearn.api.methods import describe_fit
from motorlearn.engine.columns import outputs_in
from motorlearn.errors import InputError, listing
from motorlearn.inference.compare.common import fullest
from motorlearn.inference.compare.prediction import predictive_checks
from motorlearn.inference.compare.ranking import compare, ranked_by
from motorlearn.inference.curves import mean_curves
from motorlearn.inference.each_person import Fitted
from motorlearn.inference.intervals import bootstrap
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Model
from motorlearn.results.fit import FitResult
from motorlearn.results.fit_options import FitOptions
from motorlearn.results.run import Run
from motorlearn.trials import describe_source, is_direct
from motorlearn.trials.names import matches
from motorlearn.trials.prepare.forces import ALONG, ERROR, FORCE, in_workspace
from motorlearn.trials.prepare.shared_field import RECORDED_FEEDBACK

CARRIED = ["group", "block", "perturbation", "feedback", "response", "excluded", "simulated"]


def assemble(
    run: Run,
    options: FitOptions,
    table: pd.DataFrame,
    refused: dict[str, str],
    shown: pd.DataFrame,
    specs: Sequence[FitSpec],
    fitted: Sequence[Fitted],
    ranking: Ranking,
    prepared: Sequence[str],
) -> FitResult:
    """`table` has everyone, and `shown` the rows that were fitted: people, or their means.

    `prepared` says what was done to the outputs.
    """
    by_name = {spec.model.name: part for spec, part in zip(specs, fitted, strict=True)}
    fits = pd.concat([part.fits for part in fitted], ignore_index=True)
    # An explorer's curve has seen the earlier responses, so its error would pass for the least.
    explorers = [spec.model.name for spec in specs if spec.model.explores]
    fits.loc[fits["model"].isin(explorers), "mse"] = np.nan
    failed = fits.loc[fits["loglik"].isna(), ["subject", "model"]]
    if failed["subject"].nunique() == fits["subject"].nunique():
        raise InputError(
            f"{describe_source(table)}: no likelihood could be computed with "
            f"{listing(failed['model'].unique())}. Check the responses, and any fixed values."
        )
    rows = [(subject, name, reason) for subject, reason in refused.items() for name in by_name]
    rows += [(who, name, "no finite likelihood was found") for who, name in failed.to_numpy()]
    failures = pd.DataFrame(rows, columns=["subject", "model", "reason"], dtype="str")
    comparison, own_fits = compare(fits), ranking.own_fits
    if own_fits is not None:
        if fits.groupby("subject")["n"].nunique().max() > 1:  # their own criteria are of other data
            held = fits.set_index(["subject", "model"]).filter(["held_out_loglik"])
            comparison = compare(
                own_fits.drop(columns=held.columns, errors="ignore").join(
                    held, on=["subject", "model"]
                )
            )
        comparison = ranked_by(comparison, own_fits)
        if options.is_per_person:
            corrected = own_fits.set_index(["subject", "model"])["bic"].rename("corrected_bic")
            fits = fits.join(corrected, on=["subject", "model"])
    elif not options.is_per_person:  # there are no people to be a sample
        comparison = comparison.drop(columns=["frequency", "protected_exceedance"])
    for name, by_model in ranking.columns.items():
        comparison[name] = comparison["model"].map(by_model)
    if refused and options.is_per_person:
        fits = pd.concat([fits, _unfitted(table, refused, specs)])

    def gathered(name: str) -> pd.DataFrame | None:
        parts = [getattr(part, name) for part in fitted]
        return None if any(part is None for part in parts) else pd.concat(parts, ignore_index=True)

    models, winner = {spec.model.name: spec.model for spec in specs}, comparison["model"].iloc[0]
    best, like = by_name[winner].predictions, fullest(list(models.values()))
    people = table[~table["subject"].isin(refused)]
    methods, references = describe_fit(
        specs, fitted, people, run, options, prepared, "lead_over_no_learning" in comparison
    )
    order = pd.Index([*table["subject"].unique(), *fits["subject"].unique()]).unique()
    columns = ["subject", "trial", *matches(like.outputs[0], table), "exclusion_reason"]
    return FitResult(
        run,
        parameters=_in_order(gathered("parameters"), order),
        fits=_in_order(fits, order),
        predictions=_predictions(shown, like, by_name),
        comparison=comparison,
        curves=mean_curves(
            shown, like, {models[n]: part.predictions for n, part in by_name.items()}
        ),
        exclusions=table.loc[table["excluded"], columns].reset_index(drop=True),
        failures=failures,
        checks=predictive_checks(shown, models[winner], best) if "predicted" in best else None,
        contrasts=_asked(gathered("contrasts"), options.split),
        slopes=_asked(gathered("slopes"), list(options.regress)),
        gaps=gathered("gaps"),
        resamples=None
        if options.is_per_person or all(s.model.is_random for s in specs)
        else bootstrap.RESAMPLES,
        population=gathered("population"),
        diagnostics=gathered("diagnostics"),
        posteriors={name: p.posterior for name, p in by_name.items() if p.posterior is not None},
        models={spec.model.name: card(spec.model) for spec in specs},
        methods=methods,
        noise=gathered("noise"),
        references=references,
    )


def _asked(contrasts: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame | None:
    return contrasts[contrasts["parameter"].isin(names)].reset_index(drop=True) if names else None


def _unfitted(
    table: pd.DataFrame, refused: dict[str, str], specs: Sequence[FitSpec]
) -> pd.DataFrame:
    counts = [
        outputs_in(r.model, table).count(axis=1).groupby(table["subject"]).sum() for r in specs
    ]
    return pd.DataFrame(
        {"subject": s, "model": r.model.name, "n": n[s], "k": r.k, "converged": False}
        for s in refused
        for r, n in zip(specs, counts, strict=True)
    )


def _in_order(table: pd.DataFrame, subjects: pd.Index) -> pd.DataFrame:
    rank = subjects.get_indexer(table["subject"])
    return table.iloc[np.argsort(rank, kind="stable")].reset_index(drop=True)


def _predictions(table: pd.DataFrame, like: Model, fitted: dict[str, Fitted]) -> pd.DataFrame:
    inputs = ["target", "iti", *FORCE] * (ALONG in like.outputs)
    carried = table[table.columns.intersection([*CARRIED, "exclusion_reason", *inputs])]
    if like.outputs != ("response",):
        carried = carried.assign(**outputs_in(like, table.assign(excluded=False)))
    if RECORDED_FEEDBACK in table:
        carried = carried.assign(feedback=table[RECORDED_FEEDBACK])
    if is_direct(table).any():
        carried = carried.assign(instruction=np.where(is_direct(table), "direct", "free"))
    parts = [
        pd.concat(
            [table[["subject", "trial"]].assign(model=name), carried, part.predictions], axis=1
        )
        for name, part in fitted.items()
    ]
    predictions = pd.concat(parts, ignore_index=True)
    if ALONG in like.outputs:
        predictions[ERROR] = in_workspace(predictions, "displacement", ALONG)
        predictions.loc[predictions["displacement"].isna(), ERROR] = np.nan
        # The curve as it would be measured: only across the reach, if the errors were.
        along = predictions[f"curve_{ALONG}"] * predictions[ALONG].notna().any()
        curve = predictions[["target", "curve"]].assign(along=along)
        predictions[["curve_x", "curve_y"]] = in_workspace(curve, "curve", "along")
    return predictions
