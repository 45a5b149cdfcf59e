"""Output, writes, exceptions and context managers happen once each and in order.

PYTEST_DONT_REWRITE: an `assert` here is part of a program.
"""

import contextlib
import math
import sys

import numpy as np

from comparing import in_pieces, once, outcome, whole

CALLS = 0


class Diverged(Exception):
    def __init__(self, step):
        super().__init__(f"at step {step}")
        self.step = step


@once
def test_print_of_containers_and_shapes(x, table):
    print(table, [x[0], (len(x),)], x.shape, x.dtype, type(x), None, sep="; ")
    print(f"{x[0]=:.2f} {len(x):>4} {x!s}", flush=True)


@once
def test_print_to_a_stream(x):
    print("sum", x.sum(), file=sys.stdout)


@once
def test_print_every_few_trips(x, n):
    for step in range(n):
        x *= 0.5
        if step % 2 == 0:
            print(f"step {step}: {x.sum():.3f}")


@once
def test_global_counter_is_written_in_a_loop(jit):
    global CALLS
    CALLS = 0

    @jit
    def count(x):
        global CALLS
        for value in x:
            if value > 0:
                CALLS += 1

    for size in (3, 0, 5):
        yield count(np.arange(size)), CALLS


@once
def test_outside_list_is_appended_to_in_a_loop(x, log):
    log.append("start")
    for i, value in enumerate(x):
        if value > 0:
            log.append((i, value))
    log.append("end")


@once
def test_outside_list_gets_records_in_a_loop(x, log):
    for i, value in enumerate(x):
        log.append({"step": i, "loss": value})


@whole
def test_outside_list_is_measured_while_it_grows(x, log):
    log.append(x.sum())
    return len(log), log[-1], bool(log)


@whole
def test_history_from_outside_is_read_at_its_end(jit):
    @jit
    def step(x):
        history.append(history[-1] * 0.5 + x.sum())
        return len(history)

    history = [np.float64(1)]
    for size in range(40):
        yield step(np.ones(size)), history


@once
def test_finally_runs_on_break_continue_and_return(x, box):
    for value in x:
        try:
            if value < -3:
                break
            if value < 0:
                continue
            if value > 8:
                return "large"
        finally:
            box.count += 1
    return "done"


@once
def test_except_else_and_finally_in_order(x, log):
    try:
        if x[0] > 1:
            raise KeyError("key")
        if x[0] < 0:
            raise Diverged(len(x))
    except KeyError as error:
        log.append(error.args)
    except (Diverged, OSError) as error:
        log.append((error.step, str(error)))
    else:
        log.append("fine")
    finally:
        log.append("end")


@once
def test_exception_leaves_two_loops(m):
    try:
        for i, row in enumerate(m):
            for cell in row:
                if cell > 2:
                    raise Diverged(i)
    except Diverged as error:
        return error.step, repr(error), type(error).__name__
    return None


@once
def test_exception_is_translated_and_chained(x, table):
    try:
        return table["a" if x[0] > 0 else "z"]
    except KeyError as error:
        if x[0] < 0:
            raise ValueError(f"no {error}") from error
        raise


@once
def test_caught_exception_is_returned(x):
    try:
        assert x[0] > 0, "not positive"
    except AssertionError as error:
        return error
    return x


@once
def test_retry_loop_halves_its_step(x):
    def attempt(step):
        if np.abs(x * step).max() > 1:
            raise ArithmeticError("too large")
        return x * step

    step = 1.0
    while True:
        try:
            return attempt(step), step
        except ArithmeticError:
            step /= 2


@once
def test_index_error_of_an_array_is_caught(x, k):
    total = 0.0
    for i in k:
        try:
            total += x[i + 1]
        except IndexError:
            total -= 1
    return total


@once
def test_index_error_of_a_write_is_caught(x, k):
    for i in k:
        try:
            x[i + 1] = i
        except IndexError as error:
            print(error)


@once
def test_index_error_of_a_gather_is_caught(x, k):
    try:
        return x[k]
    except IndexError as error:
        return str(error)


@once
def test_zero_division_is_caught(t, n):
    try:
        return 1 / t, 6 // n
    except ZeroDivisionError as error:
        return error.args


@once
def test_math_errors_are_caught(t):
    try:
        return math.log(t), math.exp(t * 2000)
    except ValueError:
        return "domain"
    except OverflowError:
        return "range"


@once
def test_failed_factorisation_is_retried_with_jitter(m):
    square, jitter = m[:2, :2] + m[:2, :2].T, 0.5
    while True:
        try:
            return np.linalg.cholesky(square + jitter * np.eye(2)), jitter
        except np.linalg.LinAlgError:
            jitter *= 2


@once
def test_shape_mismatch_is_caught(x, m):
    try:
        m += x
    except ValueError:
        return None
    return m


@in_pieces
def test_a_caught_error_is_worded_for_the_real_arrays(jit):
    @jit
    def complaint(target, source, mask):
        try:
            np.copyto(target, source, where=mask)
        except ValueError as error:
            return str(error)
        return None

    x, short, fitting = np.arange(8.0), np.ones(3, bool), np.ones(4, bool)
    frozen = np.broadcast_to(x[:1], 4)
    for target, source in [(x[:4], x[4:]), (frozen, x[4:]), (x[::-2], x[::-2]), (x[:0], x[:0])]:
        yield complaint(target, source, short), complaint(target, source, fitting), x


@once
def test_reduction_of_nothing_is_caught(x):
    try:
        return x[x > 0].max()
    except Exception:
        return 0.0


@once
def test_errors_of_types_are_caught(x, t):
    try:
        size = len(t)
    except TypeError:
        size = 1
    try:
        iter(t)
    except TypeError:
        size += 1
    try:
        _a, _b = (1, 2, 3)
    except ValueError:
        size += 1
    try:
        return x.values
    except AttributeError:
        return size


@once
def test_errors_of_builtins_on_constants_are_caught(x):
    caught = 0
    for attempt in (lambda: int("x"), lambda: [1].index(2), lambda: max([]), lambda: None + 1):
        try:
            attempt()
        except (ValueError, TypeError):
            caught += 1
    return x * caught


@once
def test_suppress_swallows_an_error(x, table):
    with contextlib.suppress(KeyError, IndexError):
        x[0] = table["b"]
        x[1] = x[2]
        x[0] = table["z"]
    with contextlib.nullcontext(2) as by:
        return x * by


@contextlib.contextmanager
def counting(box):
    box.count += 1
    try:
        yield box.count
    except Diverged:
        box.count += 100
    finally:
        box.count *= 2


@once
def test_generator_context_manager_sees_the_exception(x, box):
    for value in x:
        with counting(box) as depth:
            if value > 3:
                raise Diverged(depth)
            if value < -3:
                raise KeyError(depth)


@once
def test_error_from_one_of_two_places_passes_a_generator_context_manager(x, box):
    error = KeyError("either")
    try:
        with counting(box), counting(box):
            if x[0] > 1:
                raise error
            if x[0] < 0:
                raise error
    except KeyError:
        return "caught"


@once
def test_context_manager_as_a_decorator(x, box):
    @counting(box)
    def step(v):
        return v + box.count

    return step(x)


@in_pieces
def test_exit_stack_unwinds_in_reverse(x, log):
    with contextlib.ExitStack() as stack:
        for name in "ab":
            stack.callback(log.append, name)
        return x * 2


@once
def test_lenient_error_state(x, y):
    with np.errstate(divide="ignore", invalid="ignore"):
        if x[0] > 1:
            return x / y
        return np.log(x)


@once
def test_strict_error_state_raises_only_inside(x, y):
    loose = x / y
    with np.errstate(divide="raise"):
        x /= y
    return loose, y / 0


@once
def test_floating_point_error_is_caught(x, y):
    total = 0.0
    for a, b in zip(x, y, strict=True):
        try:
            with np.errstate(all="raise"):
                total += np.sqrt(a) / b
        except FloatingPointError as error:
            print(error)
    return total, np.geterr()


@np.errstate(all="ignore")
def quiet_log(x):
    return np.log(x)


@once
def test_error_state_as_a_decorator(x):
    return quiet_log(x)


@once
def test_writes_stay_when_a_later_step_fails(x, m, box, log):
    box.count += 1
    x += 1
    log.append("before")
    m += x
    box.count += 10
    log.append("after")


@whole
def test_numpy_words_its_own_errors(jit):
    @jit
    def combine(a, b):
        return (a @ b).reshape(2)

    for a, b in [((2, 2), 2), ((2, 3), 2), ((3, 2), 2), ((), 2)]:
        yield outcome(combine, np.ones(a), np.ones(b))


@once
def test_random_draws_keep_their_order(jit):
    generator = np.random.default_rng(0)

    @jit
    def walk(x):
        while np.abs(x).max() < 2:
            x = x + generator.normal(size=x.shape) * (generator.random() < 0.7)
        return x

    yield walk(np.zeros(2)), walk(np.zeros(3)), generator.random()
