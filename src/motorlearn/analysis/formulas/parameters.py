"""A learner's fitted parameter as the outcome of a formula."""

import pandas as pd

from motorlearn.analysis.formulas.syntax import Side
from motorlearn.analysis.shared.study import Study
from motorlearn.engine.lookup import resolve
from motorlearn.errors import InputError, listing, option, unknown_name
from motorlearn.models import Model
from motorlearn.models.catalogue import LEARNERS, USUAL
from motorlearn.models.parameter import EXECUTION_SD
from motorlearn.notes import Note, cited_by

# Only these can be named, since a learner of the user's own would be code.
MODELS = [model.name + ending for model in LEARNERS for ending in ("", "+gaussian")]


def learner_of(side: Side) -> Model | None:
    """The one in `two-rate:rate_fast`; or, for `rate` alone, the first usual one that has it."""
    name = side.what.name.lower()
    if side.within.lower() in MODELS:
        model = resolve(side.within)
        if name not in (known := _parameters(model)):
            raise InputError(unknown_name(f"parameter of {model.name}", name, known))
        return model
    return None if side.within else next((m for m in USUAL if name in _parameters(m)), None)


def _parameters(model: Model) -> list[str]:
    fitted = [parameter.name for parameter in model.parameters if not parameter.held]
    return [*dict.fromkeys([*fitted, EXECUTION_SD.name])]


def estimates(
    study: Study, model: Model, name: str, within: pd.DataFrame
) -> tuple[pd.Series, list[str]]:
    """Per trial, the estimate of its person; and sentences for Methods.

    With predictors that vary `within` people, each stretch from one baseline to the next is fitted
    on its own.
    """
    unit, whom = study.trials["subject"], "person"
    if len(within.columns):
        unit, whom = unit + ", baseline " + study.trials["baseline_number"].astype("str"), "visit"
        if len(varying := within.columns[within.groupby(unit).nunique().max() > 1]):
            raise InputError(
                f"{listing(varying)} changes without a new baseline, so its levels cannot be "
                f"fitted apart. Use `fit` with {option('split', name, of='fit')} for that."
            )
    from motorlearn.fitting.fit import fit  # it is slow to import, and few analyses need it

    table = study.table.assign(subject=unit)
    result = fit(table, model, mean=False, keep_outliers=True, trust_data=True)
    rows = result.parameters[result.parameters["parameter"] == name].set_index("subject")
    flags = rows["flag"][rows["flag"] != ""].value_counts()
    flagged = "; ".join(f"{count} were flagged '{flag}'" for flag, count in flags.items())
    method = (
        f"The {model.name} learner was fitted to each {whom} by maximum likelihood, with the "
        f"defaults of `fit`. All {len(rows)} estimates of {name} were used as they were"
    )
    said = Note(f"{method}{f' ({flagged})' if flagged else ''}.", cites=cited_by(result.methods))
    return unit.map(rows["estimate"]), [said]
