"""Shapes, scenes and poses to register."""

import numpy as np
from oracles import ball, rotation

import shapewave as sw


def lumpy(dim, seed=0, kind=1):
    """Random points on a closed shape with no symmetry."""
    rays, bumps = ball({2: 700, 3: 9000}[dim], dim, seed=seed).points, np.random.default_rng(kind)
    heights = np.exp(12 * (rays @ ball(25, dim, seed=kind).points.T - 1)) @ bumps.uniform(-0.2, 0.35, 25)
    return rays * np.exp(heights)[:, None] * [1.3, 1, 0.8][:dim]


def random_map(rng, dim, model="rigid"):
    linear = rotation(rng, dim)
    if model != "rigid":
        linear = rng.uniform(0.5, 2, (1 if model == "similarity" else dim, 1)) * linear
    return sw.Affine.from_parts(
        rotation(rng, dim) @ linear if model == "affine" else linear, 5 * rng.normal(size=dim)
    )


def error(fit, truth):
    return np.linalg.norm(fit.moved.points - truth(fit.source.points), axis=1).max()


def views(count):
    rng, turns, scans = np.random.default_rng(0), [], []
    for number, angle in enumerate(rng.permutation(count) * 2 * np.pi / count):
        points = lumpy(3, number)
        turns.append(random_map(rng, 3))
        scans.append(turns[-1](points[points @ [np.cos(angle), np.sin(angle), 0] > 0]))
    return scans, turns


def on_boxes(boxes, count, rng):
    """Random points on boxes, each of which is a centre and three sides; and their outward normals."""
    centres, sides = np.array(boxes, float).swapaxes(0, 1)
    areas = sides.prod(axis=1, keepdims=True) / sides
    box, axis = np.divmod(rng.choice(areas.size, count, p=areas.ravel() / areas.sum()), 3)
    normals = np.eye(3)[axis] * rng.choice([-1, 1], (count, 1))
    return centres[box] + sides[box] * np.where(
        normals, normals / 2, rng.uniform(-0.5, 0.5, (count, 3))
    ), normals


def room_scan(heading, seed, camera=(0.0, 0.0, 1.4)):
    """What a depth camera sees of one furnished room, 6 by 5 by 2.6, when it looks a little down."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(5)
    yaw, pitch = heading + rng.uniform(-0.9, 0.9, 20_000), rng.uniform(-0.9, 0.2, 20_000)
    rays = np.column_stack([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    depths = np.maximum(*((np.subtract(x, camera)) / rays for x in ([-3, -2.5, 0], [3, 2.5, 2.6]))).min(
        axis=1
    )
    for angle in np.arange(16) * np.pi / 8 + fixed.uniform(-0.15, 0.15, 16):
        sides, turn = fixed.uniform(0.25, [0.8, 0.8, 1.4]), np.eye(3)
        turn[:2, :2] = rotation(fixed, 2)
        centre = np.append(fixed.uniform(1.4, 2.3) * np.array([np.cos(angle), np.sin(angle)]), sides[2] / 2)
        ends = [((centre - camera) @ turn + half) / (rays @ turn) for half in (-sides / 2, sides / 2)]
        near, far = np.minimum(*ends).max(axis=1), np.maximum(*ends).min(axis=1)
        depths = np.where((near > 0) & (near < far), np.minimum(near, depths), depths)
    return camera + rng.normal(depths, 0.004)[:, None] * rays
