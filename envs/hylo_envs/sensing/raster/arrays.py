"""The arrays that the kernels work on. A *thing* is a geom or a site that may be seen."""

from typing import NamedTuple

import numpy as np

# The columns of `Things.surface`.
SPECULAR, SHININESS, EMISSION, TEXTURE, REPEAT, SHIFT = 0, 1, 2, 3, 4, 7
# The columns of `Lights.values`. A cutoff below -1 marks a directional light.
POSITION, DIRECTION, AMBIENT, DIFFUSE, GLOSS, FADING, CUTOFF, EXPONENT = 0, 3, 6, 9, 12, 15, 18, 19


class Geometry(NamedTuple):
    """Shapes, one after another. Each thing has one or more, for its levels of detail."""

    vertices: np.ndarray
    triangles: np.ndarray
    normals: np.ndarray
    uv: np.ndarray
    first_vertex: np.ndarray  # of each shape, and one beyond the last
    first_triangle: np.ndarray
    thing_of: np.ndarray  # each triangle
    body_of: np.ndarray  # each thing
    casts_shadow: np.ndarray


class Things(NamedTuple):
    """Each is `(rows, things, …)`."""

    position: np.ndarray
    axes: np.ndarray  # 9 values, row by row
    scale: np.ndarray  # along x, y and z, and half of a capsule's length
    rgba: np.ndarray
    surface: np.ndarray
    shape: np.ndarray  # the one to draw


class Lights(NamedTuple):
    values: np.ndarray  # `(rows, lights, 20)`. Those that cast shadows come first
    projections: np.ndarray  # `(rows, those that cast shadows, 4, 4)`, as for Eyes
    map_side: int  # of a shadow map


class Eyes(NamedTuple):
    """A projection gives x and y in pixels, each times w, then w, then w times the nearness.

    For a camera, w is the depth and the nearness is its inverse.
    """

    position: np.ndarray
    projections: np.ndarray  # `(rows, 4, 4)`
    rays: np.ndarray  # `(rows, 3, 3)`, from a pixel to its direction
    near: float
    far: float
    sky: int  # a texture, or -1
