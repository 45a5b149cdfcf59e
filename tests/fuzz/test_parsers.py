"""Damaged text gets the parser's own error, quickly, and nothing else."""

import contextlib
import random
import re

import pytest

import dy2st
from dy2st.cli.inputs import parse_input
from dy2st.scripts.source import UsageError
from dy2st_ops.checker import Malformed, check_program
from dy2st_ops.text.parser import parse_program
from dy2st_ops.text.printer import format_program
from dy2st_ops.text.tokens import ParseError
from fuzz.generator import generate
from fuzz.judge import load

TOKEN = re.compile(r"[%^@]?[\w.]+|\s+|.")
ODDITIES = [
    *"()[]{},:=@%^'\"\\-*/?\0\r\t\n\ufeff\u2028é",
    *("-1", "0", "1e999", "nan", "9" * 30, "9" * 5000, "²", "\ud800", "None", "True", "()", "..."),
    *("(" * 3000, "[" * 300, "-" * 3000, "@numpy.load", "@os.system", "s0 * " * 50 + "s0", "1j"),
]
INPUTS = [
    "x:float32[batch,3]",
    "w=f64[?, -1, None]",
    "params:{'w': float32[n,2], 'b': [int8[], 1.5]}",
    "(1, 'a', -inf, nan, b'x', 2+3j)",
    "x:missing.npy",
]


def damaged(text, random):
    tokens = TOKEN.findall(text)
    for _ in range(random.choice([1, 1, 1, 2, 5])):
        at, other = (random.randrange(len(tokens)) for _ in range(2))
        kin = [token for token in tokens if token[:1] == tokens[at][:1]]
        edits = [
            [""],
            [tokens[other]],
            [random.choice(kin)],
            [random.choice(ODDITIES)],
            [tokens[at], random.choice(ODDITIES)],
            tokens[other : other + 12],
        ]
        tokens[at : at + 1] = random.choice(edits)
    return "".join(tokens)


def program_text(seed):
    module = load(generate(seed))
    program = dy2st.to_static(module["f"]).program(*module["inputs"](*module["CALLS"][0]))
    return format_program(program, locations=seed % 2 == 0)


@pytest.mark.parametrize("seed", range(4))
def test_ir_text_parses_back_and_damaged_text_is_refused_or_read(seed):
    text, chance = program_text(seed), random.Random(seed)
    assert format_program(parse_program(text), locations=True) == text

    refused = 0
    for _ in range(60):
        try:
            program = parse_program(damaged(text, chance))
            check_program(program)
        except (ParseError, Malformed):
            refused += 1
        else:
            assert str(parse_program(str(program))) == str(program)

    assert refused > 20


@pytest.mark.parametrize("text", INPUTS)
def test_a_damaged_input_is_refused_or_read(text):
    chance, read = random.Random(text), 0
    for _ in range(600):
        with contextlib.suppress(UsageError):
            parse_input(damaged(text, chance))
            read += 1

    assert read < 500
