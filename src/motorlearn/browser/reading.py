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
from motorlearn.trials.exclusions.marks import included, is_by_eye
from motorlearn.trials.io.apply_mapping import values_in_path
from motorlearn.trials.prepare.outliers import exclude_wild_reaches
from motorlearn.trials.unit_factor import Units, may_need_factor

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
    def first_curves(self) -> pd.DataFrame:
        """They can be shown at once, since they still have any wild reaches."""
        return mean_curves(included(self.trials))

    @cached_property
    def screened(self) -> pd.DataFrame:
        """The trials as the analyses take them."""
        trials, keeps = included(self.trials), self.study.get("analyze", "keep_outliers")
        return trials if keeps else exclude_wild_reaches(trials)

    @cached_property
    def curves(self) -> pd.DataFrame:
        return mean_curves(self.screened)

    @cached_property
    def is_in_two_units(self) -> bool:
        return may_need_factor(self.screened) and Units.of(self.screened).is_needed

    @cached_property
    def reasons(self) -> pd.DataFrame:
        """The trials that a rule excludes, or that are wild. Cycles do not tell their trials."""
        rows = self.screened[self.screened["excluded"] & ~is_by_eye(self.screened)]
        rows = rows.iloc[:0] if "cycle_means" in self.checked.read else rows
        return rows[["subject", "trial", "exclusion_reason"]]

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
        cells = cells.holding(cells.frame.head(MOST_ROWS))
        named = values_in_path(layout["path"], file) if "path" in layout else {}
        return cells.without(*named).assign(**named)
