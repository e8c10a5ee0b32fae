import pickle
import subprocess
import sys
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import by_parameter, two_rate_people

import motorlearn as ml
from motorlearn.engine import own_model
from motorlearn.models import Parameter, rate, retention
from motorlearn.models.catalogue import BY_NAME

pytestmark = pytest.mark.usefixtures("simple_noise")

FILE = """
from motorlearn.models import Model
from motorlearn.models import rate
from motorlearn.models import retention

def update(p, state, error, trial, noise):
    return {"x": p["retention"] * state["x"] + p["rate"] * error + noise["x"]}

mine = Model("mine", [retention(), rate()], lambda p: {"x": 0}, lambda p, s, t: s["x"], update)
"""


def with_update(change):
    def update(p, state, error, trial, noise):
        return change(p, state["memory"], error)

    return replace(BY_NAME["single-rate"], name="mine", update=update, linear=False)


def test_a_model_from_a_file_fits_like_the_built_in_one(tmp_path):
    (tmp_path / "my model.py").write_text(FILE)
    result = ml.fit(two_rate_people(1), [f"{tmp_path / 'my model.py'}:mine", "single-rate"])
    mine, built_in = result.fits["loglik"]
    assert mine == pytest.approx(built_in, abs=1e-5)
    assert any(source.get("path", "").endswith("my model.py") for source in result.run.inputs)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda p, x, e: {"memory": x + e if e > 0 else x}, "Python `if`.*jnp.where"),
        (lambda p, x, e: {"memory": x + np.tanh(e)}, "line \\d+.*jax.numpy"),
        (lambda p, x, e: {"memory": x + jnp.ones(2) * e}, "shape \\(2,\\)"),
        (lambda p, x, e: x + e, "must return a dict"),
        (lambda p, x, e: {"memory": x + p["rat"] * e}, "'rat' is neither"),
        (lambda p, x, e: {"memory": jnp.sqrt(x**2) / 2 + e / 9}, "derivative is NaN"),
        (lambda p, x, e: {"memory": x + e / abs(e)}, "output is NaN"),
        (lambda p, x, e: sys.exit(), "line \\d+.*calls sys.exit"),
        (lambda p, x, e: {"memory": jax.pure_callback(np.tanh, x, x)}, "differentiated"),
    ],
)
def test_the_checker_explains_the_usual_errors(change, said):
    with pytest.raises(ml.InputError, match=said):
        ml.check_model(with_update(change))


@pytest.mark.parametrize(
    ("parameter", "said"),
    [
        (Parameter("tau", 0, 10, (1, 2), "log"), "spacing 'log'"),
        (Parameter("tau", 0, 1, (1, 2)), "typical"),
        (rate("other", at_most="rat"), "Did you mean 'rate'"),
        (retention(), "two parameters"),
    ],
)
def test_the_checker_explains_bad_parameters(parameter, said):
    model = replace(BY_NAME["single-rate"], parameters=(retention(), rate(), parameter))
    with pytest.raises(ml.InputError, match=said):
        ml.check_model(model)


def test_a_model_that_cannot_be_one_kernel_still_runs():
    def update(p, state, error, trial, noise):
        index = trial.cue.astype(int)
        return {"x": (p["retention"] * state["x"]).at[index].add(p["rate"] * error) + noise["x"]}

    model = ml.Model(
        "indexed",
        (retention(), rate()),
        lambda p: {"x": jnp.zeros(2)},
        lambda p, s, t: s["x"][0],
        update,
    )
    mine, built_in = ml.fit(two_rate_people(1).assign(cue="a"), [model, "single-rate"]).fits[
        "loglik"
    ]
    assert mine == pytest.approx(built_in, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        (FILE, "min", "Did you mean 'mine'"),
        ("x = 1\n1 / 0", "x", "line 2: ZeroDivisionError"),
        ("import sys\nsys.exit(0)", "x", "line 2: it calls sys.exit"),
        (FILE.replace('"x": 0}', '"x": [0] * 9999}'), "mine", "9,999 numbers"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, name, said):
    (tmp_path / "m.py").write_text(text)
    with pytest.raises(ml.InputError, match=said):
        ml.simulate("savings", f"{tmp_path / 'm.py'}:{name}")


def test_a_worker_gets_the_same_model_in_every_task():
    sent = pickle.dumps(BY_NAME["bayesian"])
    assert pickle.loads(sent) is pickle.loads(sent)


def test_an_edit_is_never_hidden_by_compiled_code_or_checkpoints(tmp_path):
    share = [1.0]
    model = with_update(lambda p, x, e: {"memory": p["retention"] * x + share[0] * p["rate"] * e})
    person, executor = two_rate_people(1), ml.Executor(checkpoints=tmp_path)
    before = by_parameter(ml.fit(person, model, method="least-squares", executor=executor))
    share[0] = 0.5
    after = by_parameter(ml.fit(person, model, method="least-squares", executor=executor))
    assert after["estimate"]["rate"] == pytest.approx(2 * before["estimate"]["rate"], rel=1e-3)


def test_an_input_that_a_constant_makes_irrelevant_does_not_abort(tmp_path):
    switched = 'jnp.where(False, p["retention"] ** trial.gap_after, p["retention"])'
    text = "import jax.numpy as jnp" + FILE.replace('p["retention"]', switched)
    (tmp_path / "m.py").write_text(text)
    person = two_rate_people(1)[["perturbation", "response", "feedback"]]
    person.to_csv(tmp_path / "t.csv", index=False)
    program = "import motorlearn as ml\n"
    program += "print(ml.fit('t.csv', 'm.py', noise='simple').fits['loglik'][0])"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    built_in = ml.fit(person, "single-rate", noise="simple").fits["loglik"][0]
    assert float(printed) == pytest.approx(built_in, abs=1e-5)


def with_helper(folder, share):
    """A model whose helper has the name of the tests' own, and imports a package in its turn."""
    (folder / "lab").mkdir(parents=True, exist_ok=True)
    (folder / "lab" / "constants.py").write_text(f"SHARE = {share}")
    (folder / "helpers.py").write_text(
        "from lab.constants import SHARE\ndef felt(error): return SHARE * error"
    )
    (folder / "m.py").write_text(
        "import helpers" + FILE.replace("error +", "helpers.felt(error) +")
    )
    return str(folder / "m.py")


def test_each_model_gets_the_helpers_beside_it_as_they_now_are(tmp_path):
    def learned(model):
        return model.update({"retention": 1, "rate": 1}, {"x": 0}, 10, None, {"x": 0})["x"]

    path, ours = list(sys.path), sys.modules["helpers"]
    executor = ml.Executor(checkpoints=tmp_path / "unfinished")
    for folder, share in [("a", 1.0), ("b", 0.5), ("b", 0.8)]:
        name = with_helper(tmp_path / folder, share)
        assert executor.map("", learned, [own_model.load(name)]) == [10 * share]
    assert [file.name for file in own_model.files_read(name)] == [
        "m.py",
        "helpers.py",
        "constants.py",
    ]
    assert sys.path == path and sys.modules["helpers"] is ours and "lab" not in sys.modules


def test_a_model_takes_its_helpers_to_a_process_that_lacks_them(tmp_path):
    sent = pickle.dumps(own_model.load(with_helper(tmp_path / "a", 0.5)))
    program = (
        "import pickle, sys; model = pickle.loads(sys.stdin.buffer.read());"
        "print(model.update({'retention': 1, 'rate': 1}, {'x': 0}, 10, None, {'x': 0}))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], input=sent, cwd=tmp_path)
    assert printed.strip() == b"{'x': 5.0}"


def test_a_helper_is_an_input_of_the_run(tmp_path):
    result = ml.fit(two_rate_people(1), with_helper(tmp_path, 1.0), method="least-squares")
    assert str(tmp_path / "helpers.py") in [source["path"] for source in result.run.inputs]


def test_a_prepare_that_would_count_the_padding_is_refused():
    def preparing(function):
        return replace(BY_NAME["single-rate"], prepare=lambda p, trials: function(trials.load))

    ml.check_model(preparing(jnp.cumsum))
    with pytest.raises(ml.InputError, match="uses all trials together"):
        ml.check_model(preparing(lambda load: load - load.mean()))
