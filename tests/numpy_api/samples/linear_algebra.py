"""Decompositions and Fourier transforms."""

import numpy as np

from numpy_api.table import sample


@sample("T[b,n,n]", "T[n]", "T[n,m]", dtypes="f4 f8 c16")
def inverses_and_solutions(x, v, columns):
    a = x @ x.mT.conj() + 9 * np.eye(len(v), dtype=x.dtype)
    solved = np.linalg.solve(a, v), np.linalg.solve(a, columns), np.linalg.inv(a)
    powers = np.linalg.matrix_power(a / 99, 3), np.linalg.matrix_power(x, 1)
    return solved, powers, np.linalg.det(a), np.linalg.slogdet(a), np.linalg.cholesky(a)


@sample("f8[n,m]", "f8[n]", least=1)
def factors_of_any_matrix(x, v):
    singular = np.linalg.svd(x), np.linalg.svd(x, False), np.linalg.svdvals(x), np.linalg.pinv(x)
    measures = np.linalg.matrix_rank(x), np.linalg.cond(x), np.linalg.multi_dot([v, x, x.T])
    return singular, measures, np.linalg.qr(x), np.linalg.qr(x, "r"), np.linalg.lstsq(x, v)


@sample("f8[n,n]", least=1)
def eigenvalues_that_may_be_complex(x):
    symmetric = np.linalg.eigh(x), np.linalg.eigvalsh(x), np.linalg.eig(x + x.T).eigenvalues
    return symmetric, np.linalg.eigvals(x)


@sample("f8[n,n]", "f8[n]", least=1)
def tensor_equations(x, v):
    return np.linalg.tensorinv(x, 1), np.linalg.tensorsolve(x, v)


@sample("f8[n,m]", "k", least=2)
def fourier_transforms(x, k):
    fft = np.fft
    lines = fft.fft(x), fft.ifft(x, k, 0), fft.rfft(x, norm="ortho"), fft.irfft(x), fft.hfft(x, k)
    planes = fft.fft2(x), fft.ifft2(x), fft.rfft2(x, (4, k)), fft.irfft2(x, x.shape), fft.ihfft(x)
    return lines, planes, fft.fftn(x), fft.ifftn(x, axes=[0]), fft.rfftn(x), fft.irfftn(x)


@sample("f4[n,m]", float, least=1)
def frequencies(x, spacing):
    shifted = np.fft.fftshift(x), np.fft.ifftshift(x, 0)
    return shifted, np.fft.fftfreq(len(x), spacing), np.fft.rfftfreq(len(x))
