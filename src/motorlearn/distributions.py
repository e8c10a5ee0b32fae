"""Student's t and Fisher's F, since scipy.stats takes longer to import than most analyses take."""

from typing import Any

import numpy as np
from scipy import special


def t_tail(t: Any, df: Any) -> Any:
    """The chance of a larger t."""
    return special.stdtr(df, np.negative(t))


def t_critical(tail: Any, df: Any) -> Any:
    """The t that is exceeded with this chance."""
    return -special.stdtrit(df, tail)


def f_tail(f: Any, df_effect: Any, df: Any) -> Any:
    return special.fdtrc(df_effect, df, np.maximum(f, 0))
