"""The folder that the page was opened on. Nothing outside it is read or written."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from motorlearn.errors import InputError
from motorlearn.trials.io.files import CORRECTIONS, TEXT_TABLES, UNPACKERS, holds_corrections
from motorlearn.trials.io.formats.dispatch import PARQUET, R_FILES, WORKBOOKS
from motorlearn.trials.io.programs.uxf import RESULTS
from motorlearn.trials.names import natural

DATA = {*TEXT_TABLES, *UNPACKERS, *WORKBOOKS, *PARQUET, *R_FILES}
DATA |= {".mat", ".npy", ".npz", ".asc", ".zip"}
# A home folder may hold millions of files. Whatever is not listed can still be typed.
DEEPEST, MOST_FOLDERS, MOST_FILES = 4, 2000, 3000


@dataclass
class Folder:
    root: Path
    latest: str | None = None  # the data or the study that a new tab opens
    results: set[Path] = field(default_factory=set)  # the folders whose files may be served

    def inside(self, path: str | os.PathLike[str]) -> Path:
        """The real path, of one that leads from the root. A link counts as what it leads to."""
        if "\0" in os.fspath(path):
            raise InputError("This is no name of a file.")
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            raise InputError(
                f"{path} lies outside the folder that the page was opened on. Move it there, or "
                "start `motorlearn open` on a folder that holds everything."
            )
        return real

    @property
    def has_marks_above(self) -> bool:
        """Commands would take them, and the page may not read them."""
        return any(os.path.lexists(above / CORRECTIONS) for above in self.root.parents)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def shortened(self, text: str) -> str:
        return text.replace(f"{self.root}{os.sep}", "")

    def sources(self) -> dict[str, str]:
        """What can be opened, each with its label."""

        def is_study(name: str) -> bool:
            try:
                with self.inside(name).open("rb") as file:
                    return b"[read]" in file.read(100_000)
            except (InputError, OSError):
                return False

        files = self._files()
        studies, tables = (n for n in files if n.endswith(".toml") and is_study(n)), _tables(files)
        return (
            {name: f"{name} (study file)" for name in studies}
            | {name: f"{name} (all these files)" for name in _collections(tables)}
            | {name: name for name in tables}
        )

    def tables(self) -> list[str]:
        return _tables(self._files())

    def _files(self) -> list[str]:
        return sorted(islice(self._walk(), MOST_FILES), key=lambda n: (n.count("/"), natural(n)))

    def _walk(self) -> Iterator[str]:
        for place, folders, files in islice(os.walk(self.root), MOST_FOLDERS):
            here = Path(place)
            is_deep = len(here.relative_to(self.root).parts) >= DEEPEST
            folders[:] = [name for name in folders if not (is_deep or self._is_ours(here / name))]
            for path in (here / name for name in files if not name.startswith((".", "~$"))):
                is_marks = (
                    path.name == CORRECTIONS and not path.is_symlink() and holds_corrections(path)
                )
                if path.suffix.lower() in {*DATA, ".toml"} and not is_marks:
                    yield self.name_of(path)

    @staticmethod
    def _is_ours(folder: Path) -> bool:
        """Hidden folders and saved results hold no data to read."""
        return folder.name.startswith(".") or os.path.lexists(folder / "run.json")


def _tables(files: list[str]) -> list[str]:
    return [name for name in files if Path(name).suffix.lower() in DATA]


def _collections(tables: list[str]) -> list[str]:
    """Patterns for the files of one kind in a folder, and folders of UXF's sessions."""
    paths = [*map(PurePosixPath, tables)]
    kinds = Counter(str(path.with_name(f"*{path.suffix.lower()}")) for path in paths)
    above = {str(p) for path in paths if path.name == RESULTS for p in path.parents}
    return [*sorted(above), *(pattern for pattern, count in kinds.items() if count > 1)]
