"""What `benchmarks.everything` times: a call for each public function and verb, on seeded random pebbles."""

from functools import cached_property
from io import BytesIO
from pathlib import Path

import numpy as np

import shapewave as sw

POINTS = 3000  # at the small size
SPECIMENS = {2: 10, 3: 3}


def pebble(dim, seed):
    """A radius, with its gradient, as a function of direction: a sum of random plane waves."""
    rng = np.random.default_rng([dim, seed])
    vectors, phases = rng.normal(0, 2.5, (8, dim)), rng.uniform(0, 7, 8)
    return lambda u: (
        1 + 0.07 * np.sin(u @ vectors.T + phases).sum(axis=1),
        0.07 * np.cos(u @ vectors.T + phases) @ vectors,
    )


def points_on(radius, dim, count, seed):
    u = np.random.default_rng(seed).normal(size=(count, dim))
    u /= np.linalg.norm(u, axis=1, keepdims=True)
    radii, slopes = radius(u)
    normals = u * (radii + (slopes * u).sum(axis=1))[:, None] - slopes
    return sw.Shape(u * radii[:, None], normals / np.linalg.norm(normals, axis=1, keepdims=True))


class Inputs:
    """Made on first use, which the timings leave out."""

    def __init__(self, dim, scale):
        self.dim, self.scale, self.count = dim, scale, POINTS * scale
        self.shape = points_on(pebble(dim, 0), dim, self.count, 1)
        self.x = np.random.default_rng(2).uniform(-1.5, 1.5, (self.count, dim))
        self.near = self.shape.points * (1 + self.x[:, :1] * self.count ** (1 / (1 - dim)))
        self.axes = [np.linspace(-1.5, 1.5, round((10 * self.count) ** (1 / dim)))] * dim

    def wave(self):
        return sw.Wave(self.shape)

    @cached_property
    def other(self):
        turn = np.roll(np.eye(self.dim), 1, axis=0) * [-1, 1, -1][: self.dim]
        return sw.Affine.from_parts(turn, 0.5)(points_on(pebble(self.dim, 0), self.dim, self.count, 3))

    @cached_property
    def boundary(self):
        return sw.reconstruct(self.shape)

    @cached_property
    def mask(self):
        side = round((30 * self.count) ** (1 / self.dim))
        axes = np.meshgrid(*[np.linspace(-1.6, 1.6, side, dtype=np.float32)] * self.dim, sparse=True)
        return sum((axis * (1 + k / 5)) ** 2 for k, axis in enumerate(axes)) + 0.2 * np.sin(5 * axes[0]) < 2

    @cached_property
    def set(self):
        """Two kinds, each stretched at random."""
        rng, shapes = np.random.default_rng(4), []
        for number in range(SPECIMENS[self.dim] * self.scale + 1):
            shape = points_on(pebble(self.dim, number % 2), self.dim, {2: 500, 3: 3000}[self.dim], number)
            stretch = sw.Affine.from_parts(np.diag(rng.uniform(0.9, 1.1, self.dim)))
            shapes.append(stretch(shape).replace(label=f"kind{number % 2}"))
        return shapes

    def fresh_set(self):
        """Copies, since a Shape is prepared only once."""
        return [shape.replace() for shape in self.set]

    @cached_property
    def files(self):
        sw.write("in.ply", self.shape), sw.write("other.ply", self.other), sw.save("wave.npz", self.wave())
        sw.write("in.csv", sw.Shape(self.shape.points))
        sw.write("marks.csv", sw.Shape(sw.read("in.ply").points[:9]))

    @cached_property
    def folder(self):
        for number, shape in enumerate(self.set):
            Path("set", shape.label).mkdir(parents=True, exist_ok=True)
            sw.write(f"set/{shape.label}/{number}.ply", shape)


def drawn(item):
    from matplotlib.figure import Figure

    sw.plot(item, Figure().add_subplot()).figure.savefig(BytesIO())


def on_wave(method, queries="near"):
    return lambda i: lambda: getattr(i.wave(), method)(getattr(i, queries))


def on_model(kind, method, **options):
    def case(i):
        model = getattr(sw, kind)(**options).fit(i.set)
        return lambda: method(model, i.set[0].replace())

    return case


def given(name, call):
    """The call, once an input is ready."""
    return lambda i: (getattr(i, name), lambda: call(i))[1]


def plain(call):
    return given("shape", call)


def sampled_boundary(i):
    if i.dim == 2:
        return sw.Shape.from_rings(i.boundary.rings, n_points=i.count)
    return sw.Shape.from_mesh(i.boundary.vertices, i.boundary.faces, n_points=i.count)


def from_picture(i):
    """A photograph's edges, or a depth image's points."""
    if i.dim == 2:
        noisy = i.mask + np.random.default_rng(0).normal(0, 0.05, i.mask.shape)
        return lambda: sw.Shape.from_edges(noisy)
    side = round((10 * i.count) ** 0.5)
    depth = 2 + np.sin(np.linspace(0, 5, side))[:, None] * np.linspace(0, 0.3, side)
    return lambda: sw.Shape.from_depth(depth, [[side, 0, side / 2], [0, side, side / 2], [0, 0, 1]])


def merged(i):
    fits = sw.register_all([i.shape, i.other])
    return lambda: sw.merge(fits)


def tested(i):
    model = sw.ShapePCA(basis="warp").fit(i.set)
    return lambda: sw.shape_anova(model, [shape.label for shape in i.set])


def loss_and_gradient(i):
    import torch

    import shapewave.torch as swt

    points = torch.tensor(i.shape.points, dtype=torch.float32)
    return lambda: swt.WaveLoss()((1.05 * points).requires_grad_(), points).backward()


# Each takes the inputs, prepares what it needs, and returns the call to time.
FUNCTIONS = {
    "Wave()": on_wave("__call__"),
    **{f"Wave.{name}": on_wave(name) for name in ("density", "modular_distance", "normal")},
    **{f"Wave.{name}, anywhere": on_wave(name, "x") for name in ("log_density", "unsigned_distance")},
    "Wave.grid": plain(lambda i: i.wave().grid(*i.axes)),
    "Wave.norm": plain(lambda i: i.wave().norm()),
    "Wave.inner": plain(lambda i: i.wave().inner(i.wave())),
    "Wave.moments": plain(lambda i: i.wave().moments()),
    "Wave.sample": plain(lambda i: i.wave().sample(i.count, seed=0)),
    "smooth_distance": plain(lambda i: sw.smooth_distance(i.shape, i.x)),
    "zero_phase": plain(lambda i: sw.zero_phase(i.wave())),
    "superposition": given("other", lambda i: sw.superposition(i.wave(), sw.Wave(i.other))),
    "fit_wave": plain(lambda i: sw.fit_wave(i.shape)),
    "fit_wave, 32 atoms": plain(lambda i: sw.fit_wave(i.shape, n_atoms=32)),
    "estimate_normals": plain(lambda i: sw.estimate_normals(i.shape.points)),
    "reconstruct": plain(lambda i: sw.reconstruct(i.shape)),
    "signed_distance": plain(lambda i: sw.signed_distance(i.shape, i.x)),
    "assign": given("boundary", lambda i: i.boundary.replace().assign(i.shape)),
    "compare": given("boundary", lambda i: sw.compare(i.shape, i.boundary.replace()).rms),
    "simplified": given("boundary", lambda i: i.boundary.simplified(n_faces=200)),
    "offset": given("boundary", lambda i: i.boundary.replace().offset(0.05)),
    "from_edges, from_depth": from_picture,
    "from_rings, from_mesh": given("boundary", sampled_boundary),
    "from_mask": given("mask", lambda i: sw.Shape.from_mask(i.mask).points),
    **{
        f"register, {model}": given(
            "other", lambda i, model=model: sw.register(i.other, i.shape, model=model)
        )
        for model in ("rigid", "affine", "deformable")
    },
    "register_all": given("other", lambda i: sw.register_all([i.shape, i.other])),
    "merge": merged,
    "transfer_landmarks": given(
        "other", lambda i: sw.transfer_landmarks([i.shape], [i.shape.points[:9]], i.other)
    ),
    "WaveLoss and its gradient": loss_and_gradient,
    "read": given("files", lambda i: (sw.read("in.ply"), sw.read("in.csv"))),
    "write": given("boundary", lambda i: (sw.write("a.ply", i.boundary), sw.write("a.csv", i.shape))),
    "save, load": given("files", lambda i: sw.save("b.npz", sw.load("wave.npz"))),
    "plot": given("boundary", lambda i: drawn(i.boundary)),
    "read_many": given("folder", lambda i: sw.read_many("set")),
    "gram": given("set", lambda i: sw.gram([sw.Wave(s, tau=0.02, lam=0.15) for s in i.set])),
    "similarity": given("set", lambda i: sw.similarity(i.fresh_set())),
    **{
        f"{kind}.fit": given("set", lambda i, kind=kind: getattr(sw, kind)().fit(i.fresh_set()))
        for kind in ("ShapePCA", "ShapeDictionary", "ShapeClassifier", "ShapeIndex")
    },
    "ShapePCA.project": on_model("ShapePCA", lambda model, shape: sw.reconstruct(model.project(shape))),
    "ShapePCA.complete": on_model(
        "ShapePCA", lambda model, x: model.complete(x.select(x.points[:, 0] < 0.5)), basis="warp"
    ),
    "shape_anova": tested,
    "ShapeClassifier.predict": on_model("ShapeClassifier", lambda model, shape: model.predict([shape])),
    "ShapeIndex.query": on_model("ShapeIndex", lambda model, shape: model.query(shape)),
}
VERBS = {
    "info": ("files", "info in.csv"),
    "field": ("files", "field in.ply -o out.png"),
    "reconstruct": ("files", "reconstruct in.ply -o out.ply"),
    "distance": ("files", "distance in.ply --at in.csv -o out.csv"),
    "normals": ("files", "normals in.csv -o out.ply"),
    "register": ("files", "register other.ply in.ply -o out.ply"),
    "compare": ("files", "compare other.ply in.ply --align -o out.ply"),
    "landmarks": ("files", "landmarks other.ply --template in.ply marks.csv -o out.csv"),
    "pca": ("folder", "pca set -o out"),
    "classify": ("folder", "classify set"),
    "search": ("folder", "search set set/kind0/0.ply"),
}
