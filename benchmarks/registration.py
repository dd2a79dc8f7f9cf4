"""Linear registration: the paper's Fig. 2, and real scans against Open3D."""

import numpy as np
import open3d as o3d
import trimesh
from scipy.spatial.transform import Rotation

import shapewave as sw
from benchmarks.common import header, row, run, timed
from benchmarks.meshes import point_cloud
from benchmarks.normals import dragon_scans
from benchmarks.outlines import even_points, outline_set, smoothed
from shapewave.registration.trials import NOISE_LEVELS, PAPER, standardised, trial_errors


def figure_two(data):
    """Each level's 25 trials take one outline from each of 25 MPEG-7 classes with no rotational symmetry."""
    shapes, labels = outline_set(data, "mpeg7")
    classes = (
        "bat beetle bird butterfly camel cattle chicken chopper classic crown cup deer "
        "elephant face fish fly frog guitar hammer horse key lizzard rat ray turtle"
    )
    rings = [
        smoothed(shapes[np.flatnonzero(np.char.lower(labels) == name)[2]][0]) for name in classes.split()
    ]
    header("points", "angle, rad", "scale 1", "scale 2", "times under the paper", "unreliable", "ms each")
    for afresh in (False, True):
        rng, levels, unreliable, seconds = np.random.default_rng(0), [], 0, 0
        for noise in NOISE_LEVELS:
            errors = []
            for ring in rings:
                template, to_standard = standardised(sw.Shape(*even_points([ring], 400)))
                points = (
                    to_standard(rng.choice(even_points([ring], 20_000)[0], 400))
                    if afresh
                    else template.points
                )
                (error, fit), time = timed(lambda: trial_errors(template, points, noise, rng))
                errors.append(error)
                unreliable, seconds = unreliable + (not fit.reliable), seconds + time
            levels.append(np.sqrt(np.mean(np.square(errors), axis=0)))
        mean = np.mean(levels, axis=0)
        gains = ", ".join(f"{gain:.1f}" for gain in np.mean(PAPER, axis=0) / mean)
        row("drawn afresh" if afresh else "the template's", *mean, gains, unreliable, 8 * seconds)


def random_turn(rng):
    return sw.Affine.from_parts(Rotation.random(rng=rng).as_matrix(), rng.normal(size=3) * 0.1)


def pose_error(found, truth, points):
    """Degrees, and millimetres at the scan's centre."""
    angle = Rotation.from_matrix(found.linear @ truth.linear.T).magnitude()
    return np.degrees(angle), 1e3 * np.linalg.norm(found(points.mean(axis=0)) - truth(points.mean(axis=0)))


def open3d_pose(source, target, voxel=0.004):
    registration, hybrid = o3d.pipelines.registration, o3d.geometry.KDTreeSearchParamHybrid
    clouds, features = [point_cloud(points).voxel_down_sample(voxel) for points in (source, target)], []
    for cloud in clouds:
        cloud.estimate_normals(hybrid(2 * voxel, 30))
        features.append(registration.compute_fpfh_feature(cloud, hybrid(5 * voxel, 100)))
    checks = [
        registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
        registration.CorrespondenceCheckerBasedOnDistance(1.5 * voxel),
    ]
    rough = registration.registration_ransac_based_on_feature_matching(
        *clouds, *features, True, 1.5 * voxel, registration.TransformationEstimationPointToPoint(), 3, checks,
        registration.RANSACConvergenceCriteria(100_000, 0.999),
    )  # fmt: skip
    plane = registration.TransformationEstimationPointToPlane()
    return sw.Affine(
        registration.registration_icp(*clouds, voxel, rough.transformation, plane).transformation
    )


def scan_pairs(data):
    o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)
    o3d.utility.random.seed(0)
    (scans, poses), rng, table = dragon_scans(data), np.random.default_rng(0), []
    sw.register(scans[0], scans[1]), sw.register(scans[0], scans[4])  # the second needs every kernel
    for i, j in ((i, (i + step) % 15) for step in range(1, 5) for i in range(15)):
        turn = random_turn(rng)
        source, truth = turn(scans[i]), sw.Affine(np.linalg.solve(poses[j], poses[i])) @ turn.inverse()
        fit, our_time = timed(lambda: sw.register(source, scans[j]))
        theirs, their_time = timed(lambda: open3d_pose(source, scans[j]))
        solved = [
            np.less(pose_error(found, truth, source), (2, 4)).all() for found in (fit.transform, theirs)
        ]
        table.append(
            [*solved, fit.reliable and not solved[0], solved[0] and not fit.reliable, our_time, their_time]
        )
    totals = np.sum(table, axis=0)
    header(
        "solved of 60",
        "Open3D",
        "wrong but reliable",
        "right but unreliable",
        "ours, s",
        "Open3D, s",
        "speed-up",
    )
    row(*totals[:4], *totals[4:] / 60, totals[5] / totals[4])


def all_scans(data):
    (scans, poses), rng = dragon_scans(data), np.random.default_rng(0)
    order, turns = rng.permutation(15), [random_turn(rng) for _ in scans]
    given = [turn(scans[i]) for i, turn in zip(order, turns, strict=True)]
    to_world = [sw.Affine(poses[i]) @ turn.inverse() for i, turn in zip(order, turns, strict=True)]
    fits, seconds = timed(lambda: sw.register_all(given))
    errors = [
        pose_error(f.transform, to_world[0].inverse() @ w, g)
        for f, w, g in zip(fits, to_world, given, strict=True)
    ]
    mesh = sw.reconstruct(np.vstack([fit.moved.points for fit in fits]), closed=True)
    mesh = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    header("placed of 15", "worst angle, °", "worst shift, mm", "seconds", "watertight", "parts")
    row(
        sum(fit.reliable for fit in fits),
        *np.max(errors, axis=0),
        seconds,
        mesh.is_watertight,
        mesh.body_count,
    )


def other_pairs(data):
    header("pair", "overlap", "rmse, % of size", "reliable", "seconds")
    for first, second in (
        ("bunny-scans/bun045.ply", "bunny-scans/bun000.ply"),
        ("pointclouds/hippo2.ply", "pointclouds/hippo1.ply"),
    ):
        source, target = random_turn(np.random.default_rng(0))(sw.read(data / first)), sw.read(data / second)
        fit, seconds = timed(lambda: sw.register(source, target), 2)
        row(
            target.name,
            fit.overlap,
            100 * fit.rmse / np.ptp(target.points, axis=0).max(),
            fit.reliable,
            seconds,
        )


if __name__ == "__main__":
    run(figure_two, scan_pairs, all_scans, other_pairs)
