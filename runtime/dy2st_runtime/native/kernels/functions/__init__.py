"""`exp`, `log` and their kin on vectors of float32 or float64, within 4 ULP.

Each reduces its argument to a short interval, and sums a series there.
"""
