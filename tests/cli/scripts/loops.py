"""All at module level, as a first script is."""

import numpy as np

cells, steps = 200, 400
u = np.zeros(cells)
u[80:120] = 1.0
peaks = []

for step in range(steps):
    flux = 0.2 * (u[1:] - u[:-1])
    u[:-1] += flux
    u[1:] -= flux
    if step % 100 == 0:
        peaks.append(u.max())
        print(f"step {step}: {u.max():.6f}")

position = 0
while u[position] < u.max() / 2:
    position += 1

print(step, position, flux.shape, np.round(peaks, 6))
