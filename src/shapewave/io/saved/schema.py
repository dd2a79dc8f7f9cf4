"""Format 2: every kind of record, and its fields. Any change here is a new format, and needs a migration.

A field's type is one of:

    bool, int, float, str   a JSON value of that type
    json                    any JSON value
    TYPE[SIZES]             an array; a letter is the same size throughout its record, and d is 2 or 3
    columns                 pairs of a name and an array
    Kind, [Kind]            a record, or a list of them; Transform and Frame stand for their subclasses too

A type that ends in ? may also be null.
"""

from typing import NamedTuple


class Record(NamedTuple):
    module: str  # of the class, which is imported on use
    fields: dict[str, str]  # the constructor's arguments
    learned: dict[str, str] | None = None  # a fitted model's attributes, less their final underscore


def _fields(text: str) -> dict[str, str]:
    return dict(field.split(":") for field in text.split())


_FRAME = "size:json spacing:json affine:json unit:str? space:int"
_BOUNDARY = "support:float[n] attributes:columns frame:Frame? invented:float"
_WAVE = "shape:Shape tau:float[n] lam:float[n] amplitudes:complex[n]"
_INVARIANCE = "keep:json mirror:json"
_BASIS = """alignment:Alignment span:Span matrices:float[m,h,h] sizes:float[m] origin:float[m]
    coefficients:float[k,m] scores:float[m,k] residuals:float[m]"""
_SETTINGS = """max_atoms:json normal_weight:float sigma:float lam:float rings:int ring_step:float angles:int
    spectrum_depth:float start_reach:int stages:json max_step:float alignment_atoms:json alignment_steps:int
    min_width:json calibration:json lattice_depth:float condense_above:int condense_cell:float min_variance:float
    hull_atoms:int hull_depth:float inner_weight:float invariant_weight:float chord_atoms:json chord_range:json
    chord_bins:json mismatch_floor:float shortlist:int rerank_pool:json links:int rank_scale:float
    link_sharpness:float one_way_weight:float damping:float diffusion_steps:int"""

# These are the only classes that a file can name.
SCHEMA = {
    kind: Record(module, *map(_fields, texts))
    for kind, (module, *texts) in {
        "Frame": ("geometry.frame", _FRAME),
        "Page": ("geometry.page", f"{_FRAME} corner:json scale:json attributes:json"),
        "Shape": (
            "geometry.shape",
            "points:float[n,d] normals:float[n,d]? attributes:columns name:json label:json frame:Frame?",
        ),
        "Curves": ("geometry.boundary", f"vertices:float[n,2] offsets:int[c] n_rings:int {_BOUNDARY}"),
        "Mesh": ("geometry.boundary", f"vertices:float[n,3] faces:int[m,3] closed:bool {_BOUNDARY}"),
        "Affine": ("geometry.transform", "matrix:float[h,h]"),
        "Composed": ("geometry.transform", "second:Transform first:Transform"),
        "Inverted": ("geometry.transform", "forward:Transform"),
        "Warp": ("geometry.warp", "affine:Affine centres:float[c,d] widths:float[s] weights:float[s,c,d]"),
        "Wave": ("wave.wave", _WAVE),
        "FittedWave": (
            "reconstruction.fitting",
            f"{_WAVE} areas:float[n] bends:float[n] noise:float strays:int[s]",
        ),
        "Registration": (
            "registration.result",
            "source:Shape target:Shape transform:Transform overlap:float rmse:float reliable:bool",
        ),
        "Settings": ("spaces.settings", _SETTINGS),
        "Specimens": (
            "spaces.specimens",
            "points:float[m,n,d] normals:float[m,n,d] weights:float[m,n] settings:Settings",
        ),
        "Alignment": (
            "spaces.alignment",
            f"reference:Specimens? {_INVARIANCE} centre:float[d] size:float spread:float",
        ),
        "Span": ("spaces.span", "specimens:Specimens amplitudes:complex[m,n] sigma:float"),
        "ShapePCA": (
            "spaces.pca",
            f"n_components:json width:json {_INVARIANCE}",
            f"{_BASIS} explained_variance:float[k] explained_variance_ratio:float[k]",
        ),
        "ShapeDictionary": (
            "spaces.dictionary",
            f"n_waves:json sparsity:json width:json {_INVARIANCE}",
            _BASIS,
        ),
        "ShapeClassifier": (
            "spaces.classifier",
            f"rule:str n_components:json {_INVARIANCE}",
            "classes:any[c] members:int[m] specimens:Specimens spaces:[ShapePCA] "
            "anchors:int[a]? width:float? weights:float[a,c]? offsets:float[c]?",
        ),
        "ShapeIndex": ("spaces.index", _INVARIANCE, "specimens:Specimens names:json labels:json"),
    }.items()
}
