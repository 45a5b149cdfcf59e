import numpy as np
import pytest

from dy2st import InputSpec
from dy2st.cli.inputs import arguments_for, parse_input
from dy2st.scripts.source import UsageError


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("x:float32[batch,3]", "x", InputSpec(["batch", 3], "float32")),
        (" x = i64[ ?, -1, None ] ", "x", InputSpec([None] * 3, "int64")),
        ("bool[]", None, InputSpec([], bool)),
        ("steps:10", "steps", 10),
        ("-1e-3", None, -0.001),
        ("mode='a:b[]?'", "mode", "a:b[]?"),
        ("p:{'w': f32[n], 'k': (1, None)}", "p", {"w": InputSpec(["n"]), "k": (1, None)}),
    ],
)
def test_forms(text, name, value):
    assert parse_input(text) == (name, value)


def test_an_npy_file_gives_its_array(tmp_path):
    array = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    np.save(tmp_path / "my data.npy", array.astype(">f8"))
    np.testing.assert_array_equal(parse_input(f"x:{tmp_path}/my data.npy")[1], array, strict=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "write a type"),
        ("x:float32[3", "write a type"),
        ("x:float32", "lacks its shape"),
        ("x:float32[-2]", "a size is"),
        ("x:float32[1.5]", "a size is"),
        (f"x:float32[{2**70}]", "that large"),
        ("x:object[3]", "not a dtype"),
        ("print('ran')", "write a type"),
        ("[" * 5000, "write a type"),
        ("-" * 50_000 + "1", "too deep"),
        ("1," * 60_000, "longer than"),
        ("missing.npy", "cannot read missing.npy"),
        ("objects.npy", "not a .npy file of numbers"),
        ("cut.npy", "not a .npy file of numbers"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_input_is_refused_with_its_cause(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("objects.npy", np.array([{}]))
    np.save("cut.npy", np.ones(100))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-8])
    with pytest.raises(UsageError, match=message):
        parse_input(text)


def function(first, second=2, third=3): ...


def test_names_choose_parameters_and_the_rest_fill_the_gaps():
    assert arguments_for(function, ["third:30", "10"]) == [10, 2, 30]
    assert arguments_for(function, ["20", "first:10"]) == [10, 20]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["frist:1"], "Did you mean `first`"),
        (["first:1", "first:2"], "twice"),
        (["second:1"], "`first` needs an input"),
        (["1"] * 4, "4 inputs for 3 parameters"),
    ],
)
def test_inputs_that_do_not_fit_the_function_are_refused(texts, message):
    with pytest.raises(UsageError, match=message):
        arguments_for(function, texts)
