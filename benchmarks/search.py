"""Retrieval: accuracy on public sets, and the time of a query. Every shape is posed at random."""

import numpy as np
from scipy.stats import special_ortho_group

import shapewave as sw
from benchmarks.common import header, row, run, timed
from benchmarks.outlines import outline_set
from shapewave import examples
from shapewave.spaces.descriptors import Descriptors
from shapewave.spaces.specimens import as_specimens

SETS = {"mpeg7": 20, "kimia99": 11, "thakoor-planes": 30}  # shapes in a class


def posed(shape, rng):
    turn = special_ortho_group.rvs(shape.dim, random_state=rng)
    points = shape.points @ turn.T * 10 ** rng.uniform(-1, 1) + rng.uniform(-100, 100, shape.dim)
    return sw.Shape(points, None if shape.normals is None else shape.normals @ turn.T)


def posed_set(data, name, rings=1):
    """(shapes, labels), of the outer contours or, with `rings=None`, of all the rings."""
    outlines, labels = outline_set(data, name)
    rng = np.random.default_rng(0)
    return [posed(sw.Shape.from_rings(outline[:rings]), rng) for outline in outlines], labels


def rates(others, labels, size):
    """The bullseye, which counts the query itself among twice a class's size, and nearest neighbour, in %."""
    hits = labels[others[:, : 2 * size - 1]] == labels[:, None]
    return float(100 * (1 + hits.sum(axis=1).mean()) / size), float(100 * hits[:, 0].mean())


def ranked_others(scores):
    return np.argsort(np.where(np.eye(len(scores)), np.inf, -scores), axis=1)[:, :-1]


def retrieval(data):
    header("set, mirrors allowed", "ranking", "bullseye %", "nearest neighbour %", "seconds")
    sw.similarity([examples.fish()] * 2)  # compiles
    for name, rings in [*((name, 1) for name in SETS), ("mpeg7", None)]:
        (shapes, labels), size = posed_set(data, name, rings), SETS[name]
        title = name if rings else f"{name}, holes and parts"
        scores, seconds = timed(lambda: sw.similarity(shapes, mirror=True))
        row(title, "each pair on its own", *rates(ranked_others(scores), labels, size), seconds)
        found, seconds = timed(lambda: sw.ShapeIndex(shapes, mirror=True).neighbours(2 * size, rerank=True))
        row(title, "re-ranked", *rates(found[0], labels, size), seconds)


def reranked_queries(data):
    """A query is re-ranked among its nearest members only."""
    header("MPEG-7", "bullseye %", "nearest neighbour %", "ms a query")
    shapes, labels = posed_set(data, "mpeg7")
    index = sw.ShapeIndex(shapes, mirror=True)
    found, seconds = timed(lambda: [index.query(shape, 41, rerank=True)[0] for shape in shapes])
    others = np.array([indices[indices != own][:40] for own, indices in enumerate(found)])
    row("one re-ranked query at a time", *rates(others, labels, 20), 1e3 * seconds / len(shapes))


def query_time(data):
    header("outlines", "seconds to add", "ms a query", "with mirrors", "re-ranked, with mirrors")
    shapes, rng = posed_set(data, "mpeg7")[0], np.random.default_rng(1)
    index, probes = sw.ShapeIndex(), [posed(shape, rng) for shape in shapes[::100]]
    for count in 1000, 10_000, 20_000:
        more = [posed(shapes[number % len(shapes)], rng) for number in range(len(index), count)]
        times = [timed(lambda: index.add(more))[1]]
        for mirror, rerank in (False, False), (True, False), (True, True):
            index.set_params(mirror=mirror)
            times.append(1e3 * np.median([timed(lambda: index.query(p, rerank=rerank))[1] for p in probes]))
        row(count, *map(float, times))


def solids(data):
    from benchmarks.meshes import sample, watertight_meshes

    header("4 copies of each mesh", "own 3 first %", "lowest among copies", "highest among others", "seconds")
    meshes, rng = [mesh for _, mesh in watertight_meshes(data)], np.random.default_rng(0)
    labels = np.arange(len(meshes)).repeat(4)
    same = labels[:, None] == labels
    for title, kept in ("0.5 % noise, true normals", 2), ("0.5 % noise, bare points", 1):
        samples = [
            sample(meshes[k], rng.integers(3000, 10_000), 0.005, seed) for seed, k in enumerate(labels)
        ]
        shapes = [posed(sw.Shape(*arrays[:kept]), rng) for arrays in samples]
        scores, seconds = timed(lambda: sw.similarity(shapes))
        right = 100 * np.mean(labels[ranked_others(scores)[:, :3]] == labels[:, None])
        row(title, float(right), float(scores[same].min()), float(scores[~same].max()), seconds)


def real_solids(data):
    """Room fragments, hippocampi and mouse skulls, shuffled."""
    shapes, rng = list(sw.read_many(data / "hippocampi")), np.random.default_rng(0)
    for path in sorted((data / "mouse-skulls").glob("*.npz")):
        with np.load(path) as skull:
            shapes.append(sw.Shape.from_mesh(skull["vertices"], skull["faces"]))
    for path in sorted((data / "rooms").glob("[!3]*.npz")):
        with np.load(path) as scene:
            shapes += [sw.Shape(points.T / 1000, viewpoint=np.zeros(3)) for points in scene.values()]
    return [shapes[k] for k in rng.permutation(len(shapes))]


def shortlist(data):
    """Queries are no members. The defaults were chosen on queries from the first third, and the second is reported."""
    header("members", "queries", "best match found, %", "ms a query", "ms a pair")
    specimens = as_specimens(real_solids(data))
    asked = np.arange(len(specimens)) * 3 // len(specimens) == 1
    index, probes = sw.ShapeIndex(specimens[~asked]), Descriptors.of(specimens[asked])
    table, all_pairs = timed(lambda: index._measure.between(probes, index._members))
    (found, _), seconds = timed(lambda: index._nearest(probes, 1))
    right = 100 * np.mean(found[:, 0] == table.argmin(axis=1))
    row(len(index), len(probes), right, 1e3 * seconds / len(probes), 1e3 * all_pairs / table.size)


if __name__ == "__main__":
    run(retrieval, reranked_queries, query_time, solids, shortlist)
