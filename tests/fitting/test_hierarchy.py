import jax
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import motorlearn as ml
from motorlearn.fitting.estimators import hierarchical as hierarchy
from motorlearn.inference.groups import population
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.models.catalogue import BY_NAME

pytestmark = pytest.mark.usefixtures("simple_noise")

HELD = {"planning_sd": 0.0, "execution_sd": 3.0}
AGES = np.array([20, 30, 35, 45, 50, 70])
RATES = [0.1, 0.16, 0.13, 0.3, 0.24, 0.38]
# Some lie at the bound, where the truncation matters.
RETENTIONS = [1, 0.99, 0.9, 1, 0.97, 1]
TAILS = [0.5, 0.025, 0.975]
# For retention and rate: the manual's stretch from 0 to 1, its inverse, and the typical value.
SCALES = [
    (lambda x: np.log(1 - x / 1.002) / np.log(1 / 501), lambda u: 1.002 * (1 - 501.0**-u), 0.9475),
    (lambda x: np.log(1 + x / 0.02) / np.log(51), lambda u: 0.02 * (51.0**u - 1), 0.175),
]


@pytest.fixture(scope="module")
def people():
    """On one short step, so that retention and rate trade off in each person."""
    schedule = pd.DataFrame({"perturbation": [0] * 4 + [20] * 28})
    return pd.concat(
        ml.simulate(schedule, "single-rate", HELD | {"retention": a, "rate": b}, seed=n).assign(
            subject=f"p{n}", group="ab"[n // 3], age=AGES[n]
        )
        for n, (a, b) in enumerate(zip(RETENTIONS, RATES, strict=True))
    )


@pytest.fixture(scope="module")
def result(people):
    return quick_fit(people, ((800, 2),), regress={"rate": "age"})


def quick_fit(people, tries, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hierarchy, "TRIES", tries)
        return ml.fit(people, "single-rate", method="hierarchical", fix=HELD, **options)


def likelihood_on_a_grid(person, places):
    retention, rate = np.meshgrid(*(value(places) for _, value, _ in SCALES), indexing="ij")
    memory, loglik = 0 * rate, 0 * rate
    for trial in person.itertuples():
        loglik -= ((trial.response - memory) / 3) ** 2 / 2
        memory = retention * memory + rate * (trial.perturbation - trial.response)
    return np.exp(loglik - loglik.max())


def importance_sample(people, count=20_000):
    """Draws of (retention or rate, youngest or oldest or SD), with each person summed on a grid.

    The proposal starts as the prior, and twice moves to the weighted draws. With the draws come
    their weights, and the mean and SD of each person's places as (person, parameter).
    """
    # The grid is finest near 1, where retentions lie within a hundredth of the bound.
    rng, edges = np.random.default_rng(0), 1 - np.linspace(1, 0, 65) ** 1.5
    grid = (edges[1:] + edges[:-1]) / 2
    likelihoods = [likelihood_on_a_grid(person, grid) for _, person in people.groupby("subject")]
    typical = special.logit([place(value) for place, _, value in SCALES])
    mean, covariance = np.c_[typical, typical, [-2.5, -2.5]].ravel(), np.eye(6)
    for size in (count // 4, count // 4, count):
        proposal = stats.multivariate_t(mean, covariance, df=5, seed=rng)
        z = proposal.rvs(size)
        logits, sd = z.reshape(-1, 2, 3)[..., :2], np.exp(z[:, 2::3])
        prior = stats.norm.pdf(logits, typical[:, None]).prod(axis=(1, 2))
        weights = prior * (stats.halfnorm.pdf(sd, scale=0.15) * sd).prod(axis=1) / proposal.pdf(z)
        of_people = []
        for likelihood, share in zip(likelihoods, (AGES - 20) / 50, strict=True):
            masses = []
            for n, (place, value, _) in enumerate(SCALES):
                centre = place(value(special.expit(logits[:, n])) @ [1 - share, share])
                below = special.ndtr((edges - centre[:, None]) / sd[:, n, None])
                masses.append(np.diff(below) / (below[:, -1:] - below[:, :1]))
            joint = np.array([masses[1] @ likelihood.T, masses[0] @ likelihood]) * masses
            evidence = joint[0].sum(axis=1)
            weights *= evidence
            of_people.append(joint / np.maximum(evidence, 1e-300)[:, None])
        mean, covariance = np.average(z, 0, weights), np.cov(z.T, aweights=weights)
    assert weights.sum() ** 2 / (weights**2).sum() > 3000
    centre, spread = special.expit(logits), sd[..., None]
    medians = stats.truncnorm.median(-centre / spread, (1 - centre) / spread, centre, spread)
    marginals = np.average(of_people, axis=2, weights=weights)
    means = marginals @ grid
    sds = np.sqrt(marginals @ grid**2 - means**2)
    return np.concatenate([medians, spread], axis=2), weights, means, sds


def test_a_correlated_posterior_is_that_of_importance_sampling(people, result):
    assert result.trustworthy
    arrays = result.posteriors["single-rate"].posterior.data_vars
    posterior = {name: array.stack(sample=["chain", "draw"]) for name, array in arrays.items()}
    assert np.corrcoef(posterior["person"].sel(subject="p2"))[0, 1] < -0.3
    draws, weights, means, sds = importance_sample(people)

    def assert_alike(found, expected):
        """The median and the ends of the interval, to within a share of the posterior's SD."""
        quantiles = np.quantile(expected, TAILS, weights=weights, method="inverted_cdf")
        misses = np.abs(found - quantiles) / np.sqrt(np.cov(expected, aweights=weights))
        np.testing.assert_array_less(misses, [0.15, 0.4, 0.4])

    for n, name in enumerate(["retention", "rate"]):
        for k, end in enumerate(["lowest", "highest"]):
            values = posterior["population"].sel(quantity=f"{name}[{end} age]")
            assert_alike(np.quantile(SCALES[n][0](values), TAILS), draws[:, n, k])
        assert_alike(np.quantile(posterior["spread"].sel(parameter=name), TAILS), draws[:, n, 2])
        places = SCALES[n][0](posterior["person"].sel(parameter=name).to_numpy())
        np.testing.assert_array_less(np.abs(places.mean(axis=1) - means[:, n]), 0.15 * sds[:, n])
        np.testing.assert_allclose(places.std(axis=1), sds[:, n], rtol=0.1)
    youngest, oldest = SCALES[1][1](draws[:, 1, :2]).T
    assert_alike(result.slopes[["slope", "lower", "upper"]].to_numpy()[0], (oldest - youngest) / 50)


def test_the_posterior_is_saved_for_arviz(result, tmp_path):
    import arviz

    report = ml.save(result, tmp_path).read_text()
    saved = arviz.from_netcdf(tmp_path / "posterior-single-rate.nc")
    assert list(saved.posterior["subject"]) == [f"p{n}" for n in range(6)]
    medians = saved.posterior["person"].sel(parameter="rate").median(["chain", "draw"])
    np.testing.assert_allclose(medians, result.parameters.query("parameter == 'rate'")["estimate"])
    assert "Metropolis" in report and "Bernoulli" in report
    loaded = ml.load(tmp_path).posteriors["single-rate"]
    assert loaded.posterior.identical(result.posteriors["single-rate"].posterior)
    summary = arviz.summary(loaded, kind="diagnostics", round_to="none")
    assert summary["ess_bulk"].min() == pytest.approx(result.diagnostics["lowest_ess"][0])


@pytest.mark.long
def test_groups_are_contrasted_only_if_the_fit_has_converged(people, monkeypatch, tmp_path):
    monkeypatch.setattr(hierarchy, "CHAINS", 2)
    monkeypatch.setattr(hierarchy, "HIGHEST_R_HAT", 1.1)
    monkeypatch.setattr(hierarchy, "LOWEST_ESS", 60)
    # Two chains of 10 draws cannot hold 60 effective ones.
    result = quick_fit(people, ((10, 2), (200, 2)), split="rate")
    assert result.diagnostics["draws"][0] == 200
    assert result.contrasts["difference"][0] == pytest.approx(0.17, abs=0.06)
    monkeypatch.setattr(hierarchy, "THINNED", 20)
    result = quick_fit(people, ((10, 2),), split="rate")
    text = ml.save(result, tmp_path).read_text()
    assert "No conclusion can be drawn" in text and "higher in group b" not in text
    assert result.contrasts.empty and set(result.parameters["flag"]) == {"fixed", "not converged"}


def test_a_centre_between_two_anchors_keeps_the_order_of_two_rates():
    space = Constraints().space(BY_NAME["two-rate"], "likelihood", np.ones((1, 1)))
    anchors, weights = np.random.default_rng(0).random((2, 6)), np.array([[1, 0], [0.3, 0.7]])
    with jax.enable_x64(True):
        places = np.asarray(jax.jit(lambda a: population._weighted(space, a, weights))(anchors))
    expected = weights @ space.values(anchors[None])[0]
    np.testing.assert_allclose(space.values(places[None])[0], expected)


def test_steps_are_mapped_into_the_box_with_their_jacobian():
    rng = np.random.default_rng(0)
    factor, step = rng.normal(size=(3, 3)), rng.normal(size=(3, 1))
    precision = 10 * factor @ factor.T + np.eye(3)
    steps = np.c_[step, step + 1e-6 * np.eye(3)]
    with jax.enable_x64(True):
        into_the_box = jax.jit(population._into_the_box)

        def mapped(precision, mean):
            both = (np.stack([each] * 4, axis=-1) for each in (precision, precision @ mean))
            return map(np.asarray, into_the_box(steps, *both))

        cut, log_jacobian = mapped(precision, np.array([0.5, 1.4, -0.2]))
        whole, _ = mapped(1e4 * precision, np.full(3, 0.5))
    assert cut.min() > 0 and cut.max() < 1
    slopes = (cut[:, 1:] - cut[:, :1]) / 1e-6
    assert log_jacobian[0] == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-4)
    np.testing.assert_allclose(np.linalg.cholesky(1e4 * precision).T @ (whole - 0.5), steps)


def test_a_truncated_step_keeps_its_digits_in_both_tails():
    steps = np.array([-12.0, -1, 0.5, 12])
    with jax.enable_x64(True):
        free, _ = jax.jit(population._truncated)(steps, -50.0, 60.0)
        cut, mass = jax.jit(population._truncated)(steps[1:3], 1.0, 3.0)
    np.testing.assert_allclose(free, steps)
    np.testing.assert_allclose(cut, stats.truncnorm(1, 3).ppf(stats.norm.cdf(steps[1:3])))
    assert float(mass) == pytest.approx(stats.norm.cdf(3) - stats.norm.cdf(1))
