"""Programs of three calls, which reach the corners of each function far sooner than long ones."""

import copy

from fuzz import grammar
from fuzz.generator import Invalid, Writer, generate

_MISTAKEN_SHARE = 0.25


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

    def calls(self):
        """At other sizes a mistake may be none, and nothing has bounded the work that it does."""
        calls = super().calls()
        return [call for call in calls if call[0] < 100] if self.has_a_mistake else calls

    def expression(self, kind, depth):
        if kind in "sx" and self.random.random() < 0.3:
            return self.word(self.random.choice(["awkward", "literal"]))
        return super().expression(kind, min(depth, 0))

    def weighted(self, weights):
        is_of_calls = weights is grammar.ARRAYS or weights is grammar.WRITES
        return self.random.choice(list(weights)) if is_of_calls else super().weighted(weights)
