from .errors import InputError as InputError
from .errors import RepairWarning as RepairWarning
from .geometry.boundary import Curves as Curves
from .geometry.boundary import Mesh as Mesh
from .geometry.frame import Frame as Frame
from .geometry.shape import Shape as Shape
from .wave.smooth_distance import smooth_distance as smooth_distance
from .wave.wave import Wave as Wave
