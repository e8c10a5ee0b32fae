"""Take the steps that a record lists again: draw or read, simulate, measure, and the command."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

import motorlearn
from motorlearn.api.like import names_study
from motorlearn.api.permitted_models import permitted
from motorlearn.api.saved_run import SavedRun
from motorlearn.api.study import run_study
from motorlearn.api.study_file import StudyFile
from motorlearn.errors import InputError, listing, option
from motorlearn.experiments.arm import Arm, Robot
from motorlearn.experiments.design import Design
from motorlearn.inference.executor import Executor
from motorlearn.models import Model
from motorlearn.models.catalogue import BY_NAME
from motorlearn.results.run import table_hash
from motorlearn.trials import names_dataset, read

ON_SCHEDULES = ("recover", "plan", "export")
# What a table has been through for good, once it is saved.
EARLIER_STEPS = ("schedule", "simulation", "measure", "measured_with", "mapping", "join_schedule")
# A record that names no noise is from before there was a choice.
BEFORE_HABITS: dict[str, Any] = {"noise": "simple"}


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
            return [n for n in self.found if n in (*reading["files"], *_joined(reading))]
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
        others += measured.get("trackers", [])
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

    def models(self) -> dict[str, str | Model]:
        """Each model by its recorded name. Refuses one whose code was not given again."""
        options, path = self.options, self.saved.path
        names = [*options.get("models", []), *(options.get("fit") or {}).get("models", [])]
        names += [options["simulation"]["model"]] if "simulation" in options else []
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

    def result(self, must_match: bool) -> Any:
        """With `must_match`, a fit to other trials than the recorded ones is not begun."""
        run, options = self.saved.run, self.options
        if run.command == "run":
            study = StudyFile(**_tupled(options))
            files = [self._now(name) for name in study.read["files"]]
            study = replace(study, read=self._relocated(study.read) | {"files": files})
            if study.fit is not None:
                study = replace(study, fit=BEFORE_HABITS | study.fit)
            return run_study(study, self.saved.path, self.own, self.executor)
        if run.command == "league":
            if not all(options["studies"].values()):
                raise self._was_in_memory("a study")
            studies = {
                n: self._now(s) if s in self.found else s for n, s in options["studies"].items()
            }
            models = [self.models()[name] for name in options["models"]]
            settings = {n: (BEFORE_HABITS | options)[n] for n in ("folds", "trust_data", "noise")}
            return motorlearn.league(
                models, studies, **settings, seed=run.seed or 0, executor=self.executor
            )
        if run.command == "reproduce":
            papers = options["papers"]
            name = papers[0] if len(papers) == 1 else None
            return motorlearn.reproduce(name, seed=run.seed or 0, executor=self.executor)
        source = self._source()
        if self.saved.table or run.command == "measure":
            return source
        # The path of a joined file leaves a mark in the table, so then only the results can tell.
        is_checked = must_match and run.command == "fit" and not _joined(options)
        if is_checked and run.table_hash not in (table_hash(source), table_hash(read(source))):
            raise changed_in_python(self.saved)
        if run.command == "convert":
            return motorlearn.convert(source)
        given = BEFORE_HABITS | options | {"seed": run.seed, "executor": self.executor}
        if "models" in given:
            given["models"] = list(map(self.models().get, options["models"]))
        if (like := options.get("like")) and (like in self.found or not names_study(like)):
            given["like"] = self._now(like)
        if run.command == "export" and not isinstance(source, pd.DataFrame):
            given["subjects"] = options["schedule"]["subjects"]
        command = getattr(motorlearn, run.command)
        return command(source, **_taken_by(command, given))

    def _source(self) -> Any:
        """What the command worked on; for a command that writes one table, that table."""
        options, command = self.options, self.saved.run.command
        reading = _taken_by(read, self._relocated(options))
        reading["keep_outliers"] = options.get("keep_outliers_in_means", False)
        is_schedule = "simulation" in options or command in ON_SCHEDULES
        source: Any
        if "schedule" in options and not self.files:
            source = self._design()
        elif not self.files:
            raise self._was_in_memory("its table")
        elif "measure" in options and "simulation" not in options:
            source = self.files
        else:
            needs_response = not is_schedule and self.saved.table is None
            source, reading = read(self.files, **reading, needs_response=needs_response), {}
        if "simulation" in options:
            source = self._simulated(source)
        if "measure" in options:
            source = self._measured(source)
        if any(reading.values()):
            source = read(source, **reading, needs_response=command not in ON_SCHEDULES)
        return source

    def _design(self) -> Any:
        """The design itself, if the next step drew people from it; or else the people."""
        drawn, run = self.options["schedule"], self.saved.run
        design = drawn["design"]
        if design in self.found:
            design = self._now(design)
        elif design.startswith("{"):
            design = Design.model_validate_json(design)
        step = self.options.get("simulation")
        if step is None and run.command in ON_SCHEDULES:
            subjects = drawn["subjects"] if run.command == "export" else run.options.get("subjects")
            step = {"subjects": subjects, "seed": run.seed}
        if step and (step["subjects"], step["seed"]) == (drawn["subjects"], drawn["seed"]):
            return design
        return motorlearn.schedule(design, drawn["subjects"], drawn["seed"])

    def _simulated(self, schedule: Any) -> pd.DataFrame:
        given = _tupled(self.options["simulation"])
        given["model"] = self.models()[given["model"]]
        if "axis" in given:
            return motorlearn.saccade(schedule, **given)
        if "arm" not in given:
            return motorlearn.simulate(schedule, **given)
        given |= {"arm": Arm(**given["arm"]), "robot": Robot(**given["robot"])}
        return motorlearn.reach(schedule, **given)

    def _measured(self, samples: Any) -> Any:
        mappings = [self._now(n) for n in self.needed if n.endswith(".toml") and self.files]
        given: dict[str, Any] = {"mapping": mappings[0]} if mappings else {}
        if recorded := self.options.get("measured_with"):
            schedule = [self._now(name) for name in recorded["schedule"]]
            given = self._relocated(recorded) | {"schedule": schedule or None}
            given.pop("trackers", None)
        is_drawn = self.saved.run.command == "measure" and not self.saved.table
        measure = motorlearn.trajectories if is_drawn else motorlearn.measure
        return measure(samples, **given, **self.options["measure"])

    def _relocated(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """With the present paths of the files that are joined."""
        moved = dict(options)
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


def _taken_by(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """A record has the options of all its steps side by side."""
    names = list(inspect.signature(function).parameters)[1:]
    return {n: _tupled(options[n]) for n in names if options.get(n) is not None}


def _tupled(value: Any) -> Any:
    """JSON has turned pairs into lists."""
    if isinstance(value, dict):
        return {key: _tupled(item) for key, item in value.items()}
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
