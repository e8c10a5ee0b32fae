"""Memory between visits, and a perturbation in another unit, on people made without the engine."""

import numpy as np
import pandas as pd
import pytest

import motorlearn as ml
from motorlearn.fitting.options import FitOptions
from motorlearn.fitting.visits import over_visits, with_visit_ends
from motorlearn.models.catalogue import named
from motorlearn.trials.unit_factor import Units

STEPS = np.repeat([0.0, 1, 0, 1], [20, 60, 20, 60])
IS_DARK = np.arange(160) >= 140  # without such trials, retention is not told from the factor


def person(size, carry_over=1.0, sd=0.002, rate=0.1):
    """`size` is the perturbation in the response's unit. A second visit begins on trial 81."""
    rng, state, responses = np.random.default_rng(0), 0.0, []
    for trial, step in enumerate(STEPS):
        state *= carry_over if trial == 80 else 1
        responses.append(state + size * rng.normal(0, sd))
        state = 0.98 * state + rate * (size * step - responses[-1]) * ~IS_DARK[trial]
    table = pd.DataFrame({"perturbation": STEPS, "response": responses, "simulated": True})
    return table.assign(feedback=np.where(IS_DARK, "none", "normal"))


def estimates(table, **options):
    result = ml.fit(table, "single-rate", **options)
    return result.parameters.set_index("parameter")["estimate"], " ".join(result.methods)


def test_what_lasts_between_visits_is_fitted_or_stated():
    table = person(1, carry_over=0.4).assign(session=np.repeat([1, 2], 80))
    found, methods = estimates(table, noise="simple", free="carry_over")
    assert list(found[["rate", "carry_over"]]) == pytest.approx([0.1, 0.4], abs=0.01)
    assert "was fitted, as carry_over" in methods
    found, methods = estimates(table, noise="simple")
    assert "carry_over" not in found and "was taken to be all of it" in methods


@pytest.mark.parametrize(
    ("name", "night", "fitted"),
    [
        ("two-rate", np.nan, {"carry_over"}),
        ("two-rate", 80_000, {"carry_over"}),
        ("two-rate", 60, set()),
        ("two-rate-timed", 80_000, set()),
        ("bayesian", 80_000, {"night_steps"}),
    ],
)
def test_by_default_the_times_or_the_data_decide_what_lasts(name, night, fitted):
    table = person(1).assign(session=np.repeat([1, 2], 80), iti=4.0)
    table.loc[80, "iti"] = night
    model = over_visits(named(name), with_visit_ends(ml.read(table)), FitOptions())
    assert {p.name for p in model.parameters if not p.held} & {
        "carry_over",
        "night_steps",
    } == fitted


@pytest.mark.parametrize("from_errors", [False, True])
def test_a_coded_perturbation_gets_its_factor(from_errors):
    table = person(0.15)
    if from_errors:
        table = table.assign(error=0.15 * STEPS - table["response"]).drop(columns="response")
    found, _ = estimates(table, noise="simple")
    names = ["unit_factor", "retention", "rate"]
    assert list(found[names]) == pytest.approx([0.15, 0.98, 0.1], abs=0.005)


@pytest.mark.parametrize(("size", "is_needed"), [(1, False), (0.15, True), (12, True)])
def test_the_factor_is_fitted_only_where_the_units_clearly_differ(size, is_needed):
    units = Units.of(ml.read(person(size, sd=0.1)))
    assert (units.is_needed, units.from_errors) == (is_needed, False)


def in_channels(field, retention, every=5):
    """Six people with a rate of 0.1, in a field of 0.15 that is coded as 1."""
    rng, rows = np.random.default_rng(0), []
    for subject in range(6):
        state = 0.0
        for trial, code in enumerate(field):
            is_channel = trial % every == 1
            seen = state + rng.normal(0, 0.01) if is_channel else np.nan
            rows.append((subject, code, seen, "clamp" if is_channel else "normal", True))
            state = retention * state + 0.1 * (0.15 * code - state) * (not is_channel)
    columns = ["subject", "perturbation", "response", "feedback", "simulated"]
    return pd.DataFrame(rows, columns=columns)


@pytest.mark.parametrize("retention", [0.94, 0.995])
def test_on_channels_alone_one_factor_is_assumed_and_the_intervals_allow_for_it(retention):
    result = ml.fit(in_channels(np.repeat([0, 1, 0], [60, 100, 100]), retention), "single-rate")
    found = result.parameters.set_index("parameter")
    assert found.loc["unit_factor", "estimate"].nunique() == 1
    for name, truth in (("retention", retention), ("rate", 0.1)):
        assert (found.loc[name, "lower"] < truth).all() and (found.loc[name, "upper"] > truth).all()
    assert "the field's size was assumed" in " ".join(result.in_short())


@pytest.mark.parametrize("command", [ml.fit, ml.analyze])
@pytest.mark.parametrize(
    "field",
    [np.random.default_rng(1).choice([-1, 1], 300), np.repeat([0, 1, -1, 1, 0], 30)],
    ids=["random", "reversing"],
)
def test_on_channels_alone_a_field_without_a_plateau_needs_its_factor(command, field):
    table = in_channels(field, retention=0.9, every=3)
    with pytest.raises(ml.InputError, match="cannot show the unit_factor"):
        command(table.assign(response=500 * table["response"]))


def test_little_learning_from_a_random_field_is_no_other_unit():
    field = np.random.default_rng(0).choice([-1.0, 1], 300)
    response = 0.1 * pd.Series(field).ewm(alpha=0.3).mean().shift(fill_value=0)
    assert not Units.of(
        ml.read(pd.DataFrame({"perturbation": field, "response": response}))
    ).is_needed


@pytest.mark.long
def test_under_feedback_alone_the_intervals_show_that_the_factor_hides_the_retention():
    table = person(0.15, sd=0.05)
    result = ml.fit(table.assign(response=table["response"].mask(IS_DARK)), "single-rate")
    found = result.parameters.set_index("parameter").loc["retention"]
    assert found["lower"] < 0.95 and found["upper"] > 0.98


def test_neither_noise_nor_an_offset_passes_for_another_unit():
    rng = np.random.default_rng(0)
    tiny = pd.DataFrame(
        {"perturbation": rng.integers(-1, 2, 400), "response": rng.normal(0, 2.5, 400)}
    )
    gains = person(-0.3, sd=0.1)
    gains = gains.assign(perturbation=-0.3 * STEPS, response=1 + gains["response"])
    assert not any(Units.of(ml.read(table)).is_needed for table in (tiny, gains))


def test_a_mean_over_visits_allows_someone_who_did_not_come_back():
    one = person(1, carry_over=0.4).assign(session=np.repeat([1, 2], 80))
    people = pd.concat(one.head(n).assign(subject=f"s{n}") for n in (80, 159, 160))
    found, _ = estimates(people, mean=True, noise="simple", free="carry_over")
    assert found["carry_over"] == pytest.approx(0.4, abs=0.02)


def test_hidden_states_take_a_fits_carry_over():
    table = person(1, carry_over=0.4, sd=0).assign(session=np.repeat([1, 2], 80))
    values = {"retention": 0.98, "rate": 0.1, "carry_over": 0.4}
    found = ml.hidden_states(table, "single-rate", values)
    np.testing.assert_allclose(found["response"], table["response"], atol=1e-9)
    simulated = ml.simulate(table, "single-rate", values | {"planning_sd": 0, "execution_sd": 0})
    np.testing.assert_allclose(simulated["response"], table["response"], atol=1e-9)
    assert "keep all their memory" in " ".join(ml.simulate(table, "single-rate").attrs["notes"])


def test_a_night_erases_a_bayesian_memory_only_at_face_value():
    days = pd.DataFrame({"perturbation": -0.5, "iti": [1] * 1500 + [84_901]})
    usual, literal = (
        1 + ml.hidden_states(days, "bayesian", values)["response"].iloc[-1]
        for values in ({}, {"night_steps": 1e9})
    )
    assert (usual, literal) == pytest.approx((0.799, 0.998), abs=0.002)
    model = over_visits(
        named("bayesian"),
        with_visit_ends(ml.read(days, needs_response=False)),
        FitOptions(noise="simple"),
    )
    assert [p.default for p in model.parameters if p.name == "night_steps"] == [1e9]


@pytest.mark.long
def test_a_recovery_study_has_people_who_forget_between_visits():
    schedule = person(1)[["perturbation", "feedback"]].assign(session=np.repeat([1, 2], 80))
    found = ml.recover(schedule, "single-rate", subjects=4, parameters={"carry_over": 0.4})
    own = found.recovery.query("parameter == 'carry_over'")
    assert list(own["estimate"]) == pytest.approx([0.4] * 4, abs=0.2)
