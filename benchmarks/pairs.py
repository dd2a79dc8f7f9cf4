"""Pairs to register, each side in a random pose and with no viewpoint."""

from functools import cache
from typing import NamedTuple

import numpy as np
import open3d as o3d
import trimesh
from scipy.stats import special_ortho_group

import shapewave as sw
from benchmarks.meshes import sample, watertight_meshes
from benchmarks.outlines import even_points, outline_set, smoothed

TUNED = "7-scenes-redkitchen", "sun3d-home_at-home_at_scan1_2013_jan_1"
HELD_OUT = "sun3d-hotel_umd-maryland_hotel1", "sun3d-mit_lab_hj-lab_hj_tea_nov_2_2012_scan1_erika"
MODELS = ["rigid"] * 4 + ["similarity"] * 2 + ["anisotropic", "affine"]


class Pair(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    truth: sw.Affine | None  # None if they are unrelated
    model: str = "rigid"
    camera: np.ndarray | None = None  # of a room's source

    def is_right(self, found):
        """A room within 15° and 0.3 m at its camera, and anything else within 0.15 of its RMS radius."""
        if self.truth is None:
            return False
        if self.camera is not None:
            return is_solved(found, self.truth, self.camera)
        there = self.truth(self.source[::10])
        return (
            np.sum(np.mean((found(self.source[::10]) - there) ** 2, axis=0))
            < 0.15**2 * there.var(axis=0).sum()
        )


def is_solved(found, truth, camera):
    cosine = (np.trace(found.linear @ np.linalg.inv(truth.linear)) - 1) / 2
    return bool(cosine > np.cos(np.radians(15)) and np.linalg.norm(found(camera) - truth(camera)) < 0.3)


def random_pose(rng, dim=3, model="rigid"):
    """Its inverse is of the model."""
    linear = special_ortho_group.rvs(dim, random_state=rng)
    if model != "rigid":
        linear = linear * rng.uniform(0.6, 1.7, 1 if model == "similarity" else dim)
    if model == "affine":
        linear = linear @ special_ortho_group.rvs(dim, random_state=rng)
    return sw.Affine.from_parts(linear, rng.normal(size=dim))


def posed(rng, source, target, *, related=True, model="rigid"):
    """From two sets in one frame."""
    pose = random_pose(rng, source.shape[1], model)
    return Pair(pose(source), target, pose.inverse() if related else None, model)


@cache
def fragments(data, scene):
    with np.load(data / "rooms" / f"{scene}.npz") as file:
        return {int(number): points.T / 1000 for number, points in file.items()}


def room_pairs(data, name, scenes, count=None):
    """From "3DMatch" or "3DLoMatch"."""
    rng, table = np.random.default_rng(0), dict(np.load(data / "rooms" / f"{name}.npz"))
    for row in rng.permutation(np.flatnonzero(np.isin(table["scene"], scenes)))[:count]:
        scans, first, second = fragments(data, table["scene"][row]), random_pose(rng), random_pose(rng)
        truth = second @ sw.Affine(table["matrix"][row]) @ first.inverse()
        yield Pair(
            first(scans[table["source"][row]]), second(scans[table["target"][row]]), truth, camera=first.shift
        )


def true_poses(data, scene):
    """Each fragment's map to the frame of the lowest numbered one, along the pairs that overlap most."""
    tables = [dict(np.load(data / "rooms" / f"{name}.npz")) for name in ("3DMatch", "3DLoMatch")]
    columns = (
        np.concatenate([x[key][x["scene"] == scene] for x in tables])
        for key in ("overlap", "source", "target", "matrix")
    )
    links = sorted(zip(*columns, strict=True), key=lambda link: -link[0])
    poses = {min(min(link[1:3]) for link in links): sw.Affine(np.eye(4))}
    while link := next((link for link in links if (link[1] in poses) != (link[2] in poses)), None):
        _, source, target, matrix = link
        if target in poses:
            poses[source] = poses[target] @ sw.Affine(matrix)
        else:
            poses[target] = poses[source] @ sw.Affine(matrix).inverse()
    return poses


def other_rooms(data, scenes, count):
    rng = np.random.default_rng(1)
    for _ in range(count):
        source, target = (list(fragments(data, scene).values()) for scene in rng.permutation(scenes))
        yield posed(rng, source[rng.integers(len(source))], target[rng.integers(len(target))], related=False)


def range_image(mesh, direction, noise, rng):
    """What a depth camera sees of a mesh of size 1."""
    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles(np.asarray(mesh.vertices, np.float32), np.asarray(mesh.faces, np.uint32))
    centre, pixels = mesh.bounds.mean(axis=0), int(rng.integers(120, 300))
    rays = scene.create_rays_pinhole(30, centre, centre + 2.5 * direction, rng.normal(size=3), pixels, pixels)
    depths, rays = scene.cast_rays(rays)["t_hit"].numpy().ravel(), rays.numpy().reshape(-1, 6).astype(float)
    hit = np.isfinite(depths)
    return rays[hit, :3] + rng.normal(depths[hit], noise)[:, None] * rays[hit, 3:]


def object_pairs(data, half, count, *, related=True):
    """A view onto another or onto the whole, or two samples of the whole, of one half of the meshes."""
    rng, meshes = np.random.default_rng(2 + related), [mesh for _, mesh in watertight_meshes(data)][half::2]
    for number in range(count):
        first, second = (meshes[row] for row in rng.permutation(len(meshes))[[0, int(not related)]])
        model, noise = MODELS[number % len(MODELS)], rng.choice([0.0003, 0.001, 0.003, 0.008])
        ahead, aside, _ = special_ortho_group.rvs(3, random_state=rng)
        angle, wholes = rng.uniform(0.3, 2), 2 if model in MODELS[-2:] else rng.choice([0, 0, 1, 2])
        source, target = (
            sample(mesh, int(rng.integers(3000, 30_000)), noise, seed=int(rng.integers(99)))[0]
            if whole
            else range_image(mesh, direction, noise, rng)
            for mesh, direction, whole in (
                (first, ahead, wholes > 1),
                (second, np.cos(angle) * ahead + np.sin(angle) * aside, wholes > 0),
            )
        )
        yield posed(rng, source, target, related=related, model=model)


def box_pairs(count, seed):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        boxes = (
            sample(trimesh.creation.box(rng.uniform(0.5, 2, 3)), 4000, seed=side)[0] for side in range(2)
        )
        yield posed(rng, *boxes, related=False)


def random_pairs(count, seed):
    rng = np.random.default_rng(seed)
    for number in range(count):
        yield posed(rng, *rng.random((2, int(rng.choice([100, 500, 3000])), 2 + number % 2)), related=False)


def outline_pairs(data, half, count, *, related=True):
    """Arcs or wholes of one half of MPEG-7's classes, sampled afresh."""
    rng, (shapes, labels) = np.random.default_rng(4 + related), outline_set(data, "mpeg7")
    classes = np.unique(labels)[half::2]

    def arc(ring, start, share, noise):
        points = even_points([smoothed(ring)], int(rng.integers(300, 1500)))[0]
        points = (points - ring.mean(axis=0)) / np.sqrt(ring.var(axis=0).sum())
        return rng.normal(
            np.roll(points, -int(start * len(points)), axis=0)[: int(share * len(points))], noise
        )

    for number in range(count):
        rings = [
            shapes[rng.choice(np.flatnonzero(labels == name))][0] for name in rng.permutation(classes)[:2]
        ]
        model, noise, start = MODELS[number % len(MODELS)], rng.choice([0.001, 0.003, 0.01]), rng.random()
        shares = (1, 1) if model in MODELS[-2:] else (rng.choice([0.3, 0.5, 0.7, 1]), rng.choice([0.7, 1]))
        source = arc(rings[0], start + rng.uniform(0, 0.5), shares[0], noise)
        yield posed(
            rng, source, arc(rings[int(not related)], start, shares[1], noise), related=related, model=model
        )


def floor_plan(rng):
    """The walls (m, 2, 2) of a room with furniture, and its sides."""
    sides, square = rng.uniform(5, 12, 2), np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    rings = [square * sides]
    for _ in range(rng.integers(5, 12)):
        turn = special_ortho_group.rvs(2, random_state=rng) if rng.random() < 0.4 else np.eye(2)
        rings.append(square * rng.uniform(0.3, 1.5, 2) @ turn + rng.uniform(-0.5, 0.5, 2) * sides)
    return np.vstack([np.stack([ring, np.roll(ring, 1, axis=0)], axis=1) for ring in rings]), sides


def laser_scan(walls, sides, rng):
    """Three quarters of a turn, from a place that has some room around it."""
    while True:
        place, angles = (
            rng.uniform(-0.4, 0.4, 2) * sides,
            rng.uniform(0, 7) + np.linspace(0, 1.5 * np.pi, 720),
        )
        rays, starts, spans = (
            np.exp(1j * angles)[:, None],
            (walls[:, 0] - place) @ [1, 1j],
            (walls[:, 1] - walls[:, 0]) @ [1, 1j],
        )
        across = (rays.conj() * spans).imag
        ranges, along = (starts.conj() * spans).imag / across, (starts.conj() * rays).imag / across
        ranges = np.where((ranges > 0) & (along >= 0) & (along <= 1), ranges, np.inf).min(axis=1)
        if np.median(ranges) > 1.5:
            return place + rng.normal(ranges, 0.01)[:, None] * np.column_stack(
                [np.cos(angles), np.sin(angles)]
            )


def laser_pairs(count, seed, *, related=True):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        plan = floor_plan(rng)
        yield posed(
            rng,
            laser_scan(*plan, rng),
            laser_scan(*(plan if related else floor_plan(rng)), rng),
            related=related,
        )
