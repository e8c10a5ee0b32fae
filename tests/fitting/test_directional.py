import numpy as np
import pandas as pd
import pytest

import motorlearn

BEFORE, AFTER, TRACE = (f"directional-{form}" for form in ("before", "after", "trace"))
GAPS = np.array([4.14, 8.63, 13.63, 23.70])

pytestmark = pytest.mark.usefixtures("few_resamples")


def people(model=TRACE, count=4, design="hs-experiment-2", **values):
    return motorlearn.simulate(design, model, values, subjects=count, seed=3)


def fit(trials, *models, **options):
    return motorlearn.fit(trials, models, **options)


def estimates(result):
    return result.parameters.set_index("parameter")["estimate"]


def by_the_papers_matrices(trials, values, sensitivity):
    """Equations 12 and 13 with a 16-vector z, and the selection matrix L."""
    compliance = np.array([[values[f"compliance_{a}{b}"] for b in "xy"] for a in "xy"])
    spread = [
        [values[f"generalisation_{180 - (180 - 45 * (to - at)) % 360}"] for at in range(8)]
        for to in range(8)
    ]
    level = np.abs(trials["iti"].fillna(1).to_numpy()[:, None] - GAPS).argmin(axis=1)
    z, errors = np.zeros(16), []
    for n, trial in enumerate(trials.iloc[:-1].itertuples()):
        select = np.kron(np.eye(8)[[int(trial.target // 45)]], np.eye(2))
        angle = np.radians(trial.target)
        force = trial.perturbation * np.array([[0, 13], [-13, 0]]) @ [np.cos(angle), np.sin(angle)]
        errors.append(compliance @ force * 0.375 - select @ z)
        z = values.get(f"retention_gap{level[n + 1] + 1}", 1) * z
        z += np.kron(spread, np.eye(2)) @ select.T @ errors[-1] * sensitivity(n, level)
    return np.array(errors)


@pytest.mark.parametrize("model", [BEFORE, AFTER, TRACE])
def test_simulation_follows_the_papers_equations(model):
    settings = {"generalisation_45": 0.12, "generalisation_-45": 0.01, "compliance_xy": 0.001}
    k = [1, 1.2, 0.9, 1.7]
    if model != TRACE:
        settings |= {f"sensitivity_gap{n + 1}": k[n] for n in (1, 2, 3)} | {"retention_gap3": 0.97}
    trials = people(model, 1, execution_sd=0, **settings)
    sensitivity = {
        BEFORE: lambda n, level: k[level[n]],
        AFTER: lambda n, level: k[level[n + 1]],
        TRACE: lambda n, level: 1 - np.exp(-trials["iti"][n + 1] / 3.77),
    }[model]
    values = trials.attrs["options"]["simulation"]["parameters"]
    expected = by_the_papers_matrices(trials, values, sensitivity)
    np.testing.assert_allclose(trials[["error_x", "error_y"]][:-1], expected, atol=1e-12)


@pytest.mark.long
def test_noise_free_people_give_back_every_parameter_and_the_papers_counts():
    trials = people(execution_sd=0, trace_time=6, **{"generalisation_-45": 0.02})
    result = fit(trials, TRACE)
    truth = pd.Series(trials.attrs["options"]["simulation"]["parameters"]).drop(
        ["planning_sd", "execution_sd"]
    )
    np.testing.assert_allclose(estimates(result)[truth.index], truth, atol=1e-5)
    assert result.fits[["df_model", "df_error"]].to_numpy().tolist() == [[29, 355]]
    assert set(result.parameters["flag"]) == {""}

    predicted = motorlearn.predict_directional(result, "hs-experiment-1")
    true = motorlearn.simulate("hs-experiment-1", TRACE, {**truth, "execution_sd": 0})
    np.testing.assert_allclose(predicted["displacement"], true["displacement"], atol=1e-6)
    assert predicted["simulated"].all()
    with pytest.raises(motorlearn.InputError, match="knows nothing of 10"):
        motorlearn.predict_directional(result, true.assign(target=10))


@pytest.mark.parametrize(("truth", "rival"), [(AFTER, BEFORE), (BEFORE, AFTER)])
@pytest.mark.long
def test_the_two_theories_are_told_apart_both_ways(truth, rival):
    result = fit(people(truth, 31), truth, rival)
    fits = result.fits.set_index("model")
    assert result.best == truth
    assert fits.loc[truth, "raw_slope_p"] == 0
    assert fits.loc[truth, "slope_p"] < 0.025
    assert list(fits["preferred"]) == [True, False]
    assert f"The evidence favours {truth}," in result.findings()[0]
    assert result.gaps.query("model == @truth and quantity == 'sensitivity'")["lower"].max() > 1
    assert fits.loc[rival, "slope_p"] > 0.05

    row, curve = fits.loc[truth], result.predictions.query("model == @truth")
    errors = curve[["error_x", "error_y"]].to_numpy()
    squares = ((errors - curve[["curve_x", "curve_y"]].to_numpy()) ** 2).sum()
    r_squared = 1 - squares / ((errors - errors.mean(axis=0)) ** 2).sum()
    assert row["r_squared"] == pytest.approx(r_squared)
    assert row["f"] == pytest.approx((r_squared / 35) / ((1 - r_squared) / 349))


@pytest.mark.long
def test_real_imperfections_leave_the_estimate_alone():
    clean = people(count=12)
    rng = np.random.default_rng(0)
    rough = clean.copy()
    rough["iti"] += rng.normal(0, 0.16, len(rough))
    rough.loc[rng.choice(len(rough), 30), "iti"] += 40
    vectors = ["error_x", "error_y", "force_x", "force_y"]
    rough.loc[rough["subject"].isin(["sim2", "sim5", "sim7"]), vectors] *= -1
    rough[["force_x", "force_y"]] += rng.normal(0, 0.05, (len(rough), 2))
    rough.loc[rng.choice(len(rough), 40), vectors] = np.nan
    rough.loc[[300, 1000], "error_x"] = [0.3, -0.4]
    rough.loc[400, ["excluded", "error_y"]] = [True, 5.0]
    expected, result = fit(clean, AFTER), fit(rough, AFTER)
    assert sorted(result.exclusions["trial"]) == [301, 401, 425]
    shift = (estimates(result) - estimates(expected)).to_numpy() / expected.parameters["se"]
    assert shift.abs().max() < 1
    np.testing.assert_allclose(result.gaps["gap"].unique(), GAPS, atol=0.05)


def test_direct_trials_are_unmeasured():
    trials = people()
    direct = trials["trial"] % 10 == 0
    told = trials.assign(instruction=np.where(direct, "direct", "free"))
    told.loc[direct, "error_x"] += 0.01
    result = fit(told, TRACE)
    expected = fit(trials.assign(error_x=trials["error_x"].mask(direct)), TRACE)
    np.testing.assert_allclose(estimates(result), estimates(expected))
    assert result.exclusions.empty


def test_a_wild_reach_is_told_from_a_catch_trial_by_the_force_alone():
    trials = people(execution_sd=0.001)
    catch = trials.query("kind == 'catch' and trial > 400").index[0]
    trials.loc[catch + 1, "error_x"] += 0.04
    trials = trials[
        ["subject", "trial", "target", "iti", "error_x", "error_y", "force_x", "force_y"]
    ]
    assert list(fit(trials, AFTER).exclusions["trial"]) == [catch + 2]
    assert fit(trials, AFTER, keep_outliers=True).exclusions.empty


def test_errors_measured_only_across_the_reach_give_the_same_learner():
    trials = people(execution_sd=0, trace_time=6)
    truth = pd.Series(trials.attrs["options"]["simulation"]["parameters"])
    angle, across = np.radians(trials["target"]), trials["displacement"]
    result = fit(
        trials.assign(error_x=-np.sin(angle) * across, error_y=np.cos(angle) * across), TRACE
    )
    np.testing.assert_allclose(
        estimates(result), truth.drop(["planning_sd", "execution_sd"]), atol=1e-4
    )
    assert result.fits["n"][0] == 384


@pytest.mark.long
def test_what_two_targets_cannot_show_is_flagged():
    schedule = motorlearn.schedule("hs-experiment-3")
    trials = people(design=schedule)
    assert trials.query("feedback == 'clamp'")["displacement"].abs().max() < 1e-12
    flagged = fit(trials, TRACE).parameters.query("flag != ''")
    assert list(flagged["parameter"]) == ["compliance_xy", "compliance_yy"]
    assert flagged[["lower", "upper"]].isna().all(axis=None)


@pytest.mark.long
def test_equal_gaps_do_not_give_a_trace_time():
    trials = people(design=motorlearn.schedule("hs-experiment-2").assign(iti=4.0))
    result = fit(trials, TRACE, AFTER)
    assert "the trace time is not identified" in " ".join(result.findings())
    assert result.fits["slope_p"].isna().all()


def test_groups_are_fitted_apart_and_reported(tmp_path):
    slow = people(trace_time=9, execution_sd=0.001).assign(group="<slow>")
    quick = people(trace_time=3, execution_sd=0.001).assign(group="quick")
    quick["subject"] += "q"
    result = fit(pd.concat([slow, quick], ignore_index=True), TRACE)
    np.testing.assert_allclose(estimates(result)["trace_time"], [9, 3], rtol=0.2)
    page = motorlearn.save(result, tmp_path).read_text()
    assert "mean of &lt;slow&gt;" in page
    with pytest.raises(motorlearn.InputError, match="whose estimates"):
        motorlearn.predict_directional(result, "hs-experiment-1")


def shifted(trials, *columns):
    """Two of the four people get these columns one trial late."""
    late = trials["subject"].isin(["sim1", "sim2"])
    return trials.assign(**{c: trials[c].mask(late, trials[c].shift().bfill()) for c in columns})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(force_y=np.nan), "needs values in force_y"),
        (lambda t: t.drop(columns="iti"), "needs values in time or iti"),
        (lambda t: t.assign(force_x=0.0, force_y=0.0), "never pushes"),
        (lambda t: t.query("subject in ('sim1', 'sim2')"), "needs 3 in each group, not 2"),
        (lambda t: t.query("trial < 230"), "has the most, 37,"),
        (lambda t: t.assign(iti=t["iti"].mask(t["trial"] == 300)), "everyone on trial 300"),
        (lambda t: t.assign(target=t["trial"] * 0.5), "Round the targets"),
        (lambda t: shifted(t, "target"), "differ in 'target'"),
        (lambda t: shifted(t, "iti"), "differ in their gaps"),
        (lambda t: shifted(t, "force_x", "force_y"), "which way the robot pushes"),
    ],
)
def test_mistakes_are_named(spoil, message):
    with pytest.raises(motorlearn.InputError, match=message):
        fit(spoil(people()), TRACE)


def test_other_learners_and_unknown_parameters_are_refused():
    with pytest.raises(motorlearn.InputError, match="separately"):
        fit(people(), TRACE, "two-rate")
    with pytest.raises(motorlearn.InputError, match="Did you mean 'trace_time'"):
        people(tracetime=3)


def test_the_command_fits_a_file_with_only_errors_and_forces(command, tmp_path):
    columns = ["subject", "target", "iti", "error_x", "error_y", "force_x", "force_y"]
    people(execution_sd=0.0005)[columns].to_csv(tmp_path / "robot.csv", index=False)
    status, printed = command("fit", tmp_path / "robot.csv", "--model", TRACE, "--out", tmp_path)
    assert status == 0, printed
    last = pd.read_csv(tmp_path / "parameters.csv").iloc[-1]
    assert last["parameter"] == "trace_time"
    assert last["estimate"] == pytest.approx(3.77, abs=0.25)
    assert TRACE in command("models")[1]
