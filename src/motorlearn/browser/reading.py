"""What follows from a study's way of reading. Each part is worked out when it is first shown."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from motorlearn.browser.guesses import cells_of
from motorlearn.browser.study import Study
from motorlearn.conversion.convert import convert, mean_curves
from motorlearn.conversion.result import Conversion
from motorlearn.runs.studies.file import StudyFile
from motorlearn.runs.studies.steps import trials_of
from motorlearn.trials import Cells, names_dataset
from motorlearn.trials.exclusions.marks import included

# Enough rows to meet every code of a column, in all but the largest tables.
MOST_ROWS = 200_000


@dataclass(frozen=True)
class Reading:
    study: Study  # a copy, which later choices leave alone

    @cached_property
    def checked(self) -> StudyFile:
        return self.study.checked()

    @cached_property
    def trials(self) -> pd.DataFrame:
        return trials_of(self.checked, self.study.path)

    @cached_property
    def curves(self) -> pd.DataFrame:
        return mean_curves(included(self.trials))

    @cached_property
    def conversion(self) -> Conversion:
        return convert(self.trials)

    @cached_property
    def cells(self) -> Cells:
        """The first file's own columns, before the mapping's rules."""
        file = self.checked.read["files"][0]
        if names_dataset(file):
            plain = replace(self.checked, read={"files": [file]})
            return Cells(trials_of(plain, self.study.path).head(MOST_ROWS), file)
        layout = self.study.get("mapping", "file", default={})
        cells = cells_of(file, layout, self.checked.measure is not None)
        return cells.holding(cells.frame.head(MOST_ROWS))
