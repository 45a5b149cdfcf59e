"""Random draws, which must follow the stream of the eager code."""

import numpy as np

from numpy_api.table import sample

_PARAMETERS = {
    **dict.fromkeys(("random", "standard_cauchy", "standard_exponential", "standard_normal"), ()),
    **dict.fromkeys(("chisquare", "exponential", "pareto", "poisson", "power", "rayleigh"), (2,)),
    **dict.fromkeys(("standard_gamma", "standard_t", "weibull", "zipf"), (2,)),
    **dict.fromkeys(("geometric", "logseries"), (0.5,)),
    **dict.fromkeys(("beta", "f", "gamma", "gumbel", "laplace", "logistic", "lognormal"), (1, 2)),
    **dict.fromkeys(("noncentral_chisquare", "normal", "uniform", "vonmises", "wald"), (1, 2)),
    **dict.fromkeys(("binomial", "negative_binomial"), (5, 0.5)),
    **dict.fromkeys(("hypergeometric", "noncentral_f", "triangular"), (2, 3, 4)),
}


def _generator(rng, sizes):
    return np.random.default_rng(1)


def _legacy_generator(rng, sizes):
    return np.random.RandomState(1)


@sample(np.random, "n")
@sample(_generator, "n")
@sample(_legacy_generator, "n")
def every_distribution(source, n):
    return [getattr(source, name)(*given, size=n) for name, given in _PARAMETERS.items()]


@sample("f8[n,m]", "k", least=1)
def global_draws(x, k):
    n = len(x)
    np.random.seed(k)
    flat = np.random.rand(n, 2), np.random.random(), np.random.random_sample(n), np.random.ranf(2)
    shaped = np.random.randn(*x.shape), np.random.normal(x), np.random.uniform(0, [1, k + 1])
    counts = np.random.randint(k, size=n), np.random.binomial(k, 0.5), np.random.beta(k, 1)
    picked = np.random.choice(n), np.random.choice(x[0], 2), np.random.permutation(x)
    joint = np.random.multinomial(k, [0.2, 0.8]), np.random.dirichlet([1, 2], n)
    np.random.shuffle(x)
    return flat, shaped, counts, picked, joint, np.random.multivariate_normal([0, k], np.eye(2))


@sample(_generator, "f4[n,m]", "k", least=1)
def draws_from_a_generator(rng, x, k):
    typed = rng.random(x.shape, "f4"), rng.integers(0, k, len(x), "u1", endpoint=True)
    single = rng.uniform(), rng.normal(x[0, 0]), rng.integers(k), rng.choice(range(k))
    picked = rng.choice(x, 2, axis=1), rng.permutation(k), rng.permuted(x, axis=0)
    joint = rng.multinomial(k, [0.5, 0.5], 3), rng.multivariate_normal([0, 1], np.eye(2), k)
    rng.shuffle(x, axis=1)
    return typed, single, picked, joint, rng.dirichlet([1, k])


@sample("k")
def generators_made_inside(seed):
    legacy = np.random.RandomState(seed)
    drawn = legacy.randn(2), legacy.rand(), legacy.randint(5), legacy.random_sample()
    legacy.seed(seed + 1)
    spelled = np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed)))
    return drawn, legacy.choice(4), spelled.random(), np.random.default_rng(seed).random(2)


@sample(_legacy_generator, "f8[n]")
def draws_from_a_legacy_generator(rng, x):
    rng.shuffle(x)
    joint = rng.multinomial(3, [0.5, 0.5]), rng.multivariate_normal([0, 1], np.eye(2))
    return joint, rng.permutation(x), rng.dirichlet([1, 2], len(x))


@sample("k")
def other_bit_generators(seed):
    kinds = np.random.MT19937, np.random.PCG64DXSM, np.random.Philox, np.random.SFC64
    return [np.random.default_rng(kind(seed)).random() for kind in kinds]
