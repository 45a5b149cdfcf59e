"""A 16-bit cyclic redundancy check, bit by bit."""

import numpy as np


def inputs(rng, scale):
    return (rng.integers(256, size=8000 * scale, dtype=np.uint8),)


def main(data, polynomial=0x8408):
    crc = 0xFFFF
    for item in data:
        byte = int(item)
        for _ in range(8):
            if (crc ^ byte) & 1:
                crc = (crc >> 1) ^ polynomial
            else:
                crc >>= 1
            byte >>= 1
    crc = ~crc & 0xFFFF
    return ((crc << 8) | (crc >> 8)) & 0xFFFF
