"""The complex exponential as polynomials, which vectorise where calls to exp, sin and cos do not."""

from math import log, pi

import numpy as np

from shapewave.arrays import Array, Floats
from shapewave.runtime.compiling import inline
from shapewave.runtime.lanes import Lanes, larger, load, rounded, store, two_to_the

Polynomial = tuple[float, ...]

# Chebyshev interpolants for |r| ≤ ½, highest power first: 2^r and, in r², sin(πr/2)/r and cos(πr/2).
_POWER = (
    1.0212097549811005e-07, 1.3259945262689143e-06, 1.5252640059770786e-05, 0.00015403432339553542,
    0.001333355825801874, 0.009618129195951041, 0.05550410866428854, 0.24022650695631514, 0.6931471805599526,
    1.000000000000014,
)  # fmt: skip
_SINE = (
    -3.556313458830118e-06, 0.0001604291949964439, -0.004681752569287787, 0.07969262615288505,
    -0.6459640975041678, 1.5707963267948883,
)  # fmt: skip
_COSINE = (
    -2.4850897413368028e-05, 0.0009191616821529656, -0.020863467986401926, 0.25366950715179004,
    -1.2337005501200706, 0.9999999999999435,
)  # fmt: skip
# The same for 32 bits.
_SHORT_POWER = (0.00133908634, 0.00967603192, 0.0555035711, 0.240221075, 0.693147188, 1.00000008)
_SHORT_SINE = (-0.00460214921, 0.0796802176, -0.645963478, 1.57079632)
_SHORT_COSINE = (-0.0204081584, 0.253598571, -1.23369701, 0.999999972)
_LOG2_E = 1 / log(2)


@inline
def _horner(coefficients: Polynomial, x: float | Lanes) -> Lanes:
    total = coefficients[0] * x + coefficients[1]
    for coefficient in coefficients[2:]:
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
def _on_circle(
    size: float | Lanes, cycles: float | Lanes, sines: Polynomial, cosines: Polynomial
) -> tuple[Lanes, Lanes]:
    """size · exp(2πi · cycles) for |cycles| ≤ ½, by doubling a quarter of the angle twice."""
    sine, cosine = cycles * _horner(sines, cycles * cycles), _horner(cosines, cycles * cycles)
    sine, cosine = 2 * sine * cosine, 1 - 2 * sine * sine
    return size * (1 - 2 * sine * sine), size * (2 * sine * cosine)


@inline
def exponentiate(real: Floats, imag: Floats, count: int, shift: float) -> None:
    """Replace the first `count` numbers z = real + i·imag by exp(z − shift)."""
    for i in range(count):
        cycles = imag[i] * (0.5 / pi)
        real[i], imag[i] = _on_circle(exponential(real[i] - shift), cycles - np.rint(cycles), _SINE, _COSINE)


@inline
def exponentiate_lanes(real: Array, imag: Array) -> None:
    """The same for rows of 32-bit lanes, with real ≤ 0. No size falls under 1e-15."""
    for i in range(len(real)):
        power = larger(load(real, i) * _LOG2_E, -50.0)
        whole = rounded(power)
        store(real, i, _horner(_SHORT_POWER, power - whole) * two_to_the(whole))
    for i in range(len(real)):
        cycles = load(imag, i) * (0.5 / pi)
        x, y = _on_circle(load(real, i), cycles - rounded(cycles), _SHORT_SINE, _SHORT_COSINE)
        store(real, i, x)
        store(imag, i, y)
