from dataclasses import dataclass

import numpy as np


@dataclass
class Settings:
    dt: float = 0.01
    softening: float = 0.1
    drag: float = 0.05


class Cluster:
    def __init__(self, count, settings):
        rng = np.random.default_rng(1)
        self.settings = settings
        self.position = rng.normal(size=(count, 3))
        self.velocity = np.zeros((count, 3))
        self.steps = 0

    @staticmethod
    def separations(position, softening):
        offsets = position[None] - position[:, None]
        return offsets, np.sqrt((offsets**2).sum(axis=-1) + softening**2)

    @property
    def energy(self):
        return 0.5 * (self.velocity**2).sum() / len(self.velocity)

    def step(self):
        offsets, distances = self.separations(self.position, self.settings.softening)
        self.velocity += self.settings.dt * (offsets / distances[..., None] ** 3).mean(axis=1)
        self.velocity *= 1 - self.settings.drag
        self.position += self.settings.dt * self.velocity
        self.steps += 1


if __name__ == "__main__":
    cluster = Cluster(24, Settings())
    while cluster.steps < 50:
        cluster.step()
    print(cluster.steps, f"{cluster.energy:.6f}", Cluster.step.__qualname__)
