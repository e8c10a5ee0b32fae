"""References that more than one learner cites."""

HUANG_SHADMEHR = (
    "Huang VS, Shadmehr R (2007). Evolution of motor memory during the seconds after observation "
    "of motor error. J Neurophysiol 97:3976-3985."
)
KORDING = (
    "Körding KP, Tenenbaum JB, Shadmehr R (2006). Multiple timescales and uncertainty in motor "
    "adaptation. Advances in Neural Information Processing Systems 19."
)
SMITH = (
    "Smith MA, Ghazizadeh A, Shadmehr R (2006). Interacting adaptive processes with different "
    "timescales underlie short-term motor learning. PLoS Biol 4:e179."
)
