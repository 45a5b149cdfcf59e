"""Programs of three calls, which reach the corners of each function far sooner than long ones."""

import copy

from fuzz import grammar
from fuzz.generator import Invalid, Writer, generate

_MISTAKEN_SHARE = 0.25
_LARGEST_INT_EXPONENT = 1000
# NumPy converts a number by one rule or another, depending on its class and on where it goes.
_SCALARS = """
    np.int64(300) np.int64(-2**40) np.uint64(2**63+5) np.uint8(200) np.int8(-128) np.True_
    np.float16(0.1) np.float32(300.5) np.float64(70000) np.complex64(2) (2+1j) (2**63) (-2**63)
    np.array(300) np.array(-1) np.array(2.5) np.array(True)
""".split()
# Whether such an array can be written, or is a copy, may depend on its strides.
_DISGUISES = [
    "np.broadcast_to({0}, {0}.shape)",
    "np.broadcast_to({0}[:1], {0}.shape)",
    "np.broadcast_to({0} * True, {0}.shape).reshape(-1)",
    "({0} * True).reshape(-1)",
    "({0} * True).T",
    "{0}.imag",
    "{0}[:0]",
    "{0}[:1]",
]


def generate_short(seed):
    return generate(seed, _ShortWriter)


class _ShortWriter(Writer):
    """Every form and every dtype is as likely as the others, and numbers often do not fit."""

    dtypes = sorted(set(Writer.dtypes))

    def block(self, length, depth, loops):
        makers = self.random.choices([self.definition, self.write], [3, 1], k=3)
        statements = [self.retried(self.statement, maker, depth, loops) for maker in makers]
        self.has_a_mistake = self.random.random() < _MISTAKEN_SHARE
        if self.has_a_mistake:
            statements.append(self.retried(self.mistake))
        return [line for lines in statements if lines for line in lines]

    def mistake(self):
        """A statement that NumPy refuses."""
        form = self.weighted(self.random.choice([grammar.ARRAYS, grammar.WRITES]))
        holes = self.holes(form, 0)
        self.check_is_defined(form, holes)
        line = form.format(**holes)
        try:
            self.run(line, copy.deepcopy(self.scopes), "exec")
        except Invalid:
            return [line]
        raise Invalid

    def holes(self, form, depth):
        """Python would never finish `3 ** 2**63`."""
        holes = super().holes(form, depth)
        if "{s} ** {s2}" in form:
            exponent = self.run(holes["s2"])[0]
            if type(exponent) is int and exponent > _LARGEST_INT_EXPONENT:
                raise Invalid
        return holes

    def calls(self):
        """At other sizes a mistake may be none, and nothing has bounded the work that it does."""
        calls = super().calls()
        return [call for call in calls if call[0] < 100] if self.has_a_mistake else calls

    def expression(self, kind, depth):
        if kind in "sx" and self.random.random() < 0.45:
            words = self.word("awkward"), self.word("literal"), self.random.choice(_SCALARS)
            return self.random.choice(words)
        if kind in "at" and self.random.random() < 0.2:
            return self.random.choice(_DISGUISES).format(super().expression("v", 0))
        return super().expression(kind, min(depth, 0))

    def weighted(self, weights):
        is_of_calls = weights is grammar.ARRAYS or weights is grammar.WRITES
        return self.random.choice(list(weights)) if is_of_calls else super().weighted(weights)
