"""How many programs a run must compare, so that one which skipped most of them cannot pass."""

from math import ceil, inf, sqrt

# A little under the share of a long run that each path takes.
SHARES = {
    "fold": 1,
    "canonicalize": 0.96,
    "infer": 1,
    "fuse": 1,
    "tile": 1,
    "cpu": 0.99,
    "linalg": 0.82,
    "host": 0.82,
    "vulkan": 0.85,
    "cuda": 0.85,
}
# A sound path falls this many standard deviations short in under one sample of a thousand.
DEVIATIONS = 5
# Of a run that a clock ends. Two cores do several times as many.
LEAST_PROGRAMS, LEAST_PER_SECOND = 100, 2


def least_programs(count, seconds):
    if seconds == inf:
        return count
    return min(count, max(LEAST_PROGRAMS, ceil(LEAST_PER_SECOND * seconds)))


def least_taken(path, programs):
    share = SHARES[path]
    return max(1, int(programs * share - DEVIATIONS * sqrt(programs * share * (1 - share))))


def shortfalls(programs, needed, taken):
    """`taken` says how many of the programs each path compared with the reference."""
    if programs < needed:
        yield f"the run has {programs} programs, and needs {needed}"
    for path, count in taken.items():
        if count < least_taken(path, programs):
            yield f"{path} took {count} of {programs} programs, and needs {least_taken(path, programs)}"
