"""A generator made of flow answers every request as a real one does."""

import itertools
from collections.abc import Generator

import pytest

from evaluate.driving import evaluate
from read.corpus import describe


def echoing(log):
    try:
        log.append((yield 1))
        log.append((yield 2))
    except KeyError:
        yield "caught"
    finally:
        log.append("finally")
    return "result"


def stubborn(log):
    try:
        yield 1
    except GeneratorExit:
        yield "ignored"


def returning_when_closed(log):
    try:
        yield 1
    except GeneratorExit:
        return "closed"


def delegating(log):
    log.append((yield from echoing(log)))
    yield from echoing(log)


REQUESTS = [
    next,
    lambda generator: generator.send("sent"),
    lambda generator: generator.throw(KeyError),
    lambda generator: generator.throw(ValueError("thrown")),
    lambda generator: generator.throw(StopIteration()),
    lambda generator: generator.close(),
]


def converse(start, requests):
    log = []
    generator = start(log)
    for request in requests:
        try:
            log.append(request(generator))
        except Exception as error:
            log.append(describe(error))
    log.extend(generator)
    return log


@pytest.mark.parametrize("function", [echoing, stubborn, returning_when_closed, delegating])
def test_any_sequence_of_requests_is_answered_as_python_would(function):
    for requests in itertools.product(REQUESTS, repeat=3):
        expected = converse(function, (next, *requests))
        assert converse(lambda log: evaluate(function, log), (next, *requests)) == expected


@pytest.mark.parametrize("request_", [*REQUESTS[:4], REQUESTS[5]])
def test_the_first_request_is_answered_as_python_would(request_):
    expected = converse(echoing, [request_])
    assert converse(lambda log: evaluate(echoing, log), [request_]) == expected


def test_it_is_a_generator_that_closes_when_dropped():
    log = []
    generator = evaluate(echoing, log)
    assert isinstance(generator, Generator)
    next(generator)
    del generator
    assert log == ["finally"]


def test_it_cannot_resume_itself():
    def f():
        yield next(generator)

    generator = evaluate(f)
    with pytest.raises(ValueError, match="generator already executing"):
        next(generator)
