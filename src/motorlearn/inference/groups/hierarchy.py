"""Hierarchical fits: run the chains, check them, and summarise the posterior."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from motorlearn.engine.arrays import Cohort, TrialArrays
from motorlearn.engine.run import filtered
from motorlearn.errors import InputError, require_extra
from motorlearn.inference.each_person import Fitted
from motorlearn.inference.executor import Executor
from motorlearn.inference.groups.contrasts import Differences
from motorlearn.inference.groups.design import Design, design_of
from motorlearn.inference.groups.pooling import estimate_pooled
from motorlearn.inference.groups.population import Population, laplace, median_place, objective_of
from motorlearn.inference.groups.sampler import Chain, run_chain
from motorlearn.inference.habits.shapes import Shapes, in_own_unit, widened, with_shapes
from motorlearn.inference.intervals import uncertainty
from motorlearn.inference.optimize.space import Space
from motorlearn.inference.spec import FitSpec
from motorlearn.inference.tables import (
    criteria,
    mean_squared_errors,
    parameters_table,
    predictions_table,
)
from motorlearn.models import Layout
from motorlearn.trials import describe_source

CHAINS = 4
# Draws per chain, and the effort of each. The second try follows a failed first.
TRIES = ((800, 4), (1200, 12))
HIGHEST_R_HAT, LOWEST_ESS = 1.01, 400
FEWEST_PEOPLE, MOST_PEOPLE = 3, 2000
THINNED = 200
NEAR_A_BOUND = 0.03  # as a share of the stretched range
NOT_CONVERGED = "not converged"


def fit_hierarchy(
    table: pd.DataFrame,
    layout: Layout,
    spec: FitSpec,
    executor: Executor,
    design: Design | None = None,
    between: Sequence[str] = (),
    shapes: Shapes | None = None,
) -> Fitted:
    """The parameters `between` have a population centre at each anchor of the design.

    If the anchors are groups, those parameters also have an SD in each.
    """
    for module in ("arviz", "h5netcdf"):
        require_extra("hierarchical", module, "A hierarchical fit")
    if shapes is None:
        table, spec, shapes = with_shapes(table, layout, spec, executor)
    model, cohort = spec.model, Cohort.of(spec.model, table, layout)
    people, count = cohort.people, len(cohort.subjects)
    space = spec.constraints.space(model, "likelihood", np.median(people.scatter(), axis=0)[None])
    if not FEWEST_PEOPLE <= count <= MOST_PEOPLE or not space.free:
        raise InputError(
            f"{describe_source(table)}: a hierarchical fit takes {FEWEST_PEOPLE} to "
            f"{MOST_PEOPLE:,} people (here {count:,}) and a free parameter. Use another method."
        )
    design = design or design_of(table)
    anchors = design.anchors if between else ("",)
    weights = design.weights[~table["subject"].duplicated()] if between else np.ones((count, 1))
    # A place is measured up to its ceiling, so what lies below a varying parameter varies too.
    between = [p.name for p in model.parameters if p.name in between or p.at_most in between]
    free = list(space.free)
    axes = [model.parameter_names[column] for column in free]
    labels = [[f"{a}[{anchor}]" if a in between else a for a in axes] for anchor in anchors]
    codes, names = pd.factorize(np.array(labels).T.ravel())
    of_anchor = codes.reshape(len(axes), -1).T
    is_by_group = bool(between) and design.is_groups
    sd_of_anchor = of_anchor if is_by_group else np.tile(np.arange(len(axes)), (len(anchors), 1))
    of_sd = sd_of_anchor[weights.argmax(axis=1)]
    typical = np.mean([parameter.typical for parameter in model.parameters], axis=1) * space.scale
    prior_mean = np.empty(len(names))
    prior_mean[of_anchor] = special.logit(np.clip(space.unit(typical[None])[0], 0.05, 0.95))
    [pooled] = executor.map(f"Pooling {model.name}", estimate_pooled, [(spec, people)])
    guess = laplace(objective_of(model, people, space), weights, of_anchor, pooled.unit[0])
    limits = (space.lower, space.upper, space.scale)
    population = Population(people, limits, weights, of_anchor, of_sd, prior_mean, guess)

    for draws, effort in TRIES:
        tasks = [
            Chain(model, space.free, population, draws, effort, (spec.seed, chain))
            for chain in range(CHAINS)
        ]
        chains = executor.map(f"Sampling {model.name}, {draws} draws", run_chain, tasks)
        drawn = {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}
        values = _values(space, drawn["place"])
        medians = np.empty(drawn["centre"].shape)
        middle = median_place(drawn["centre"][..., of_anchor], drawn["sd"][..., sd_of_anchor])
        medians[..., of_anchor] = _values(space, middle)[..., space.free]
        posterior, diagnostics = _checked(
            drawn, values[..., space.free], medians, axes, names, cohort, is_by_group
        )
        if converged := bool(diagnostics["converged"].all()):
            break

    replicates = pd.DataFrame(medians.reshape(-1, len(names)), columns=names)
    quantiles = replicates.quantile([0.5, 0.025, 0.975]).T.set_axis(
        ["estimate", "lower", "upper"], axis=1
    )
    summary = quantiles.rename_axis("parameter").reset_index()
    # What everyone's trials together do not identify is decided by the prior.
    flags = np.full(len(model.parameters), uncertainty.FIXED, dtype=object)
    for column in space.free:
        is_prior = uncertainty.NOT_IDENTIFIED in pooled.flags[0, column]
        flags[column] = uncertainty.NOT_IDENTIFIED * is_prior if converged else NOT_CONVERGED
    summary["flag"] = ""
    for codes in of_anchor:
        summary.loc[codes, "flag"] = flags[list(space.free)]
    # Draws never lie on a bound, but a population may be pressed against one.
    pressed = np.minimum(middle, 1 - middle).mean(axis=(0, 1)) < NEAR_A_BOUND
    at_bound = summary.index.isin(of_anchor[pressed]) & (summary["flag"] == "")
    summary.loc[at_bound, "flag"] = uncertainty.AT_A_BOUND
    summary.insert(0, "model", model.name)
    diagnostics.insert(0, "model", model.name)
    shifts = shapes.shifts_of_centres(table, design, names)
    changes = pd.DataFrame(shifts, names)
    for codes in of_anchor:
        own = np.zeros((len(model.parameters), shifts.shape[1]))
        own[free] = shifts[codes]
        found = np.tile(space.lower, (3, 1))
        found[:, free] = quantiles.to_numpy()[codes].T
        ends = widened(space, found[:1], found[None, 1:], own[None], shapes.leans(model))
        summary.loc[codes, ["lower", "upper"]] = ends[0][:, free].T
        changes.iloc[codes] = in_own_unit(space, found[0], own)[free]
    differences = Differences(
        model.name, summary.set_index("parameter"), replicates, shifts=changes
    )
    draws_of_people = values.reshape(-1, *values.shape[2:])
    return Fitted(
        *_of_people(spec, cohort, flags, draws_of_people, converged, space, shapes),
        contrasts=differences.contrasts(design).iloc[: None if converged else 0],
        slopes=differences.slopes(design).iloc[: None if converged else 0],
        population=summary,
        diagnostics=diagnostics,
        posterior=posterior,
        noise=shapes.table(model),
    )


def _values(space: Space, place: np.ndarray) -> np.ndarray:
    unit = place.reshape(1, -1, place.shape[-1])
    return space.values(unit).reshape(*place.shape[:-1], -1)


def _checked(
    drawn: dict[str, np.ndarray],
    values: np.ndarray,
    medians: np.ndarray,
    axes: list[str],
    names: Sequence[str],
    cohort: Cohort,
    is_by_group: bool,
) -> tuple[Any, pd.DataFrame]:
    """The ArviZ object, and one row that says whether it can be trusted."""
    from motorlearn.inference.groups import posterior  # it needs the extra

    draws = posterior.dataset_of(
        {"population": medians, "spread": drawn["sd"], "person": values},
        coords={"subject": cohort.subjects, "parameter": axes, "quantity": list(names)},
        dims={
            "population": ["quantity"],
            "spread": ["quantity" if is_by_group else "parameter"],
            "person": ["subject", "parameter"],
        },
    )
    stats = posterior.dataset_of({name: drawn[name] for name in ("lp", "acceptance_rate")})
    r_hat, ess = posterior.worst_r_hat_and_ess(draws)
    row = {
        "chains": CHAINS,
        "draws": values.shape[1],
        "highest_r_hat": r_hat,
        "lowest_ess": ess,
        "divergences": 0,  # Metropolis moves follow no trajectory that could diverge
        "converged": r_hat < HIGHEST_R_HAT and ess >= LOWEST_ESS,
    }
    return posterior.for_arviz({"posterior": draws, "sample_stats": stats}), pd.DataFrame([row])


def _of_people(
    spec: FitSpec,
    cohort: Cohort,
    flags: np.ndarray,
    draws: np.ndarray,
    converged: bool,
    space: Space,
    shapes: Shapes,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The tables of a fit, from draws of (draw, person, parameter). Estimates are medians."""
    lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
    flags = np.broadcast_to(flags, median.shape)
    values = np.concatenate([median[None], draws[:: len(draws) // THINNED][:THINNED]]).swapaxes(
        0, 1
    )
    weights = np.broadcast_to(np.eye(THINNED) / THINNED, (len(median), THINNED, THINNED))
    predictions = predictions_table(spec, cohort, values, weights)
    loglik, waic = np.array(
        [_scores(spec, cohort.people.take(n), v) for n, v in enumerate(values)]
    ).T
    n = cohort.people.counts
    mse = mean_squared_errors(cohort, predictions)["mse"]
    fits = criteria(cohort.subjects, spec.model.name, n, spec.k, loglik, mse, converged)
    # Counting parameters overstates the freedom of a person who is tied to the population.
    fits = fits.assign(aic=np.nan, aicc=np.nan, bic=np.nan, waic=waic)
    shifts = shapes.shifts(spec.model.parameter_names, shapes.membership(cohort.subjects)[:, None])
    ends = widened(
        space.take(0 * n),
        median,
        np.stack([lower, upper], axis=1),
        shifts,
        shapes.leans(spec.model),
    )
    return parameters_table(spec, cohort.subjects, median, ends, flags), fits, predictions


def _scores(spec: FitSpec, person: TrialArrays, values: np.ndarray) -> tuple[float, float]:
    """The log-likelihood of the first values, and WAIC over the rest, one trial ahead."""
    logliks = filtered(spec.model, values, person).logp.sum(axis=-1)
    predictive = special.logsumexp(logliks[1:], axis=0) - np.log(len(logliks) - 1)
    return logliks[0].sum(), -2 * (predictive - logliks[1:].var(axis=0, ddof=1)).sum()
