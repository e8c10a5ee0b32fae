"""The quick ways to score many parameter sets, against plain `vmap` and the plain filter."""

import pickle

import cloudpickle
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import motorlearn as ml
from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of, suited
from motorlearn.engine.habits import with_habits
from motorlearn.engine.lanes import Lanes, in_every_lane, in_lanes, lanes_last
from motorlearn.engine.lookup import resolve
from motorlearn.engine.scorers.by_person import ByPerson
from motorlearn.engine.scorers.one_at_a_time import OneAtATime
from motorlearn.engine.scorers.side_by_side import SideBySide
from motorlearn.inference.optimize.objective import neighbours
from motorlearn.inference.spec import FitSpec
from motorlearn.models.catalogue import BY_NAME

# Each takes two square matrices, a vector and a number. Many can be simplified.
OPERATIONS = [
    lambda a, b, v, x: a + b,
    lambda a, b, v, x: a - b.T,
    lambda a, b, v, x: (a + b) - a,
    lambda a, b, v, x: (a + b) - b,
    lambda a, b, v, x: a - a,
    lambda a, b, v, x: 0.0 * a + x,
    lambda a, b, v, x: jnp.zeros((3, 3)) - a,
    lambda a, b, v, x: (jnp.zeros((3, 3)) + v).T,
    lambda a, b, v, x: (x * a + v[:, None] * v).T,
    lambda a, b, v, x: (a / (2 + v**2)).T * b,
    lambda a, b, v, x: jnp.where(a > 0, b, v).T,
    lambda a, b, v, x: jnp.tanh(a.sum(axis=0)) + b,
    lambda a, b, v, x: a[1][:, None] * jax.lax.optimization_barrier(b),
]


@given(
    st.lists(st.sampled_from(OPERATIONS), min_size=1, max_size=5),
    st.lists(st.booleans(), min_size=4, max_size=4).filter(any),
)
def test_lanes_give_what_vmap_does(operations, varies):
    def function(a, b, v, x):
        for operation in operations:
            a, b = operation(a, b, v, x), a
        return a

    rng = np.random.default_rng(0)
    shapes = zip([(3, 3), (3, 3), (3,), ()], varies, strict=True)
    given = [jnp.float32(rng.normal(size=shape + (4,) * own)) for shape, own in shapes]
    expected = jax.vmap(function, [-1 if own else None for own in varies], -1)(*given)
    arguments = [Lanes(x) if own else x for x, own in zip(given, varies, strict=True)]
    found = in_every_lane(in_lanes(function, *arguments), 4).array
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_lanes_run_the_loops_and_prints_of_a_users_learner(capsys):
    def function(v, x):
        jax.debug.print("got {}", x)
        halved = jax.lax.while_loop(lambda y: y > 1, lambda y: y / 2, x)
        return jnp.sort(v).at[0].add(halved), jax.lax.cond(x > 2, jnp.sin, jnp.cos, x), 1.0

    given = jnp.float32([[3, 1], [2, 5], [1, 4]]), jnp.float32([1.5, 6])
    found = lanes_last(function, *given)
    jax.effects_barrier()
    assert "got 6" in capsys.readouterr().out
    jax.tree.map(np.testing.assert_allclose, found, jax.vmap(function, -1, -1)(*given))


def people_at_targets():
    """Two people of different lengths, with every kind of trial and some that are unmeasured."""
    rng, count = np.random.default_rng(3), 110
    feedback = rng.choice(["normal", "clamp", "none"], count, p=[0.7, 0.15, 0.15])
    columns = {
        "subject": np.repeat(["a", "b"], [70, 40]),
        "target": rng.choice([0, 45, 180], count),
        "iti": rng.choice([2, 5, 60], count),
        "feedback": feedback,
        "perturbation": np.where(feedback == "normal", rng.choice([0, 10, -10], count), 0),
        "clamp_error": np.where(feedback == "clamp", 5, np.nan),
        "cue": rng.choice(["x", "y"], count),
        "reward": rng.choice([0, 1], count),
        "aim": np.where(rng.random(count) < 0.5, np.nan, rng.normal(0, 3, count)),
        "response": np.where(rng.random(count) < 0.2, np.nan, rng.normal(0, 3, count)),
    }
    return ml.read(pd.DataFrame(columns))


QUICK = ["two-rate+gaussian", "explicit-implicit"]
OTHERS = [
    *(n for n, one in BY_NAME.items() if (one.outputs[0], one.filter) == ("response", "kalman")),
    *("two-rate+trace+timed+saturating+gaussian", "explicit-implicit+gaussian", "single-rate+free"),
]


@pytest.mark.parametrize("method", ["likelihood", "least-squares"])
@pytest.mark.parametrize(
    "name",
    [*QUICK, *(pytest.param(n, marks=pytest.mark.long) for n in OTHERS if n not in QUICK)],
)
def test_variants_in_lanes_score_as_they_do_one_at_a_time(name, method):
    table, model = people_at_targets(), resolve(name)
    layout = layout_of(table)._replace(unseen=0.0)
    model = with_habits(model.on(layout), layout) if method == "likelihood" else model.on(layout)
    people = to_arrays(model, table, layout)
    space, who = FitSpec(model, method).space(people.scatter()), np.array([1, 0, 1])
    unit = space.unit(space.typical_values())[who, 0] * [[1], [1], [0.9]]
    values = space.take(who).values(neighbours(unit)[0])
    quick, plain = ByPerson(model, people, method), OneAtATime(model, people, method)
    logliks = plain(False, who, values)
    assert np.isfinite(logliks).all()
    np.testing.assert_allclose(quick(False, who, values), logliks, rtol=1e-10)
    found, expected = quick(True, who, values), plain(True, who, values)
    np.testing.assert_allclose(found[:, 0, 1:], expected[:, 0, 1:], rtol=1e-4, atol=1e-10)
    np.testing.assert_allclose(found[:, 1:, 1:], expected[:, 1:, 1:], rtol=1e-4, atol=1e-15)


@pytest.mark.parametrize("name", BY_NAME)
def test_every_learner_can_be_sent_to_a_worker(name):
    assert pickle.loads(cloudpickle.dumps(BY_NAME[name])).parameters == BY_NAME[name].parameters


def test_padding_adds_no_trials_to_the_mean_field():
    """The person fills the array, and ends on a field trial."""
    is_channel, field = np.arange(160) % 8 == 3, np.repeat([0.0, 1, -1], [16, 112, 32])
    columns = {
        "feedback": np.where(is_channel, "clamp", "normal"),
        "perturbation": np.where(is_channel, 0, field),
        "clamp_error": np.where(is_channel, 0, np.nan),
        "response": np.where(is_channel, 0.4, np.nan),
        "displacement": np.where(is_channel, np.nan, -0.01 * field),
    }
    table = ml.read(pd.DataFrame(columns))
    model = suited(resolve("single-rate+compliance"), table)
    people = to_arrays(model, table, layout_of(table))
    typical = {p.name: np.mean(p.typical) for p in model.parameters} | {"compliance_skew": 0.2}
    given = (False, np.array([0]), np.array([[[*typical.values()]]]))
    padded, plain = (scorer(model, people, "likelihood") for scorer in (SideBySide, OneAtATime))
    np.testing.assert_allclose(padded(*given), plain(*given), rtol=1e-10)
