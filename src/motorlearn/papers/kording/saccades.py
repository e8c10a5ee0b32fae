"""Figures 2 and 3: the learner with 30 timescales, in three saccade experiments."""

from dataclasses import replace

import numpy as np
import pandas as pd

import motorlearn
from motorlearn.models import Model, Trial, Values, bayesian_learner
from motorlearn.papers.claims import Part, about_recordings, judged
from motorlearn.papers.kording import figures
from motorlearn.papers.result import Drawing

# "About" is taken as within this factor.
FACTOR = 1.5
MATCH = f"the learner matches the monkey if it is within a factor of {FACTOR}"
# The least change of gain that counts.
CLEAR = 0.01
# The seconds from the last of a day's 1,500 saccades, a second apart, to the next day's first.
REAL_NIGHT = 24 * 3600 - 1499
STATES = ["state_fast", "state_medium", "state_slow"]


def printed_drift() -> Part:
    printed = {
        "section 1.2": ("σ = c/τ", bayesian_learner("sigma-as-printed", exponent=2)),
        "section 1.3": ("Q = diag(1/τ)", bayesian_learner("q-as-printed", c=1)),
    }
    claims = []
    for where, (formula, learner) in printed.items():
        gain = gains("kts-washout", learner)["gain"]
        claims.append(
            judged(
                where,
                f"The drift as printed, {formula}, gives the gradual adaptation of figure 2B.",
                ours=f"a gain of {gain[1]:.3f} after one saccade at -30%, and {gain[1399]:.3f} "
                "after 1,399",
                criterion="under a tenth of the jump is learned at once, and over half in the end",
                holds=gain[1] > 0.97 and gain[1399] < 0.85,
            )
        )
    return Part(claims, [])


def washout(learner: Model) -> Part:
    trials, (down, up) = with_exponentials(gains("kts-washout", learner))
    early, late = (with_exponentials(trials[part])[1][0] for part in (slice(200), slice(200, 1400)))
    claims = [
        judged(
            "figure 2B",
            "Adaptation starts fast and gets progressively slower.",
            ours=f"a time constant of {early:.0f} saccades over the first 200, and {late:.0f} "
            "over the rest",
            criterion="the later time constant is at least twice the earlier",
            holds=late >= 2 * early,
        ),
        about_recordings(
            "figure 2A",
            "The learner's course is that of Hopp and Fuchs's saccades.",
            published="curves only",
            simulated=f"a gain of {trials['gain'][1399]:.3f} after 1,399 saccades; time constants "
            f"of {down:.0f} saccades down and {up:.0f} back",
        ),
    ]
    caption = "Figure 2B. 1,400 saccades at -30% and 1,400 without a jump, with exponential fits."
    table = trials[["trial", "block", "gain", "exponential"]]
    return Part(claims, [Drawing("kording-2b", table, figures.washout, caption)])


def three_weeks(learner: Model) -> Part:
    trials = gains("kts-21-days", learner)
    trials, times = with_exponentials(trials.assign(day=pd.factorize(trials["block"])[0] + 1))
    days = trials.groupby("day")["gain"]
    evenings, mornings = days.last().to_numpy(), days.first().to_numpy()
    by_day = pd.DataFrame({"perturbation": -0.5, "response": evenings - 1})
    (slow,) = with_exponentials(by_day)[1]
    two_days = trials[trials["day"] <= 2]
    real_night = two_days.assign(iti=two_days["iti"].mask(two_days["iti"] > 1, REAL_NIGHT))
    real_morning = (
        gains(real_night, learner, night_steps=REAL_NIGHT).query("day == 2")["gain"].iloc[0]
    )
    control, frozen = with_exponentials(gains(two_days, _with_frozen_gain(learner)))
    claims = [
        about_recordings(
            "figure 2C",
            "The monkey's adaptation has a fast timescale of about 100 saccades.",
            published="100 saccades",
            simulated=f"{times[0]:.0f} saccades on day 1, {times[1]:.0f} on day 2, and "
            f"{times[-1]:.0f} on day 21. Day 1's {_matching(times[0], 100)}",
            criterion=MATCH,
        ),
        about_recordings(
            "figure 2C",
            "The monkey's adaptation has a slow timescale of about 10 days.",
            published="10 days",
            simulated=f"{slow:.1f} days, with our nights of 1,500 steps. That "
            f"{_matching(slow, 10)}. Days 1, 10 and 21 end at {evenings[0]:.3f}, "
            f"{evenings[9]:.3f} and {evenings[-1]:.3f}",
            criterion=MATCH,
        ),
        judged(
            "figure 2D",
            "The change of gain decays overnight.",
            ours=f"day 1 ends at {evenings[0]:.3f}, and day 2 starts at {mornings[1]:.3f}. Our "
            "night of 1,500 steps is 25 minutes at a second a step; after a real night at that "
            f"pace, day 2 starts at {real_morning:.3f}",
            criterion=f"every morning's gain is {CLEAR} above the evening's, and {CLEAR} below 1",
            holds=((mornings[1:] > evenings[:-1] + CLEAR) & (mornings[1:] < 1 - CLEAR)).all(),
        ),
        judged(
            "figure 2F",
            "Learning is faster on day 2 than on day 1.",
            ours=f"time constants of {times[0]:.0f} and {times[1]:.0f} saccades",
            criterion="day 2's time constant is at least a fifth shorter",
            holds=times[1] < 0.8 * times[0],
        ),
        judged(
            "figure 2F",
            "Only uncertainty explains the faster second day.",
            ours=f"with the Kalman gain frozen, day 2's time constant is {frozen[1]:.0f} in place "
            f"of {times[1]:.0f}",
            criterion="day 2 is faster, and a frozen gain leaves under a quarter of the difference",
            holds=times[1] < times[0] and frozen[0] - frozen[1] < (times[0] - times[1]) / 4,
        ),
        about_recordings(
            "figures 2C, 2E",
            "Robinson and colleagues' monkey learns faster on day 2, like the learner.",
            published="curves only",
            simulated=f"day 2's time constant is {times[1] / times[0]:.0%} of day 1's",
        ),
    ]
    both = pd.concat([two_days.assign(learner="Bayesian"), control.assign(learner="frozen gain")])
    drawings = [
        Drawing(
            "kording-2d",
            trials[["trial", "day", "gain"]],
            figures.three_weeks,
            "Figure 2D. 21 days of 1,500 saccades at -50%. The paper gives no length for a "
            "night. Ours is 1,500 steps, which is 25 minutes at a second a step.",
        ),
        Drawing(
            "kording-2f",
            both[["learner", "day", "trial", "gain", "exponential", "time_constant"]],
            figures.two_days,
            "Figure 2F. The first two days with exponential fits (dotted), and our control, in "
            "which the learner's uncertainty cannot change.",
        ),
    ]
    return Part(claims, drawings)


def reversal(learner: Model) -> Part:
    trials = gains("kts-reversal", learner)
    dark = motorlearn.hidden_states("kts-reversal-dark", learner).eval("gain = 1 + response")
    first, second = (trials[trials["block"] == name] for name in ("up", "up again"))
    slopes = [np.polyfit(np.arange(100), rows["gain"][:100], 1)[0] for rows in (first, second)]
    is_faster = np.diff(second["gain"]) > np.diff(first["gain"])
    lasts = int(np.argmin(is_faster))
    at_one = dark[dark["block"] == "dark"].iloc[0]
    quick, slow = at_one["state_fast"] + at_one["state_medium"], at_one["state_slow"]
    before, after = (dark.loc[dark["block"] == b, "gain"].iloc[0] for b in ("dark", "up again"))
    claims = [
        judged(
            "figure 3D",
            "After a reversal, the gain rises faster than it first did.",
            ours=f"{slopes[0]:.5f} a saccade first, and {slopes[1]:.5f} second",
            criterion="the slope over 100 saccades is at least a tenth steeper",
            holds=slopes[1] > 1.1 * slopes[0],
        ),
        judged(
            "section 2.3",
            "That advantage in speed is over after about 100 saccades.",
            published="100 saccades",
            ours=f"the second rise is the faster for {lasts} saccades",
            criterion=f"within a factor of {FACTOR}",
            holds=100 / FACTOR < lasts < 100 * FACTOR,
        ),
        judged(
            "figure 3C",
            "When the gain is back at 1, fast and slow estimates are opposed.",
            ours=f"after {(trials['block'] == 'down').sum()} saccades down, timescales up to 1,000 "
            f"steps hold {quick:.3f}, and longer ones {slow:.3f}",
            criterion=f"the first is below -{CLEAR}, and the second above {CLEAR}",
            holds=quick < -CLEAR and slow > CLEAR,
        ),
        judged(
            "figure 3F",
            "In the dark, the gain recovers towards the first adaptation.",
            ours=f"from {before:.3f} to {after:.3f} in 500 steps",
            criterion=f"it ends {CLEAR} above both its start and 1",
            holds=after > max(before, 1) + CLEAR,
        ),
        about_recordings(
            "figures 3A, 3B, 3E",
            "Kojima and colleagues' monkeys relearn faster, and recover in the dark.",
            published="curves only",
            simulated=f"{slopes[1] / slopes[0]:.2f} times as fast; "
            f"{after - before:+.3f} in the dark",
        ),
    ]
    both = pd.concat([trials.assign(design="reversal"), dark.assign(design="darkness")])
    caption = (
        "Figures 3C, 3D and 3F. Gain up, down to 1, and up again, without and with darkness. The "
        "800 saccades up and the 500 steps of darkness are ours."
    )
    table = both[["design", "trial", "block", "gain", *STATES]]
    return Part(claims, [Drawing("kording-3", table, figures.reversal, caption)])


def gains(schedule: str | pd.DataFrame, learner: Model, **given: float) -> pd.DataFrame:
    values = {"step": 1, "planning_sd": 0, "execution_sd": 0, **given}
    trials = motorlearn.simulate(schedule, learner, values)
    return trials.assign(gain=1 + trials["response"])


def with_exponentials(trials: pd.DataFrame) -> tuple[pd.DataFrame, list[float]]:
    """The trials with the exponential fitted to each phase's gain, and the time constants."""
    fits = motorlearn.analyze(trials, keep_outliers=True, trust_data=True).time_constants
    if "trial" in trials:
        own = pd.merge_asof(trials[["trial"]], fits, left_on="trial", right_on="first_trial")
        left = np.exp(-(own["trial"] - own["first_trial"]) / own["time_constant"])
        curve = 1 + own["end"] + (own["start"] - own["end"]) * left
        times = own["time_constant"].to_numpy()
        trials = trials.assign(exponential=curve.to_numpy(), time_constant=times)
    return trials, list(fits["time_constant"])


def _matching(ours: float, published: float) -> str:
    is_near = published / FACTOR < ours < published * FACTOR
    return f"{'matches' if is_near else 'does not match'} the monkey's"


def _with_frozen_gain(learner: Model) -> Model:
    """A learner that forgets as this one does, but keeps its first trial's Kalman gain."""

    def prepare(p: Values, trials: Trial) -> Values:
        assert learner.prepare is not None
        own = learner.prepare(p, trials)
        return {**own, "gain": own["gain"][0] * trials.feedback[:, None]}

    return replace(learner, name="frozen-gain", prepare=prepare, for_layout=None)
