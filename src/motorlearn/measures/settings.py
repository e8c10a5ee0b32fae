"""The choices that `measure` leaves to its user."""

import math
from dataclasses import dataclass, replace

from motorlearn.errors import InputError, unknown_name

USUAL_CUTOFF = 10.0  # Hz
CHOICES = {
    "peak": ("speed", "velocity"),
    "index": ("regression", "peak", "integral"),
    "response": ("auto", "hand_angle", "distance_angle", "end_angle", "adaptation", "displacement"),
}


@dataclass(frozen=True)
class MeasureSettings:
    cutoff: float | None = None  # None is `USUAL_CUTOFF`, and more to time a quick reach
    threshold: float = 0.05
    distance: float = 0.04
    peak: str = "speed"
    field: float | None = None
    index: str = "regression"
    response: str = "auto"
    hs_exclusion: bool = False
    trust_data: bool = False
    y_axis: str | None = None  # of gaze; all the others are for reaches

    @property
    def path_cutoff(self) -> float:
        return USUAL_CUTOFF if self.cutoff is None else self.cutoff

    @property
    def are_for_reaches(self) -> bool:
        """Whether gaze has no use for some choice. Older runs name the usual cutoff."""
        return replace(self, cutoff=self.path_cutoff, y_axis=None) != MeasureSettings(USUAL_CUTOFF)

    def __post_init__(self) -> None:
        for name, known in CHOICES.items():
            if getattr(self, name) not in known:
                raise InputError(unknown_name(name, str(getattr(self, name)), known))
        if self.y_axis not in (None, "up", "down"):
            raise InputError(unknown_name("direction of y", str(self.y_axis), ["up", "down"]))
        cutoff = self.path_cutoff
        field = 1.0 if self.field is None else abs(self.field)
        for name, allowed, remedy in [
            ("cutoff", cutoff == 0 or 1 <= cutoff < math.inf, "1 Hz or more, or 0"),
            ("threshold", 0 < self.threshold <= 0.5, "a share of peak speed, up to 0.5"),
            ("distance", 0 < self.distance < 1, "metres, between 0 and 1"),
            ("field", 0 < field < math.inf, "the field's N·s/m at a perturbation of 1"),
        ]:
            if not allowed:
                raise InputError(f"The {name} cannot be {getattr(self, name)}. Give {remedy}.")
