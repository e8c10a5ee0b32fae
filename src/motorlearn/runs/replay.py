"""Take the steps that a record lists again: draw or read, simulate, measure, and the command."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

import motorlearn
from motorlearn.analysis.analyze import analyze
from motorlearn.errors import InputError, listing, option
from motorlearn.fitting.fit import fit
from motorlearn.fitting.options import BEFORE_HABITS
from motorlearn.inference.executor import Executor
from motorlearn.models import Model
from motorlearn.models.catalogue import BY_NAME
from motorlearn.planning.designs.design import Design
from motorlearn.planning.participant.arm import Arm, Robot
from motorlearn.planning.people.like import names_study
from motorlearn.record import table_hash
from motorlearn.runs.permitted_models import permitted
from motorlearn.runs.saved_run import SavedRun
from motorlearn.runs.studies.file import StudyFile, keywords_of
from motorlearn.runs.studies.steps import run_study
from motorlearn.trials import names_dataset, read

Step = Callable[[Any], Any]
ON_SCHEDULES, SIMULATIONS = ("recover", "plan", "export"), {"simulate", "reach", "saccade"}
OBJECTS = ("model", "models", "studies", "arm", "robot", "mapping", "join_schedule")
READING = [*inspect.signature(read).parameters.keys() - {"keep_outliers"}]
# What a table has been through for good, once it is saved.
EARLIER_STEPS = (
    "schedule",
    "simulation",
    "measure",
    "measured_with",
    "mapping",
    "join_schedule",
    "corrections",
)


def changed_in_python(saved: SavedRun) -> InputError:
    return InputError(
        f"{saved.path}: the run cannot be repeated. Its inputs are the same, but do not give the "
        "table that it used, which was changed in Python after it was read or made. Run that "
        "program again, and let it save its table and use that file."
    )


@dataclass(frozen=True)
class Replay:
    """`found` has each input's place now, by its recorded path; None if it is missing."""

    saved: SavedRun
    found: Mapping[str, Path | None]
    own: Sequence[str | Model]
    executor: Executor | None
    public: Collection[str]  # the inputs that came with a study's name

    @cached_property
    def needed(self) -> list[str]:
        """The inputs but for code, and for mappings and study files, which the record holds."""
        options = self.saved.run.options
        if self.saved.run.command == "run":
            reading = options["read"]
            named = (*reading["files"], *_joined(reading), *_marked_in(reading))
            return [name for name in self.found if name in named]
        # An older record of `measure` lacks the rules of its mapping.
        lacks_rules = "measure" in options and "measured_with" not in options
        design = options.get("schedule", {}).get("design")
        return [
            name
            for name in self.found
            if name == design or not name.endswith(".py" if lacks_rules else (".py", ".toml"))
        ]

    @cached_property
    def files(self) -> list[str]:
        """The tables that were read, without those that were joined to them."""
        options, measured = self.saved.run.options, self.saved.run.options.get("measured_with", {})
        others = [*_joined(options), *_joined(measured), *measured.get("schedule", [])]
        others += [options.get("like"), options.get("schedule", {}).get("design")]
        others += [*measured.get("trackers", []), *_marked_in(options), *_marked_in(measured)]
        others += self.public
        files = [self._now(n) for n in self.needed if n not in others and not n.endswith(".toml")]
        return files or ([options["dataset"]] if "dataset" in options and self.public else [])

    @cached_property
    def options(self) -> dict[str, Any]:
        """Without the steps that had made the table before it was saved and loaded."""
        options, done = self.saved.run.options, {}
        if len(self.files) == 1 and Path(self.files[0]).with_suffix(".run.json").is_file():
            beside = SavedRun.at(Path(self.files[0]))
            done = dict(beside.run.options) if beside else {}
        return {n: v for n, v in options.items() if n not in EARLIER_STEPS or done.get(n) != v}

    @cached_property
    def steps(self) -> Sequence[str]:
        """As the record lists them; or, in an earlier release's, as its options show them."""
        if (steps := self.saved.run.steps) is not None:
            return steps
        made = self.options.get("simulation")
        steps = ["schedule" if "schedule" in self.options and not self.files else "read"]
        if made:
            steps.append("saccade" if "axis" in made else "reach" if "arm" in made else "simulate")
        if "measure" in self.options:
            steps.append("measure")
        return [*steps, "read"] if any(map(self.options.get, READING)) else steps

    def models(self) -> dict[str, str | Model]:
        """Each model by its recorded name. Refuses one whose code was not given again."""
        options, path = self.options, self.saved.path
        names = [*options.get("models", []), *(options.get("fit") or {}).get("models", [])]
        names += [options["simulation"]["model"]] if SIMULATIONS & {*self.steps} else []
        models = dict(zip(names, permitted(names, self.own, path), strict=True))
        code = [name for name in self.found if name.endswith(".py")]
        lacking = [
            name
            for name, model in models.items()
            if model not in self.own and name.lower().partition("+")[0] not in (*BY_NAME, "all")
        ]
        if lacking or (code and not self.own):
            file = (self.found[code[0]] or code[0]) if code else "FILE.py"
            remedy = option("models", f"{file}:{lacking[0]}" if lacking else str(file))
            raise InputError(
                f"{path}: the run used a model of the user's own ({listing(lacking or code)}), "
                f"which is a program and is not run unasked. If you trust it, give {remedy}."
            )
        return models

    def work(self, must_match: bool) -> Callable[[], Any]:
        """The run, ready to be taken again. Only the record is looked at until then.

        With `must_match`, a fit to other trials than the recorded ones is not begun.
        """
        run, options = self.saved.run, self.options
        given = BEFORE_HABITS | options | {"seed": run.seed, "executor": self.executor}
        if "models" in given:
            given["models"] = list(map(self.models().get, options["models"]))
        if run.command == "run":
            return partial(run_study, self._study(), self.saved.path, self.own, self.executor)
        if run.command == "league":
            return partial(_call(motorlearn.league, given | self._studies()), given["models"])
        if run.command == "reproduce":
            return partial(_call(motorlearn.reproduce, given), options["papers"])
        source, steps = self._source(), self._steps()
        # The path of a joined file leaves a mark in the table, so then only the results can tell.
        if must_match and run.command == "fit" and not _joined(options):
            steps.append(self._require_same_table)
        if not (self.saved.table or run.command == "measure"):
            steps.append(self._command(given, source))
        return lambda: reduce(lambda made, step: step(made), steps, source)

    def _study(self) -> StudyFile:
        study = StudyFile(**_tupled(self.options))
        for function, section in ((read, study.read), (analyze, study.analyze), (fit, study.fit)):
            _call(function, section or {})
        files = [self._now(name) for name in study.read["files"]]
        fitting = None if study.fit is None else BEFORE_HABITS | study.fit
        return replace(study, read=self._relocated(study.read) | {"files": files}, fit=fitting)

    def _studies(self) -> dict[str, Any]:
        if not all((studies := self.options["studies"]).values()):
            raise self._was_in_memory("a study")
        return {"studies": {n: self._now(s) if s in self.found else s for n, s in studies.items()}}

    def _command(self, given: dict[str, Any], source: Any) -> Step:
        like, command = given.get("like"), self.saved.run.command
        if like and (like in self.found or not names_study(like)):
            given["like"] = self._now(like)
        if command == "export" and not isinstance(source, pd.DataFrame | list):
            given["subjects"] = given["schedule"]["subjects"]
        return _call(getattr(motorlearn, command), given)

    def _require_same_table(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.saved.run.table_hash not in (table_hash(table), table_hash(read(table))):
            raise changed_in_python(self.saved)
        return table

    def _source(self) -> Any:
        """The files that the first step read, or the design that it drew from."""
        if "schedule" in self.steps:
            return self._design()
        if not self.files or "predict" in self.steps:
            raise self._was_in_memory("its table")
        return self.files

    def _steps(self) -> list[Step]:
        """The options of every "read" lie together in the record, so the first one takes all."""
        names = [name for name in self.steps if name != "schedule"]
        names = ["read", *names[1:]] if names[:1] == ["load"] else names
        names = names[1:] if names[:2] == ["read", "measure"] else names
        steps: list[Step] = []
        for at, name in enumerate(names):
            if name in SIMULATIONS:
                steps.append(self._simulation(name))
            elif name == "measure":
                steps.append(self._measure())
            elif at == names.index("read"):
                is_schedule = self.saved.run.command in ON_SCHEDULES or SIMULATIONS & {*names[at:]}
                given = self._relocated(self.options) | {
                    "keep_outliers": self.options.get("keep_outliers_in_means", False),
                    "needs_response": not is_schedule and self.saved.table is None,
                }
                steps.append(_call(read, given))
        return steps

    def _design(self) -> Any:
        """The design itself, if the next step drew people from it; or else the people."""
        drawn, run = self.options["schedule"], self.saved.run
        design = drawn["design"]
        if design in self.found:
            design = self._now(design)
        elif design.startswith("{"):
            design = Design.model_validate_json(design)
        step = self.options.get("simulation")
        if "read" in self.steps[:2]:
            step = None
        elif step is None and run.command in ON_SCHEDULES:
            subjects = drawn["subjects"] if run.command == "export" else run.options.get("subjects")
            step = {"subjects": subjects, "seed": run.seed}
        if step and (step["subjects"], step["seed"]) == (drawn["subjects"], drawn["seed"]):
            return design
        return motorlearn.schedule(design, drawn["subjects"], drawn["seed"])

    def _simulation(self, name: str) -> Step:
        given = _tupled(self.options["simulation"])
        given["model"] = self.models()[given["model"]]
        if name == "reach":
            given |= {"arm": Arm(**given["arm"]), "robot": Robot(**given["robot"])}
        return _call(getattr(motorlearn, name), given)

    def _measure(self) -> Step:
        mappings = [self._now(n) for n in self.needed if n.endswith(".toml") and self.files]
        given: dict[str, Any] = {"mapping": mappings[0] if mappings else None, "corrections": False}
        if recorded := self.options.get("measured_with"):
            schedule = [self._now(name) for name in recorded["schedule"]]
            given = self._relocated(recorded) | {"schedule": schedule or None}
            given.pop("trackers", None)
        is_drawn = self.saved.run.command == "measure" and not self.saved.table
        measure = motorlearn.trajectories if is_drawn else motorlearn.measure
        return partial(measure, **given, **self.options["measure"])

    def _relocated(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """With the present paths of the files that are joined, and of the corrections."""
        moved = dict(options)
        # Marks that were made since the run are no part of it.
        marks = moved.get("corrections")
        moved["corrections"] = isinstance(marks, list | tuple) and [*map(self._now, marks)]
        if "join_schedule" in moved:
            moved["join_schedule"] = self._now(moved["join_schedule"])
        if joins := (moved.get("mapping") or {}).get("join"):
            joins = [join | {"file": self._now(join["file"])} for join in joins]
            moved["mapping"] = moved["mapping"] | {"join": joins}
        return moved

    def _now(self, name: str) -> str:
        if not (file := self.found.get(str(Path(name))) or self.found.get(name)):
            if names_dataset(name):
                return name
            raise self._was_in_memory(f"one of its inputs ({name})")
        return str(file)

    def _was_in_memory(self, what: str) -> InputError:
        return InputError(
            f"{self.saved.path}: the run cannot be repeated, since {what} was only in memory. "
            "Run the program that made it again, and let it save that table and use the file."
        )


def _joined(options: Mapping[str, Any]) -> list[str]:
    names = [join["file"] for join in (options.get("mapping") or {}).get("join", [])]
    names += [options["join_schedule"]] if "join_schedule" in options else []
    return [*names, *(str(Path(name)) for name in names)]


def _marked_in(options: Mapping[str, Any]) -> list[str]:
    files = options.get("corrections")
    return [str(Path(name)) for name in files] if isinstance(files, list) else []


def _tupled(value: Any) -> Any:
    """JSON has turned pairs into lists."""
    if isinstance(value, dict):
        return {key: _tupled(item) for key, item in value.items()}
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


def _call(function: Callable[..., Any], options: Mapping[str, Any]) -> Step:
    """The function with those of the options that it takes, waiting for its first argument."""
    _, *keywords = inspect.signature(function).parameters.values()
    given = {p.name: _tupled(options[p.name]) for p in keywords if options.get(p.name) is not None}
    for name, kind in keywords_of(function).items():
        if name in given and name not in OBJECTS:  # the record may have been edited
            TypeAdapter(kind).validate_python(given[name])
    return partial(function, **given)
