import numpy as np


def spread(path):
    centred = path - path.mean(axis=0)
    return np.sqrt((centred * centred).sum(axis=1)).max()
