"""The classics as one would write them for Numba: explicit loops, and threads where they pay.

Sums may be reordered, as dy2st's are. Each function has the name of its program.
"""

import numpy as np
from numba import njit, prange

any_order = {"fastmath": {"reassoc", "nsz"}, "error_model": "numpy"}


@njit(**any_order)
def factor_lu(A):
    n = A.shape[0]
    for i in range(n):
        for j in range(n):
            total = 0.0
            for k in range(min(i, j)):
                total += A[i, k] * A[k, j]
            A[i, j] -= total
            if j < i:
                A[i, j] /= A[j, j]
    return A


@njit(**any_order)
def factor_cholesky(A, b):
    n = len(b)
    L = np.zeros_like(A)
    for i in range(n):
        for j in range(i + 1):
            total = 0.0
            for k in range(j):
                total += L[i, k] * L[j, k]
            L[i, j] = np.sqrt(A[i, i] - total) if i == j else (A[i, j] - total) / L[j, j]
    x = b.copy()
    for i in range(n):
        total = 0.0
        for k in range(i):
            total += L[i, k] * x[k]
        x[i] = (x[i] - total) / L[i, i]
    for i in range(n - 1, -1, -1):
        x[i] /= L[i, i]
        for k in range(i):
            x[k] -= L[i, k] * x[i]
    return x


@njit
def table_alignment(a, b, gap):
    table = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int64)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            diagonal = table[i - 1, j - 1] + (3 if a[i - 1] == b[j - 1] else -3)
            table[i, j] = max(0, diagonal, table[i - 1, j] - gap, table[i, j - 1] - gap)
    return table.max()


@njit
def table_shortest_paths(path):
    n = len(path)
    for k in range(n):
        pivot = path[k].copy()
        for i in range(n):
            row, first_leg = path[i], path[i, k]
            for j in range(n):
                row[j] = min(row[j], np.int32(first_leg + pivot[j]))
    return path


@njit(parallel=True, **any_order)
def sparse_product(starts, columns, values, x):
    y = np.empty(len(starts) - 1)
    for row in prange(len(y)):
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        y[row] = total
    return y


@njit(parallel=True, **any_order)
def window_convolution(images, weights):
    size, channels, filters = weights.shape[1:]
    height, width = images.shape[1] - size + 1, images.shape[2] - size + 1
    out = np.zeros((len(images), height, width, filters), dtype=np.float32)
    for n in prange(len(images)):
        for i, j in np.ndindex(height, width):
            pixel = out[n, i, j]
            for di, dj, c in np.ndindex(size, size, channels):
                value, row = images[n, i + di, j + dj, c], weights[di, dj, c]
                for f in range(filters):
                    pixel[f] += value * row[f]
    return out


@njit(parallel=True, **any_order)
def _accelerations(position, mass):
    x, y, z = position[:, 0].copy(), position[:, 1].copy(), position[:, 2].copy()
    weights, out = mass[:, 0].copy(), np.empty_like(position)
    for i in prange(len(x)):
        ax = ay = az = 0.0
        for j in range(len(x)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            square = dx * dx + dy * dy + dz * dz + 0.1**2
            pull = weights[j] / (square * np.sqrt(square))
            ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az
    return out


@njit
def pairs_gravity(position, velocity, mass, steps, dt=0.01):
    acceleration = _accelerations(position, mass)
    for _ in range(steps):
        velocity += acceleration * dt / 2
        position += velocity * dt
        acceleration = _accelerations(position, mass)
        velocity += acceleration * dt / 2
    return position, velocity


@njit(parallel=True)
def masked_mandelbrot(xs, ys, steps):
    counts = np.zeros((len(ys), len(xs)), dtype=np.int64)
    for i in prange(len(ys)):
        for j in range(len(xs)):
            z, c = 0j, complex(xs[j], ys[i])
            for n in range(steps):
                if z.real * z.real + z.imag * z.imag >= 4.0:
                    break
                counts[i, j] = n
                z = z * z + c
    return counts


@njit
def bits_checksum(data, polynomial=0x8408):
    crc = 0xFFFF
    for item in data:
        byte = np.int64(item)
        for _ in range(8):
            crc = (crc >> 1) ^ (polynomial if (crc ^ byte) & 1 else 0)
            byte >>= 1
    crc = ~crc & 0xFFFF
    return ((crc << 8) | (crc >> 8)) & 0xFFFF


@njit(parallel=True, **any_order)
def chain_matrix_vector(A, u1, v1, u2, v2, y, z, alpha, beta, parts=4):
    """In three passes. Products by BLAS would have its threads fight with Numba's."""
    n = len(A)
    shares, w = np.zeros((2, parts, n)), np.empty(n)
    for part in prange(parts):
        share = shares[0, part]
        for i in range(part * n // parts, (part + 1) * n // parts):
            row, first, second, weight = A[i], u1[i], u2[i], beta * y[i]
            for j in range(n):
                row[j] += first * v1[j] + second * v2[j]
                share[j] += weight * row[j]
    x = shares[0].sum(axis=0) + z
    for i in prange(n):
        w[i] = alpha * _dot(A[i], x)
    for part in prange(parts):
        share = shares[1, part]
        for i in range(part * n // parts, (part + 1) * n // parts):
            row, weight = A[i], _dot(A[i], w)
            for j in range(n):
                share[j] += weight * row[j]
    return w, shares[1].sum(axis=0)


@njit(**any_order)
def _dot(a, b):
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@njit(error_model="numpy")
def _advance(out, w, u, v, p, di, dj, h, dt, viscosity):
    for i in range(1, w.shape[0] - 1):
        for j in range(1, w.shape[1] - 1):
            centre = w[i, j]
            carried = u[i, j] * (centre - w[i, j - 1]) + v[i, j] * (centre - w[i - 1, j])
            spread = w[i, j + 1] + w[i, j - 1] + w[i + 1, j] + w[i - 1, j] - 4 * centre
            pushed = dt / (2 * h) * (p[i + di, j + dj] - p[i - di, j - dj])
            out[i, j] = centre - dt / h * carried + viscosity * dt / h**2 * spread - pushed


@njit(error_model="numpy")
def fluid_cavity(u, v, p, steps, sweeps, h=2 / 60, dt=0.001, viscosity=0.1):
    rows, columns = u.shape
    source, scale = np.zeros_like(u), 1 / (2 * h)
    for _ in range(steps):
        un, vn = u.copy(), v.copy()
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                ux, uy = (u[i, j + 1] - u[i, j - 1]) * scale, (u[i + 1, j] - u[i - 1, j]) * scale
                vx, vy = (v[i, j + 1] - v[i, j - 1]) * scale, (v[i + 1, j] - v[i - 1, j]) * scale
                source[i, j] = h**2 * ((ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2)
        for _ in range(sweeps):
            old = p.copy()
            for i in range(1, rows - 1):
                for j in range(1, columns - 1):
                    around = old[i, j + 1] + old[i, j - 1] + old[i + 1, j] + old[i - 1, j]
                    p[i, j] = (around - source[i, j]) / 4
            for i in range(rows):
                p[i, -1], p[i, 0] = p[i, -2], p[i, 1]
            for j in range(columns):
                p[0, j], p[-1, j] = p[1, j], 0
        _advance(u, un, un, vn, p, 0, 1, h, dt, viscosity)
        _advance(v, vn, un, vn, p, 1, 0, h, dt, viscosity)
        u[0, :] = u[:, 0] = u[:, -1] = 0
        u[-1, :] = 1
        v[0, :] = v[-1, :] = v[:, 0] = v[:, -1] = 0
    return u, v, p


@njit(error_model="numpy")
def sweep_gauss_seidel(A, sweeps):
    for _ in range(sweeps):
        for i in range(1, A.shape[0] - 1):
            for j in range(1, A.shape[1] - 1):
                A[i, j] = (A[i, j] + (A[i - 1, j] + A[i + 1, j] + A[i, j + 1]) + A[i, j - 1]) / 5.0
    return A
