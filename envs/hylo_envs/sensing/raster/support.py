"""What the batch renderer can't draw. Asking imports no compiler."""

import mujoco
import numpy as np

VISIBLE_GROUPS = 3


def undrawable(model: mujoco.MjModel) -> list[str]:
    kinds, seen = mujoco.mjtGeom, model.geom_group < VISIBLE_GROUPS

    def are(*types: int) -> np.ndarray:
        return seen & np.isin(model.geom_type, [int(each) for each in types])

    reflects = np.append(model.mat_reflectance, 0)[model.geom_matid] > 0
    is_spatial = model.wrap_type[model.tendon_adr] != int(mujoco.mjtWrap.mjWRAP_JOINT)
    found = {
        "a height field": are(kinds.mjGEOM_HFIELD).any(),
        "a signed distance field": are(kinds.mjGEOM_SDF).any(),
        "a material's reflectance": (reflects & are(kinds.mjGEOM_PLANE, kinds.mjGEOM_BOX)).any(),
        "a spatial tendon": (is_spatial & (model.tendon_group < VISIBLE_GROUPS)).any(),
        "a flex": model.nflex,
        "a skin": model.nskin,
        "an orthographic camera": model.cam_projection.any(),
    }
    return [what for what, is_there in found.items() if is_there]
