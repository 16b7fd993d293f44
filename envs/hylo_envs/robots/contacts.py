"""What collides with what in an arm's scene, and how firmly."""

from typing import Any

FRICTION, PAD_FRICTION = 0.5, 1.2
_STIFF_CONTACT = (0.98, 0.998, 0.001, 0.5, 2)  # solimp

# contype and conaffinity. Furniture never touches furniture, nor an arm itself but for its base.
LOOSE, FURNITURE, LINK, HAND, BASE = (1, 3), (0, 3), (2, 0), (6, 0), (0, 5)
AGAINST_THE_OTHER_ARM = {"": (0, 0), "left": (8, 0), "right": (0, 8)}  # by role, added to those


def make_solid(geom: Any, kind: tuple[int, int], friction: float = FRICTION) -> None:
    """Give `geom` our contact settings, unless it is only for looks."""
    if geom.contype or geom.conaffinity:
        geom.contype, geom.conaffinity = kind
        geom.friction[0], geom.priority, geom.margin, geom.gap = friction, 0, 0, 0
        geom.solref, geom.solimp = (0.01, 1), _STIFF_CONTACT
        if geom.condim != 4 or kind != LOOSE:  # a prop may ask to resist twisting, as on a soft pad
            geom.condim = 3
