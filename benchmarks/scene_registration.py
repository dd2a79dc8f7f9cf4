"""Registration of rooms, streets and a facade, and verdicts on pairs that do not belong together."""

import numpy as np
import open3d as o3d

import shapewave as sw
from benchmarks import pairs
from benchmarks.common import header, row, run, timed
from benchmarks.registration import open3d_pose

HALVES = {"tuned on": pairs.TUNED, "held out": pairs.HELD_OUT}
PEERS_PAIRS = 60


def judged(given):
    """For each pair: whether the fit is right, whether it is reliable, its confidence, and the seconds."""
    table = []
    for pair in given:
        fit, seconds = timed(lambda: sw.register(pair.source, pair.target, model=pair.model))
        table.append([pair.is_right(fit.transform), fit.reliable, fit.confidence, seconds])
    return np.array(table)


def report(name, table):
    right, reliable = table[:, :2].T > 0
    shares = right.mean(), (reliable & ~right).sum() / max(reliable.sum(), 1), reliable[right].mean()
    row(*name, len(table), *(f"{share:.1%}" for share in shares), table[:, 3].mean())


def rooms(data, halves=tuple(HALVES)):
    judged(pairs.room_pairs(data, "3DLoMatch", pairs.TUNED, 3))
    header("set", "scenes", "pairs", "solved", "wrong among reliable", "reliable among right", "seconds")
    for half in halves:
        tables = {
            name: judged(pairs.room_pairs(data, name, HALVES[half], 250)) for name in ("3DMatch", "3DLoMatch")
        }
        for name, table in tables.items():
            report([name, half], table)
    header("confidence, on the last of those scenes", "pairs", "mean", "share right")
    table = np.vstack(list(tables.values()))
    for low, high in (0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 0.95), (0.95, 1.01):
        some = table[(table[:, 2] >= low) & (table[:, 2] < high)]
        row(f"from {low}", len(some), some[:, 2].mean(), some[:, 0].mean())


def kiss_matcher_pose(source, target, voxel=0.05):
    import kiss_matcher
    import small_gicp

    found = kiss_matcher.KISSMatcher(kiss_matcher.KISSMatcherConfig(voxel)).estimate(source, target)
    start = sw.Affine.from_parts(found.rotation, np.ravel(found.translation)).matrix
    options = {"downsampling_resolution": voxel, "max_correspondence_distance": 2 * voxel, "num_threads": 2}
    return sw.Affine(small_gicp.align(target, source, start, **options).T_target_source)


def peers(data):
    o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)
    methods = {
        "shapewave": lambda source, target: sw.register(source, target).transform,
        "Open3D": lambda source, target: open3d_pose(source, target, 0.05),
        "KISS-Matcher": kiss_matcher_pose,
    }
    header("set", "method", f"solved of {PEERS_PAIRS}", "seconds")
    for name in ("3DMatch", "3DLoMatch"):
        given = list(pairs.room_pairs(data, name, pairs.HELD_OUT, PEERS_PAIRS))
        for label, method in methods.items():
            try:
                method(*given[0][:2])
            except ImportError as error:
                row(name, label, error, "")
                continue
            found, seconds = timed(lambda: [method(*pair[:2]) for pair in given])
            row(name, label, sum(map(pairs.Pair.is_right, given, found, strict=True)), seconds / len(given))


def others(data):
    """The halves that were not tuned on."""
    header("set", "pairs", "solved", "wrong among reliable", "reliable among right", "seconds")
    report(["views of objects"], judged(pairs.object_pairs(data, 1, 64)))
    report(["arcs of outlines"], judged(pairs.outline_pairs(data, 1, 120)))
    report(["simulated laser scans"], judged(pairs.laser_pairs(100, 2)))


def unrelated(data):
    header("unrelated", "pairs", "reliable")
    for name, given in {
        "boxes": pairs.box_pairs(30, 1),
        "random points": pairs.random_pairs(30, 1),
        "rooms": pairs.other_rooms(data, pairs.HELD_OUT, 80),
        "objects": pairs.object_pairs(data, 1, 32, related=False),
        "outlines": pairs.outline_pairs(data, 1, 160, related=False),
    }.items():
        table = judged(given)
        row(name, len(table), int(table[:, 1].sum()))


def shuffled(data, scene, count, first=0):
    """Fragments in random order and poses; and for each, the true map to one frame, and its camera."""
    rng, scans, truths = np.random.default_rng(0), pairs.fragments(data, scene), pairs.true_poses(data, scene)
    numbers = rng.permutation(sorted(scans)[first : first + count])
    poses = [pairs.random_pose(rng) for _ in numbers]
    return [
        (pose(scans[k]), truths[k] @ pose.inverse() if k in truths else None, pose.shift)
        for k, pose in zip(numbers, poses, strict=True)
    ]


def placed(given, fits):
    """Which fits are right, as seen from the reliable scan that most agree with; NaN where no truth is known."""
    known = [(fit, truth) for fit, (_, truth, _) in zip(fits, given, strict=True) if fit.reliable and truth]
    return max(
        (
            np.array([
                pairs.is_solved(fit.transform, frame.transform @ own.inverse() @ truth, camera) if truth else np.nan
                for fit, (_, truth, camera) in zip(fits, given, strict=True)
            ])
            for frame, own in known
        ),
        default=np.full(len(fits), np.nan),
        key=np.nansum,
    )  # fmt: skip


def fragments(data, cases=None):
    sw.register_all([scan for scan, _, _ in shuffled(data, pairs.TUNED[0], 3)])
    header(
        "scene", "fragments", "right and reliable", "wrong and reliable", "unreliable", "no truth", "seconds"
    )
    for scene, count in cases or [
        *((scene, 20) for scene in pairs.TUNED + pairs.HELD_OUT),
        (pairs.TUNED[0], 60),
    ]:
        given = shuffled(data, scene, count)
        fits, seconds = timed(lambda: sw.register_all([scan for scan, _, _ in given]))
        right, reliable = placed(given, fits), np.array([fit.reliable for fit in fits])
        counts = (right[reliable] == 1, right[reliable] == 0, ~reliable, np.isnan(right[reliable]))
        row(scene[:24], count, *(int(x.sum()) for x in counts), seconds)
    return fits


def few_fragments(data):
    """Four runs of eight in each scene, which have few loops to close."""
    header("scene", "right and reliable", "wrong and reliable", "unreliable")
    for scene in pairs.TUNED + pairs.HELD_OUT:
        counts = np.zeros(3, int)
        for given in (shuffled(data, scene, 8, first) for first in (0, 6, 12, 20)):
            fits = sw.register_all([scan for scan, _, _ in given])
            right, reliable = placed(given, fits), np.array([fit.reliable for fit in fits])
            counts += [x.sum() for x in (right[reliable] == 1, right[reliable] == 0, ~reliable)]
        row(scene[:24], *counts)


def whole_kitchen(data):
    merged, merging = timed(lambda: sw.merge(fragments(data, [(pairs.TUNED[0], 60)])))
    mesh, meshing = timed(lambda: sw.reconstruct(merged))
    areas = o3d.geometry.TriangleMesh(
        o3d.utility.Vector3dVector(np.array(mesh.vertices)), o3d.utility.Vector3iVector(np.array(mesh.faces))
    ).cluster_connected_triangles()[2]
    header("register and merge, s", "reconstruct, s", "parts", "area in the largest", "points missed")
    row(merging, meshing, len(areas), max(areas) / sum(areas), mesh.missed)


def outdoors(data):
    rng = np.random.default_rng(0)
    with np.load(data / "lidar" / "street.npz") as file:
        first, second = file.values()
    header("street, turned at random", "degrees from the fit in place", "metres", "confidence", "seconds")
    steady = sw.register(first, second, init=np.eye(4)).transform
    for number in range(5):
        pose = pairs.random_pose(rng)
        fit, seconds = timed(lambda: sw.register(pose(first), second))
        error = fit.transform @ pose @ steady.inverse()
        angle = np.degrees(np.arccos(min(1, (np.trace(error.linear) - 1) / 2)))
        row(number, angle, np.linalg.norm(error.shift), fit.confidence, seconds)
    stations = [
        pairs.random_pose(rng)(sw.read(path).points) for path in sorted((data / "facade").glob("*.pcd"))
    ]
    fits, seconds = timed(lambda: sw.register_all(stations))
    header(f"facade station, {seconds:.1f} s in all", "overlap", "rmse", "confidence")
    for number, fit in enumerate(fits):
        row(number, fit.overlap, fit.rmse, fit.confidence)


if __name__ == "__main__":
    run(rooms, peers, others, unrelated, fragments, few_fragments, whole_kitchen, outdoors)
