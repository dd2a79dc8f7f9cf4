"""The complex exponential as polynomials, which vectorise where calls to exp, sin and cos do not."""

from math import factorial, log, pi

import numpy as np

from shapewave.arrays import Floats
from shapewave.kernels.compiling import inline

# Taylor series, highest power first, good to about 1e-14: 2^r, and the sine and cosine of r quarter turns.
_POWER = tuple(log(2) ** n / factorial(n) for n in range(11, -1, -1))
_SINE = tuple((-1) ** (n // 2) * (pi / 2) ** n / factorial(n) for n in range(13, 0, -2))
_COSINE = tuple((-1) ** (n // 2) * (pi / 2) ** n / factorial(n) for n in range(14, -1, -2))
_LOG2_E = 1 / log(2)


@inline
def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@inline
def exponential(x: float) -> float:
    """exp(x) for x below 700. It never falls under 1e-100, so that products stay clear of slow subnormals."""
    power = max(x * _LOG2_E, -332.0)
    whole = np.rint(power)
    bits = np.float64(whole + (2.0**52 + 1023)).view(np.int64) << 52  # the float 2^whole
    return float(_horner(_POWER, power - whole) * np.int64(bits).view(np.float64))


@inline
def exponentiate(real: Floats, imag: Floats, count: int, shift: float) -> None:
    """Replace the first `count` numbers z = real + i·imag by exp(z − shift)."""
    for i in range(count):
        turns = imag[i] * (0.5 / pi)
        turns -= np.rint(turns)
        sine, cosine = turns * _horner(_SINE, turns * turns), _horner(_COSINE, turns * turns)
        sine, cosine = 2 * sine * cosine, 1 - 2 * sine * sine
        size = exponential(real[i] - shift)
        real[i], imag[i] = size * (1 - 2 * sine * sine), size * (2 * sine * cosine)
