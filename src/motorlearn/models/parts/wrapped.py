"""The parts whose equations are in `wrappers`, since they take their shape from each table."""

from functools import partial

from motorlearn.models.part import Part, Stage
from motorlearn.models.wrappers.compliance import with_compliance
from motorlearn.models.wrappers.generalisation import generalising

PARTS = [
    Part(
        "gaussian",
        "learning that stays near its target",
        Stage.TARGETS,
        generalising,
        "Learning spreads to other targets as a Gaussian of the angle, with a floor.",
    ),
    Part(
        "free",
        "a free spread of learning over targets",
        Stage.TARGETS,
        partial(generalising, form="free"),
        "Learning spreads to other targets freely by angle.",
        rivals=("gaussian",),
    ),
    Part(
        "compliance",
        "the arm's compliance",
        Stage.MEASURES,
        with_compliance,
        "Channel forces and displacements are fitted together.",
        needs_errors=False,
    ),
]
