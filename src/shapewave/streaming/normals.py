"""Outward normals, tile by tile."""

from functools import partial

from shapewave.arrays import Array
from shapewave.geometry.shape import Shape
from shapewave.normals.oriented import with_normals
from shapewave.streaming.coarse import Coarse, coarse_wave, tiling_for
from shapewave.streaming.large_cloud import ATTRIBUTE, LargeCloud, shape_of
from shapewave.streaming.tiles import MARGINAL, Tiles, scratch_folder


def streamed_normals(cloud: LargeCloud) -> Shape:
    with scratch_folder() as folder:
        tiles = Tiles.of(cloud, tiling_for(cloud, coarse_wave(cloud, folder)), folder)
        return shape_of(tiles.annotated(cloud, partial(_normals, tiles), "normals"), cloud.sample)


def _normals(tiles: Tiles, tile: int) -> dict[str, Array]:
    shape, rows = tiles.load(tile)
    own = with_normals(shape.replace(attributes=None), Coarse.load(tiles.folder)).select(rows != MARGINAL)
    assert own.normals is not None
    marks = {ATTRIBUTE + name: values for name, values in own.attributes.items()}
    return {"row": rows[rows != MARGINAL], "normals": own.normals, **marks}
