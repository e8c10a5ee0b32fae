"""The built-in learners, by name."""

from motorlearn.errors import InputError, unknown_name
from motorlearn.models.combinations import (
    bayesian_trace,
    error_trace,
    explicit_implicit_timed,
    lingering_trace,
    perceptual_error,
    relevance,
    saturating,
    two_rate_timed,
    use_dependent,
)
from motorlearn.models.learners.bayesian import bayesian, bayesian_2007
from motorlearn.models.learners.bayesian_two_state import bayesian_two_state
from motorlearn.models.learners.cerebellar import cerebellar
from motorlearn.models.learners.coin.learner import coin, coin_rotation
from motorlearn.models.learners.cued_states import cued_states
from motorlearn.models.learners.directional import DIRECTIONAL
from motorlearn.models.learners.explicit_implicit import (
    explicit_implicit,
    explicit_implicit_step,
)
from motorlearn.models.learners.memory_of_errors import memory_of_errors
from motorlearn.models.learners.piece import piece
from motorlearn.models.learners.premo import premo
from motorlearn.models.learners.reward import reward, reward_roth, reward_therrien
from motorlearn.models.learners.single_rate import single_rate
from motorlearn.models.learners.two_rate import two_rate
from motorlearn.models.learners.volatility import consistency, volatility
from motorlearn.models.model import Model

LEARNERS = (
    single_rate,
    two_rate,
    two_rate_timed,
    error_trace,
    lingering_trace,
    bayesian,
    bayesian_two_state,
    bayesian_trace,
    saturating,
    relevance,
    perceptual_error,
    premo,
    piece,
    cerebellar,
    memory_of_errors,
    volatility,
    consistency,
    cued_states,
    explicit_implicit,
    explicit_implicit_timed,
    explicit_implicit_step,
    reward,
    reward_roth,
    reward_therrien,
    use_dependent,
)
# Other constants for a learner above: there by name, but no rival to it.
PRESETS = (bayesian_2007,)
# Each takes minutes a person, so they are fitted only when named.
SLOW = (coin, coin_rotation)
# The field's usual question, asked when the user names no model.
USUAL = (single_rate, two_rate)
BY_NAME = {model.name: model for model in (*LEARNERS, *PRESETS, *SLOW, *DIRECTIONAL)}


def named(name: str) -> Model:
    if name.lower() not in BY_NAME:
        raise InputError(unknown_name("model", name, BY_NAME))
    return BY_NAME[name.lower()]
