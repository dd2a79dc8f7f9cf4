"""The numbers that turn a shape into features and scores."""

from dataclasses import dataclass

from shapewave.errors import InputError

ByDim = tuple[int, int]  # for 2D and for 3D


@dataclass(frozen=True)
class Settings:
    """A model keeps those that it was fitted with, in a file too, so new defaults never change its answers.

    Lengths are shares of a shape's size. A number that acts only during `fit` is a constant of its own module.
    """

    # A shape's atoms.
    max_atoms: ByDim = (256, 2048)
    normal_weight: float = 0.06  # a length: keeps the two sides of a thin part in separate atoms
    least_samples: ByDim = (256, 2048)  # under which an exact boundary is sampled afresh
    speck: float = 0.01  # of the enclosed area, under which a hole or a part counts for ever less
    convex_out: bool = True  # whether an open shape is turned to face away from its centre
    # The search for a rotation.
    sigma: float = 0.3
    lam: float = 0.15
    rings: int = 20
    ring_step: float = 0.18
    angles: int = 64
    spectrum_depth: float = 15.0  # minus the log size of the smallest term, where the weights add up to 1
    start_reach: int = 2  # of `cubic_rotations`
    # In 3D: atoms, σ, steps of ascent, and how many starts go on to the next stage.
    stages: tuple[tuple[int, float, int, int], ...] = (
        (32, 0.45, 0, 40), (48, 0.4, 2, 8), (96, 0.3, 3, 2), (160, 0.3, 2, 1), (256, 0.3, 3, 1),
    )  # fmt: skip
    max_step: float = 0.4  # radians
    alignment_atoms: ByDim = (128, 256)  # of each shape, and twice as many of the mean
    alignment_steps: int = 6
    # The waves of PCA and dictionaries.
    min_width: tuple[float, float] = (0.1, 0.15)  # σ, in 2D and in 3D
    calibration: tuple[int, float, float, float] = (4, 1.3, 1.0, 6.0)  # the fields of `Calibration`
    lattice_depth: float = 8.0
    condense_above: int = 20_000  # atoms in a combination at σ = 0.1; wider atoms cost more each
    condense_cell: float = 0.4  # of σ, and of a unit normal
    # Matching the mean to a shape.
    match_finest: tuple[float, float] = (0.1, 0.2)  # the spacing of the flow's lattice
    match_steps: int = 3  # at each spacing
    match_stiffness: float = 3.0
    match_reach: float = 0.5  # in spacings
    match_tolerance: tuple[float, float] = (0.07, 0.15)  # from a counterpart
    # Descriptors.
    min_variance: float = 0.01  # added to each variance, so that a needle is not stretched without limit
    hull_atoms: int = 768
    hull_depth: float = 0.15  # over which an atom's weight falls with its depth in the convex hull
    inner_weight: float = 0.02  # and to what
    invariant_weight: float = 0.5  # of the part of a wave that no rotation changes, which most shapes share
    chord_atoms: ByDim = (128, 768)
    chord_range: tuple[float, float] = (0.08, 2.5)
    chord_bins: tuple[int, int, int] = (8, 5, 3)  # of length, each end's elevation, and the normals' cosine
    mismatch_floor: float = 0.002  # added to each mismatch, so that one perfect match cannot hide the others
    # Search and re-ranking.
    shortlist: int = 64  # in 3D, where a pair is slow, only so many members are scored in full
    rerank_pool: ByDim = (320, 32)  # the members whose neighbourhoods re-rank a query
    links: int = 40  # neighbours of a shape that may be linked to it
    rank_scale: float = 6.0  # over which a link weakens with its rank
    link_sharpness: float = 2.0  # how it weakens with its length over the mean
    one_way_weight: float = 1e-3  # of a link that is not returned
    damping: float = 0.9
    diffusion_steps: int = 24

    def __post_init__(self) -> None:
        if min(self.chord_bins) < 2 or min(self.chord_range) <= 0:  # they come from files, and index a kernel
            raise InputError("chords need positive lengths, and at least two bins each")


DEFAULTS = Settings()
