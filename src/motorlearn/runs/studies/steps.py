"""Take the steps of a study file."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

import motorlearn
from motorlearn.analysis.analyze import analyze
from motorlearn.engine.lookup import files_of, resolve
from motorlearn.errors import InputError, naming_keys
from motorlearn.fitting.fit import fit
from motorlearn.inference.executor import Executor
from motorlearn.models import Model
from motorlearn.record import Run, as_read
from motorlearn.runs.permitted_models import permitted
from motorlearn.runs.studies.figures import needs_fit, study_figure
from motorlearn.runs.studies.file import StudyFile, checked_figures, in_section
from motorlearn.runs.studies.result import StudyResult
from motorlearn.trials import read

# The keys of [read] that go to `measure` if the files hold samples, and their names there.
FOR_MEASURE = {
    "files": "samples",
    "mapping": "mapping",
    "join_schedule": "schedule",
    "corrections": "corrections",
}


def run_study(
    study: StudyFile, path: Path, own: Sequence[str | Model], executor: Executor | None
) -> StudyResult:
    """`path` is the file that the study came from, and `own` the models whose code may run."""
    # A saved run's record may have been edited, and a figure's name becomes that of a file.
    study = replace(study, figures=checked_figures(study.figures, path, study.fit is not None))
    fitting = dict(study.fit or {})
    models = permitted(fitting.pop("models", []), own, path)
    with in_section(path, "fit"):  # a misspelt name is refused before any work
        for model in models:
            if model != "all":
                resolve(model)
    # Their hashes are taken before the long work, during which the files may be edited.
    itself, code = as_read([str(path)] if path.suffix != ".json" else []), files_of(models)
    trials = trials_of(study, path)
    with in_section(path, "analyze"):
        analysis = analyze(trials, **study.analyze)
    _try_figures(study, path, StudyResult(analysis.run, "", "", trials, analysis, None))
    fitted = None
    if study.fit is not None:
        with in_section(path, "fit"):
            fitted = fit(trials, models or None, **fitting, executor=executor)

    # The mapping is recorded by its rules, so that the record needs no file but the data.
    options = asdict(study)
    used = trials.attrs["options"].get("measured_with", trials.attrs["options"])
    options["read"]["corrections"] = used.get("corrections", False)
    if used.get("mapping"):
        options["read"]["mapping"] = used["mapping"]
    if study.measure is None:
        del options["measure"]
    if fitted is not None:
        options["fit"]["noise"] = fitted.options.noise
    described = trials.copy(deep=False)
    described.attrs["files"] = [*itself, *trials.attrs["files"], *code]
    run = Run.on(described, "run", {}, (fitted or analysis).run.seed)
    run = replace(run, options=options, unit=analysis.run.unit)
    result = StudyResult(run, study.title, study.source, trials, analysis, fitted)
    if fitted is not None:
        _try_figures(study, path, result)
    return result


def trials_of(study: StudyFile, path: Path) -> pd.DataFrame:
    """Measured, if the files hold samples; and then read and prepared."""
    if study.measure is None:
        with in_section(path, "read"):
            return read(
                study.read["files"], **{k: v for k, v in study.read.items() if k != "files"}
            )
    with in_section(path, "measure"):
        measured = motorlearn.measure(**measuring(study))
    with in_section(path, "read"):
        return read(measured, **{k: v for k, v in study.read.items() if k not in FOR_MEASURE})


def measuring(study: StudyFile) -> dict[str, Any]:
    """The arguments of `measure`."""
    given = {name: study.read[key] for key, name in FOR_MEASURE.items() if key in study.read}
    return given | (study.measure or {})


def _try_figures(study: StudyFile, path: Path, result: StudyResult) -> None:
    """Draw those that the last step allows, so that a mistake shows before any longer work."""
    for number, asked in enumerate(study.figures, start=1):
        if needs_fit(asked) == (result.fit is not None):
            try:
                with naming_keys("[figure]"):
                    study_figure(result, asked)
            except InputError as mistake:
                raise InputError(f"{path}, [[figure]] {number}: {mistake}") from mistake
