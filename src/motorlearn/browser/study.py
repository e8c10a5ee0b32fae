"""Everything that was chosen on the page, as the content of a study file."""

import copy
import os
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import tomli_w

from motorlearn.browser.folder import Folder
from motorlearn.errors import InputError
from motorlearn.planning.designs.settings import read_toml
from motorlearn.runs.studies.file import FORMAT_VERSION, StudyFile, checked_study, study_at
from motorlearn.trials import load_mapping, names_dataset
from motorlearn.trials.exclusions.corrections import files_near, marks_for
from motorlearn.trials.io.files import CORRECTIONS
from motorlearn.trials.io.mapping import as_written
from motorlearn.whole_files import written_whole

HEADER = "# Written by `motorlearn open`. Repeat it with `motorlearn run`.\n"
SUFFIX = "-study"


@dataclass
class Study:
    """`on_disk` is the file as this tab last saw it, and `saved` what that says."""

    folder: Folder
    path: Path
    content: dict[str, Any]
    on_disk: bytes | None = None
    saved: dict[str, Any] | None = None

    @classmethod
    def at(cls, folder: Folder, name: str) -> "Study":
        """Of a study file; or of data, which open the study that the page began on them."""
        path = folder.inside(name)
        if path.suffix.lower() == ".toml":
            return cls._opened(folder, path)
        plain = name if names_dataset(name) else os.path.splitext(name)[0]  # noqa: PTH122
        stem = "-".join(re.findall(r"[^\W_]+", plain))[-80:] or "all"
        path = folder.root / f"{stem}{SUFFIX}.toml"
        with suppress(InputError):
            if (earlier := cls._opened(folder, folder.inside(path))).get("read", "files") == [name]:
                return earlier
        content = {"format_version": FORMAT_VERSION, "title": name, "read": {"files": [name]}}
        return cls(folder, path, content | {"figure": [{"kind": "curves", "name": "curves"}]})

    @classmethod
    def _opened(cls, folder: Folder, path: Path) -> "Study":
        content = read_toml(path)
        if content.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{path}: this is no study file of version {FORMAT_VERSION}.")
        reading = checked_study(copy.deepcopy(content), path).read
        study = cls(folder, path, content, path.read_bytes())
        study.set("read", "files", reading["files"])
        if isinstance(mapping := reading.get("mapping"), str):
            mapping = as_written(load_mapping(folder.inside(path.parent / mapping)))
            for join in mapping.get("join", []):
                join["file"] = study.relative(join["file"])
            study.set("read", "mapping", None)
        study.set("mapping", mapping)
        study.saved = copy.deepcopy(study.content)
        return study

    def get(self, *keys: str, default: Any = None) -> Any:
        found: Any = self.content
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return default if found is None else copy.deepcopy(found)

    def set(self, *keys_and_value: Any) -> None:
        """None takes the key away."""
        *keys, last, value = keys_and_value
        if value is None and self.get(*keys, last) is None:
            return
        section = self.content
        for key in keys:
            section = section.setdefault(key, {})
        section[last] = value
        if value is None:
            del section[last]
            # An empty [fit] or [measure] asks for the defaults.
            if keys and not section and keys not in (["fit"], ["measure"]):
                self.set(*keys, None)

    def relative(self, file: str | Path) -> str:
        return Path(os.path.relpath(file, self.path.parent)).as_posix()

    def copy(self) -> "Study":
        return Study(self.folder, self.path, copy.deepcopy(self.content))

    @property
    def results(self) -> Path:
        name = self.path.stem.replace(SUFFIX, "", 1)
        return self.folder.inside(self.path.with_name(f"{name}-results"))

    def checked(self) -> StudyFile:
        """As `run` would take it, with the corrections named. All its files are in the folder."""
        reading = self.get("read")
        joined = [join["file"] for join in self.get("mapping", "join", default=[])]
        joined += [reading["join_schedule"]] if "join_schedule" in reading else []
        marks = reading.get("corrections", True)
        named = marks if isinstance(marks, list) else [marks] if isinstance(marks, str) else []
        for name in [*reading["files"], *joined, *named]:
            self.folder.inside(self.path.parent / name)
        study = study_at(copy.deepcopy(self.content), self.path)
        files = study.read["files"]
        near = [self.path.parent / CORRECTIONS] if names_dataset(files[0]) else files
        found = files_near([*map(str, near)], self.folder.root) if marks else []
        found = [*dict.fromkeys([*(os.path.normpath(self.path.parent / n) for n in named), *found])]
        joins = load_mapping(study.read.get("mapping"), files).join
        for file in [*files, *found, *(join.file for join in joins)]:
            self.folder.inside(file)
        study.read["corrections"] = marks_for(found, files)["file"].unique().tolist()
        return study

    def save(self) -> None:
        """A file that someone else wrote or has changed, such as another tab, is left as it is."""
        with suppress(InputError):  # the page shows what is amiss
            if self.get("read", "corrections") is not False:
                marks = self.checked().read["corrections"]
                self.set("read", "corrections", [*map(self.relative, marks)] or None)
        try:
            if self.content == self.saved and self._is_as_seen():
                return
            if not (self._is_as_seen() and _is_ours(self.on_disk)):
                self.path = self._unused_name()
            content = _written(self.content)
            with written_whole(self.path) as file:
                file.write(content)
        except OSError as error:
            raise InputError(f"{self.path} cannot be written ({error.strerror}).") from error
        self.on_disk, self.saved = content, copy.deepcopy(self.content)
        self.folder.latest = self.folder.name_of(self.path)

    def _is_as_seen(self) -> bool:
        if self.on_disk is None:
            return not os.path.lexists(self.path)
        return self.path.is_file() and self.path.read_bytes() == self.on_disk

    def _unused_name(self) -> Path:
        stem = re.sub(r"-\d+$", "", self.path.stem)
        paths = (self.path.with_name(f"{stem}-{number}.toml") for number in count(2))
        return next(path for path in paths if not os.path.lexists(path))


def _written(content: dict[str, Any]) -> bytes:
    return (HEADER + tomli_w.dumps(content)).encode(errors="replace")


def _is_ours(content: bytes | None) -> bool:
    """Whether writing it anew would lose nothing, such as a comment."""
    try:
        return content is None or content == _written(tomllib.loads(content.decode()))
    except ValueError:
        return False
