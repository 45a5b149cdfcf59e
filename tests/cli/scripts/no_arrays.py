import collections


def collatz(n):
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


lengths = collections.Counter()
for start in range(1, 2000):
    lengths[collatz(start)] += 1
print(lengths.most_common(3))
