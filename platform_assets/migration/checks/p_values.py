"""The tails of the two distributions that the `distribution` check needs. A few lines here save installing SciPy."""

import math
import sys

_TERMS = 6  # On its own side of 1, each series below is exact to a float's precision by then.


def kolmogorov(statistic: float) -> float:
    """The p-value of a Kolmogorov-Smirnov statistic that has been scaled by the samples' sizes."""
    if statistic < 0.1:
        return 1.0
    terms = range(1, _TERMS + 1)
    if statistic < 1:
        total = math.fsum(math.exp(-(((2 * k - 1) * math.pi / statistic) ** 2) / 8) for k in terms)
        return 1 - math.sqrt(2 * math.pi) / statistic * total
    return 2 * math.fsum((-1) ** (k - 1) * math.exp(-2 * (k * statistic) ** 2) for k in terms)


def chi_squared(statistic: float, degrees_of_freedom: int) -> float:
    """The p-value of a chi-squared statistic. For whole degrees of freedom, it is a finite sum."""
    if statistic <= 0:
        return 1.0
    half, shape = statistic / 2, degrees_of_freedom / 2
    # SciPy gives 0 from here on. A p-value is part of a finding's message, so approvals rely on the same digits.
    if half > shape and shape * math.log(half) - half - math.lgamma(shape) < -math.log(sys.float_info.max):
        return 0.0
    powers = [shape - step for step in range(1, degrees_of_freedom // 2 + 1)]
    # Each term is computed from its logarithm, since its factors alone can overflow.
    terms = [math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers]
    if degrees_of_freedom % 2:
        terms.append(math.erfc(math.sqrt(half)))
    return min(1.0, math.fsum(terms))
