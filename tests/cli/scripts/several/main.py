import numpy as np
from physics.spring import integrate

import ops

if __name__ == "__main__":
    path = integrate(np.array([1.0, 0.0]), 0.01, 500)
    print(f"{ops.spread(path):.6f}")
