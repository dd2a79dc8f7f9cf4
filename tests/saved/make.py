"""Makes a small file of each kind in the current format, and records what each gives.

Run `python tests/saved/make.py` when the format's version rises. The files of released versions must stay.
"""

import json
from pathlib import Path

import numpy as np

import shapewave as sw
from shapewave import examples
from shapewave.io.saved import VERSION

HERE = Path(__file__).parent
PLACES = [[0.0, 0.95], [0.4, -0.2], [-0.5, -0.7]]


def aircraft(seeds):
    return [examples.aircraft(kind, seed, n_points=60) for kind in ("delta", "swing") for seed in seeds]


def wave():
    shape = aircraft([0])[0].replace(
        attributes={"color": np.arange(180, dtype=np.uint8).reshape(60, 3), "a.kind": ["é"] * 60},
        frame=sw.Frame((4, 3), (0.5, 2.0)),
    )
    return sw.Wave(shape, tau=np.linspace(0.01, 0.02, 60), lam=0.2, amplitudes=1 + 0.5j)


def doubted(boundary):
    return boundary.replace(uncertainty=np.linspace(0, 0.1, len(boundary.vertices)), missed=0.25)


MAKERS = {
    "wave": wave,
    "fitted-wave": lambda: sw.fit_wave(wave().shape),
    "pca": lambda: sw.ShapePCA(3, basis="wave", keep=("size",), mirror=True).fit(aircraft(range(3))),
    "classifier": lambda: sw.ShapeClassifier().fit(aircraft(range(3))),
    "projection-classifier": lambda: sw.ShapeClassifier(rule="projection").fit(aircraft(range(3))),
    "dictionary": lambda: sw.ShapeDictionary(3, sparsity=2).fit(aircraft(range(3))),
    "curves": lambda: doubted(sw.reconstruct(wave().shape)),
    "mesh": lambda: doubted(sw.reconstruct(examples.sphere(100), resolution=0.4)),
    "shape": lambda: sw.Shape.from_rings([[(0, 0), (2, 0), (0, 1)]]).replace(viewpoint=[3, 4]),
    "registration": lambda: sw.register(*aircraft([0]), model="deformable"),
    "matched-pca": lambda: sw.ShapePCA(2, basis="warp").fit(aircraft(range(4))),
    "index": lambda: sw.ShapeIndex(aircraft(range(3)), mirror=True),
}


def results(item):
    """Numbers that hang on all of the item's state."""
    unseen = aircraft([9])
    if isinstance(item, sw.Wave):
        parts = [item(PLACES).real, item(PLACES).imag, sw.reconstruct(item).area]
    elif isinstance(item, sw.Curves | sw.Mesh):
        places = np.pad(PLACES, [(0, 0), (0, item.vertices.shape[1] - 2)])
        parts = [sw.signed_distance(item, places), item.support.mean(), item.invented, len(item.attributes)]
        parts += [item.uncertainty.mean(), item.missed]
    elif isinstance(item, sw.Shape):
        parts = [sw.signed_distance(item, PLACES), item.points[:3], item.prefers_boundary, item.viewpoint]
    elif isinstance(item, sw.Registration):
        parts = [item.moved.points[:3], item.target.normals[:3], item.overlap, item.rmse, item.reliable]
    elif isinstance(item, sw.ShapeIndex):
        parts = [*item.query(unseen[1], 3), *item.neighbours(2, rerank=True)]
    elif isinstance(item, sw.ShapeClassifier):
        parts = [item.decision_function(unseen), item.predict(unseen) == "swing"]
    else:
        codes = item.transform(unseen)
        parts = [codes, abs(item.inverse_transform(codes)[0](PLACES))]
    return np.concatenate([np.ravel(part) for part in parts]).tolist()


if __name__ == "__main__":
    recorded = {}
    for name, make in MAKERS.items():
        item = make()
        sw.save(HERE / f"{name}-{VERSION}.npz", item)
        recorded[f"{name}-{VERSION}.npz"] = results(item)
    (HERE / f"results-{VERSION}.json").write_text(json.dumps(recorded, indent=1) + "\n")
