import signal

import numpy as np
import pytest

from dy2st.verification.calls import Arguments, Trial


def product(x):
    return x @ x


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="the limit is no alarm here")
def test_a_limit_that_ends_during_the_last_operation_leaves_no_alarm_behind():
    trial = Trial(Arguments.of(product, (np.ones((300, 300), int),), {}), {})
    handler = signal.getsignal(signal.SIGALRM)

    run = trial.run(product, limit=0.002)

    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0), run
    assert signal.getsignal(signal.SIGALRM) == handler
