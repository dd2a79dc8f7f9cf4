"""Outlines from photographs, beside scikit-image's threshold and watershed recipes."""

import io

import numpy as np
import shapely
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import color, data, feature, filters, measure, morphology, segmentation

import shapewave as sw
from benchmarks.common import header, row, run, timed
from benchmarks.outlines import iou, outline_set, region

SIZE = 480, 640
TEXTURES = data.grass, data.gravel, data.brick, data.moon
KINDS = "plain", "uneven light", "shadow", "textured", "noisy", "light and dark", "coloured line"


def rings_of(mask):
    """In the coordinates of `Shape.from_mask`."""
    lines = measure.find_contours(np.pad(mask, 1), 0.5)
    return [
        np.column_stack([cols - 0.5, len(mask) - rows + 0.5]) for rows, cols in (line.T for line in lines)
    ]


def ours(image):
    return list(sw.reconstruct(sw.Shape.from_edges(image)).rings)


def tidied(mask):
    """The best that the recipes can do without a person: the rim is ground, and specks and pinholes go."""
    mask = ~mask if np.mean([mask[[0, -1]].mean(), mask[:, [0, -1]].mean()]) > 0.5 else mask
    least = mask.size // 1000
    return rings_of(
        morphology.remove_small_objects(morphology.remove_small_holes(mask, max_size=least), max_size=least)
    )


def grey(image):
    return filters.gaussian(color.rgb2gray(image) if image.ndim == 3 else image, 1)


def threshold(image):
    return tidied((tones := grey(image)) > filters.threshold_otsu(tones))


def watershed(image):
    """Markers are the outer two of three Otsu classes."""
    low, high = filters.threshold_multiotsu(tones := grey(image))
    return tidied(segmentation.watershed(filters.sobel(tones), (tones < low) + 2 * (tones > high)) == 2)


METHODS = {"shapewave": ours, "threshold": threshold, "watershed": watershed}


def coins(_):
    """The reference is the watershed of scikit-image's gallery, whose markers were chosen for this picture."""
    image = data.coins()
    flooded = segmentation.watershed(filters.sobel(image), (image < 30) + 2 * (image > 150))
    mask = morphology.remove_small_objects(ndimage.binary_fill_holes(flooded == 2), max_size=100)
    truth = [shapely.Polygon(ring) for ring in rings_of(mask)]

    def score(rings):
        found = shapely.make_valid([shapely.Polygon(ring) for ring in rings])
        hits = sum(
            any(iou(coin, other) >= 0.9 for other in found if coin.intersects(other)) for coin in truth
        )
        return hits, len(rings) - hits

    header("from", f"coins of {len(truth)} with IoU 0.9", "other rings", "seconds")
    for name, method in METHODS.items():
        rings, seconds = timed(lambda: method(image), 3)
        row(name, *score(rings), seconds)
    edges = sw.Shape.from_edges(image)
    for seed in range(5):
        half = edges.select(np.random.default_rng(seed).random(len(edges)) < 0.5)
        row(f"half the edge points, draw {seed}", *score(sw.reconstruct(half).rings), "")
    for settings in ((3, 10, 80), (3,), (2,), (1,)):
        rows, cols = np.nonzero(feature.canny(image, *settings))
        bare = np.column_stack([cols + 0.5, len(image) - rows - 0.5])
        row(f"bare Canny pixels {settings}", *score(sw.reconstruct(bare).rings), "")


def composed(rings, kind, rng):
    """A JPEG of a real outline, painted with photographed textures, and the true region."""

    def texture(depth):
        tile = np.rot90(TEXTURES[rng.integers(len(TEXTURES))](), rng.integers(4))
        tile = np.pad(tile, (0, max(SIZE)), "reflect")[: SIZE[0], : SIZE[1], None]
        return depth * (tile - tile.mean()) / tile.std()

    outer = max(rings, key=lambda ring: shapely.Polygon(ring).area)
    outer = (outer - outer.min(axis=0)) / np.ptp(outer, axis=0).max()
    twice = kind == "light and dark"
    places = [outer * 260 + [30, 100], outer * 260 + [350, 100]] if twice else [outer * 400 + [120, 40]]
    ground = np.full(3, 0.5 if twice else rng.choice([0.15, 0.85])) + rng.normal(0, 0.03, 3)
    ground = np.full(3, 0.9) if kind == "shadow" else ground
    image = np.broadcast_to(ground + texture(0.06 if kind == "textured" else 0.01), (*SIZE, 3))
    for number, ring in enumerate(places):
        canvas = Image.new("L", (4 * SIZE[1], 4 * SIZE[0]))
        ImageDraw.Draw(canvas).polygon((4 * ([0, SIZE[0]] + ring * [1, -1]) - 0.5).ravel().tolist(), fill=255)
        cover = np.asarray(canvas.reduce(4))[..., None] / 255
        if kind == "shadow":
            image = image * (1 - 0.4 * ndimage.gaussian_filter(np.roll(cover, 15, (0, 1)), (10, 10, 0)))
        tone = 0.15 + 0.7 * number if twice else 0.5 + 0.5 * (0.5 - ground.mean())
        paint = tone + rng.normal(0, 0.06, 3) + texture(0.08 if kind == "textured" else 0.03)
        if kind == "coloured line":
            image, paint = np.ones_like(image), 0
        image = image + cover * (paint - image)
    y, x = np.indices(SIZE)[..., None] / max(SIZE)
    if kind == "uneven light":
        lamp = rng.random(2)
        image = image * (0.3 + 0.8 * np.exp(-((x - lamp[0]) ** 2 + (y - lamp[1]) ** 2) / 0.4))
    if kind == "coloured line":
        line = np.abs(y - np.average(y, weights=cover) - rng.uniform(-0.3, 0.3) * (x - 0.5)) < rng.uniform(
            1, 3
        ) / max(SIZE)
        image = np.where(line, np.eye(3)[rng.permutation(3)[: rng.integers(1, 3)]].sum(axis=0), image)
    else:
        specks = ndimage.binary_dilation(rng.random(SIZE) < 1e-4, iterations=2)[..., None]
        image = ndimage.gaussian_filter(np.where(specks, 1 - image, image), (*[rng.uniform(0.5, 2)] * 2, 0))
        image = image + rng.normal(0, 0.25 if kind == "noisy" else 0.015, image.shape)
    Image.fromarray((255 * image.clip(0, 1)).astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=80)
    return np.asarray(Image.open(file)), region(places)


def pictures(folder, kind, half):
    outlines = outline_set(folder, "mpeg7")[0]
    for number in range(20 * half, len(outlines), 60):  # one of every third class
        yield composed(outlines[number], kind, np.random.default_rng([number, KINDS.index(kind)]))


def made_pictures(folder):
    """Mean IoU, and the share of pictures with the right number of rings. Defaults were chosen on half 0."""
    for half in (0, 1):
        header(f"half {half}", *METHODS)
        for kind in KINDS:
            scores = [
                [
                    (iou(region(rings), truth) if rings else 0, len(rings) == 1 + (kind == "light and dark"))
                    for rings in (method(image) for method in METHODS.values())
                ]
                for image, truth in pictures(folder, kind, half)
            ]
            row(kind, *(f"{overlap:.3f}, {right:.0%}" for overlap, right in np.mean(scores, axis=0)))


def nuclei(folder):
    """A fluorescence micrograph with its published mask. No default was chosen on it."""
    image, labels = (np.asarray(Image.open(folder / "nuclei" / f"{name}2d.tif")) for name in ("img", "mask"))
    header("method", "IoU", "seconds")
    for name, method in METHODS.items():
        rings, seconds = timed(lambda: method(image), 3)
        row(name, iou(region(rings), region(rings_of(labels > 0))), seconds)


if __name__ == "__main__":
    run(coins, made_pictures, nuclei)
