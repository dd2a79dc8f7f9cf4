"""Shapes made from formulas, for the demo, the tests and a first try."""

import numpy as np
from numpy.typing import ArrayLike

from shapewave.arrays import Bools, Floats, unit
from shapewave.errors import InputError
from shapewave.geometry.outlines.polylines import following, perimeter
from shapewave.geometry.shape import Shape

# Control polygons of splines.
_BODY = [
    (-1.04, -0.03), (-0.95, 0.08), (-0.78, 0.27), (-0.52, 0.44), (-0.36, 0.48), (-0.33, 0.50), (-0.18, 0.70),
    (0.18, 0.70), (0.52, 0.50), (0.56, 0.42), (0.42, 0.27), (0.58, 0.11), (0.72, 0.10), (0.86, 0.34),
    (1.12, 0.52), (1.16, 0.46), (1.00, 0.22), (0.95, 0.00), (1.00, -0.22), (1.16, -0.46), (1.12, -0.52),
    (0.86, -0.34), (0.72, -0.10), (0.58, -0.11), (0.42, -0.25), (0.54, -0.40), (0.48, -0.48), (0.20, -0.61),
    (0.02, -0.56), (-0.04, -0.44), (-0.22, -0.44), (-0.20, -0.64), (-0.29, -0.68), (-0.48, -0.44),
    (-0.56, -0.38), (-0.78, -0.27), (-0.96, -0.13),
]  # fmt: skip
_FIN = [
    (-0.44, -0.02), (-0.24, 0.09), (0.06, 0.16), (0.12, 0.06), (0.00, -0.13), (-0.22, -0.20), (-0.44, -0.13),
]  # fmt: skip

# The left half of each plan view, from nose to tail.
AIRCRAFT = {
    "delta": [
        (0, 1), (0.08, 0.7), (0.09, 0.42), (0.16, 0.38), (0.18, 0.14), (0.66, -0.56), (0.66, -0.68),
        (0.14, -0.66), (0.1, -0.9), (0, -0.9),
    ],
    "swing": [
        (0, 1), (0.09, 0.72), (0.11, 0.42), (0.36, 0.1), (1, -0.1), (0.98, -0.24), (0.27, -0.2),
        (0.25, -0.42), (0.54, -0.74), (0.5, -0.87), (0.2, -0.76), (0.16, -0.88), (0, -0.88),
    ],
    "airliner": [
        (0, 1), (0.1, 0.86), (0.1, 0.3), (0.95, -0.24), (0.95, -0.38), (0.1, -0.1), (0.09, -0.66),
        (0.38, -0.9), (0.38, -1.02), (0, -0.94),
    ],
}  # fmt: skip


def fish_rings() -> dict[str, Floats]:
    """The closed curves of a fish about 2 long: its body, and a fin and an eye inside it.

    Returns
    -------
    dict of str to ndarray (k, 2)
        Each ring's vertices, in order.

    Examples
    --------
    >>> from shapewave import examples
    >>> list(examples.fish_rings())
    ['body', 'fin', 'eye']
    """
    return {"body": _rounded(_BODY), "fin": _rounded(_FIN), "eye": circle(48).points * 0.06 + [-0.66, 0.1]}


def fish_parts(*, spacing: float = 0.03) -> list[Shape]:
    """A Shape for each of the fish's curves, whose waves add up to the fish.

    The fin and the eye face inward, so that their phase agrees with the body's in the space between.

    Parameters
    ----------
    spacing : float
        The distance between points. The fish is about 2 long.

    Examples
    --------
    >>> from shapewave import examples
    >>> [part.name for part in examples.fish_parts()]
    ['body', 'fin', 'eye']
    """
    parts = []
    for name, ring in fish_rings().items():
        part = Shape.from_rings([ring], n_points=round(perimeter(ring) / spacing)).replace(boundary=None)
        assert part.normals is not None
        parts.append(part.replace(name=name, normals=part.normals if name == "body" else -part.normals))
    return parts


def fish(*, n_points: int = 600) -> Shape:
    """The fish, about 2 long, as one shape with its fin and eye as holes.

    Parameters
    ----------
    n_points : int
        Evenly spread.

    Examples
    --------
    >>> from shapewave import examples
    >>> examples.fish(n_points=500)
    Shape('fish', 500 oriented points, 2D)
    """
    return Shape.from_rings(fish_rings().values(), n_points=n_points).replace(name="fish", boundary=None)


def aircraft(kind: str, seed: int = 0, *, n_points: int = 200) -> Shape:
    """One of a family of outlines about 2 long, nose up, with its kind as its label.

    Parameters
    ----------
    kind : {"delta", "swing", "airliner"}
        The family.
    seed : int
        Varies the span, the sweep, the wings' place and the bank, and each corner a little.
    n_points : int
        Evenly spaced.

    Examples
    --------
    >>> from shapewave import examples
    >>> examples.aircraft("delta", 3)
    Shape('delta-3', 200 oriented points, 2D)
    """
    if kind not in AIRCRAFT:
        raise InputError(f"an aircraft's kind is one of {', '.join(AIRCRAFT)}, not {kind!r}")
    rng = np.random.default_rng([list(AIRCRAFT).index(kind), seed])
    span, sweep, ahead, bank = rng.uniform(-1, 1, 4)
    x, y = np.array(AIRCRAFT[kind], dtype=np.float64).T
    x, y = x * (1 + 0.12 * span), y + 0.12 * sweep * x**2 + 0.05 * ahead * (1 - y**2)
    ring = np.column_stack([np.append(-x, x[-2:0:-1]), np.append(y, y[-2:0:-1])])
    ring[:, 1] += 0.03 * bank * ring[:, 0]
    ring += rng.normal(0, 0.004, ring.shape)
    thirds = np.stack([ring + share * (following(ring) - ring) for share in (0, 0.2, 0.8)], axis=1)
    outline = Shape.from_rings([_rounded(thirds.reshape(-1, 2))], n_points=n_points).replace(boundary=None)
    return outline.replace(name=f"{kind}-{seed}", label=kind)


def gear_mask(*, size: int = 200) -> Bools:
    """A square image of a gear with twelve teeth and six holes.

    Parameters
    ----------
    size : int
        Pixels along each side.

    Returns
    -------
    ndarray of bool (size, size)
        True inside.

    Examples
    --------
    >>> from shapewave import examples
    >>> examples.gear_mask(size=50).shape
    (50, 50)
    """
    x, y = np.meshgrid(*[np.linspace(-1, 1, size)] * 2)
    z = x + 1j * y
    mask: Bools = np.abs(z) < 0.8 + 0.08 * np.clip(2 * np.cos(12 * np.angle(z)), -1, 1)
    for centre in [0, *0.45 * np.exp(2j * np.pi * np.arange(5) / 5)]:
        mask &= np.abs(z - centre) > 0.14
    return mask


def circle(n_points: int = 200) -> Shape:
    """The unit circle.

    Parameters
    ----------
    n_points : int
        Evenly spread.

    Examples
    --------
    >>> from shapewave import examples
    >>> examples.circle(500)
    Shape('circle', 500 oriented points, 2D)
    """
    angles = np.arange(n_points) * (2 * np.pi / n_points)
    points = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return Shape(points, points, name="circle")


def sphere(n_points: int = 2000) -> Shape:
    """The unit sphere.

    Parameters
    ----------
    n_points : int
        Evenly spread.

    Examples
    --------
    >>> from shapewave import examples
    >>> examples.sphere(500)
    Shape('sphere', 500 oriented points, 3D)
    """
    share, angles = _fibonacci(n_points)
    z = 2 * share - 1
    points = np.stack([np.sqrt(1 - z**2) * np.cos(angles), np.sqrt(1 - z**2) * np.sin(angles), z], axis=1)
    return Shape(points, points, name="sphere")


def torus(n_points: int = 4000, *, tube: float = 0.4) -> Shape:
    """A tube around the unit circle.

    Parameters
    ----------
    n_points : int
        Evenly spread.
    tube : float
        Its radius.

    Examples
    --------
    >>> from shapewave import examples
    >>> examples.torus(1000, tube=0.2)
    Shape('torus', 1000 oriented points, 3D)
    """
    share, angles = _fibonacci(n_points)
    table = np.linspace(0, 2 * np.pi, 1000)
    around = np.interp(2 * np.pi * share, table + tube * np.sin(table), table)  # even by area
    spine = np.stack([np.cos(angles), np.sin(angles), np.zeros(n_points)], axis=1)
    normals = spine * np.cos(around)[:, None] + np.outer(np.sin(around), [0, 0, 1])
    return Shape(spine + tube * normals, normals, name="torus")


def knot(n_points: int = 12_000) -> Shape:
    """A tube of radius 0.42 around a trefoil knot about 6 across.

    Parameters
    ----------
    n_points : int
        Evenly spread.

    Examples
    --------
    >>> from shapewave import examples
    >>> examples.knot(500)
    Shape('knot', 500 oriented points, 3D)
    """
    share, around = _fibonacci(n_points)
    t = 2 * np.pi * share + np.array([[0.0], [1e-6]])
    spine, ahead = np.stack(
        [np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)], -1
    )
    tangents = unit(ahead - spine)
    sideways = unit(np.cross(tangents, [0, 0, 1]))
    normals = sideways * np.cos(around)[:, None] + np.cross(tangents, sideways) * np.sin(around)[:, None]
    return Shape(spine + 0.42 * normals, normals, name="knot")


def _fibonacci(count: int) -> tuple[Floats, Floats]:
    """An even lattice on a cylinder: heights from 0 to 1, and angles."""
    steps = np.arange(count, dtype=np.float64)
    return (steps + 0.5) / count, steps * np.pi * (3 - np.sqrt(5))


def _rounded(polygon: ArrayLike) -> Floats:
    """Chaikin's corner cutting, which tends to a quadratic spline."""
    ring = np.asarray(polygon, dtype=np.float64)
    for _ in range(4):
        ring = np.stack([3 * ring + following(ring), ring + 3 * following(ring)], axis=1).reshape(-1, 2) / 4
    return ring
