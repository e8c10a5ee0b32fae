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
from motorlearn.errors import InputError, flag_of
from motorlearn.planning.designs.settings import read_toml
from motorlearn.runs.studies.file import FORMAT_VERSION, StudyFile, checked_study, study_at
from motorlearn.trials import expand, load_mapping, names_dataset
from motorlearn.trials.exclusions.corrections import files_near
from motorlearn.trials.io.mapping import as_written
from motorlearn.trials.io.programs.uxf import RESULTS, trackers_of
from motorlearn.whole_files import written_whole

HEADER = f"# Written by `motorlearn open`. Repeat it: motorlearn run FILE {flag_of('out')} DIR\n"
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
        earlier = filter(Path.is_file, folder.root.glob(f"{stem}{SUFFIX}*.toml"))
        for path in sorted(earlier, key=os.path.getmtime, reverse=True):
            with suppress(InputError):
                if (study := cls._opened(folder, folder.inside(path))).get("read", "files") == [
                    name
                ]:
                    return study
        content = {"format_version": FORMAT_VERSION, "title": name, "read": {"files": [name]}}
        figures = {"figure": [{"kind": "curves", "name": "curves"}]}
        study = cls(folder, folder.root / f"{stem}{SUFFIX}.toml", content | figures)
        study._name_corrections()
        return study

    @classmethod
    def _opened(cls, folder: Folder, path: Path) -> "Study":
        content = read_toml(path)
        reading = checked_study(copy.deepcopy(content), path).read
        study = cls(folder, path, content, path.read_bytes())
        for key in reading.keys() & {"files", "corrections"}:  # one name may stand for a list
            study.set("read", key, reading[key])
        if isinstance(mapping := reading.get("mapping"), str):
            mapping = as_written(load_mapping(folder.inside(path.parent / mapping)))
            for join in mapping.get("join", []):
                join["file"] = study.relative(join["file"])
            study.set("read", "mapping", None)
        study.set("mapping", mapping)
        study.saved = copy.deepcopy(study.content)
        if folder.has_marks_above:
            study._name_corrections()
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
        return self.folder.inside(self.path.with_name(f"{self.path.stem}-results"))

    def checked(self) -> StudyFile:
        """As `run` takes it. All its files are in the folder."""
        reading = self.get("read")
        joined = [join["file"] for join in self.get("mapping", "join", default=[])]
        joined += [reading["join_schedule"]] if "join_schedule" in reading else []
        marks = reading.get("corrections", True)
        for name in [*reading["files"], *joined, *([] if isinstance(marks, bool) else marks)]:
            self.folder.inside(self.path.parent / name)
        study = study_at(copy.deepcopy(self.content), self.path)
        files = [file for file in study.read["files"] if not names_dataset(file)]
        joins = [join.file for join in load_mapping(study.read.get("mapping"), files).join]
        trackers = (t for file in files if Path(file).name == RESULTS for t in trackers_of(file))
        for file in [*files, *joins, *trackers, *files_near(files, self.folder.root)]:
            self.folder.inside(file)
        return study

    def take_marks_from(self, file: Path) -> None:
        """Unless `run` finds them by itself."""
        given = self.get("read", "corrections", default=True)
        if given is not True or self._must_name_corrections:
            earlier = [] if isinstance(given, bool) else given
            self.set("read", "corrections", [*dict.fromkeys([*earlier, self.relative(file)])])

    @property
    def _must_name_corrections(self) -> bool:
        """`run` would find none for a public study, and would find those that the page may not."""
        return names_dataset(self.get("read", "files")[0]) or self.folder.has_marks_above

    def _name_corrections(self) -> None:
        if self.get("read", "corrections", default=True) is True and self._must_name_corrections:
            names = self.get("read", "files")
            for name in names:
                self.folder.inside(self.path.parent / name)
            found = files_near(expand([self.path.parent / n for n in names]), self.folder.root)
            self.set("read", "corrections", [*map(self.relative, found)])

    def save(self) -> None:
        """A file that someone else wrote or has changed, such as another tab, is left as it is."""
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
