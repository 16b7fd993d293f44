"""A snapshot restores only into the physics that it was taken in."""

import re

import mujoco
import numpy as np
import pytest

import hylo_gym
from hylo_core import SnapshotError
from hylo_envs.physics import fingerprints
from tests.rollouts import task_of
from tests.toys import ROCKET, Rocket

MODEL = """
<mujoco>
  <option timestep="0.01" {option}/>
  <worldbody>
    {scenery}
    <geom type="plane" size="1 1 1" {floor}/>
    <body pos="0 0 1"><joint name="rail" type="slide" {joint}/><geom size="0.1"/></body>
  </worldbody>
  <actuator><motor joint="rail"/><motor joint="rail"/></actuator>
</mujoco>"""


def restore_across(**changes):
    def rocket(option="", floor="", joint="", scenery=""):
        xml = MODEL.format(option=option, floor=floor, joint=joint, scenery=scenery)
        return type(
            "Changed", (Rocket,), {"build_model": lambda _: mujoco.MjModel.from_xml_string(xml)}
        )

    with hylo_gym.make_native(rocket()) as one, hylo_gym.make_native(rocket(**changes)) as other:
        one.reset(task_of(ROCKET))
        other.restore(one.snapshot())


@pytest.mark.parametrize(
    "changes",
    [
        {"floor": 'euler="60 0 0"'},
        {"floor": 'condim="6"'},
        {"floor": 'solimp="0.5 0.6 0.01"'},
        {"option": 'cone="elliptic"'},
        {"option": 'viscosity="0.1"'},
        {"option": 'tolerance="1e-7"'},
        {"joint": 'springref="0.1"'},
    ],
    ids=str,
)
def test_other_physics_is_refused(changes):
    with pytest.raises(SnapshotError, match="same model"):
        restore_across(**changes)


def test_other_looks_are_accepted():
    scenery = '<light/><camera/><geom size="1" contype="0" conaffinity="0"/>'
    restore_across(floor='rgba="1 0 0 1"', scenery=scenery)


SEEN_ONLY = (
    r"(cam|light|mat|tex|skin|names?|key|text)_.*|.*(rgba|matid|_group|texcoord|shadow|flatskin)"
)
FOLLOWS_FROM_OTHERS = r"""(?x)
    (B|D|M|ten_J|bvh|oct|mesh|cap|efmC|flexedge|flexelem|flexvert)_.* | map.* | _sizes
    | .*(adr|weight0|treeid|sameframe) | plugin_statenum | pair_signature | site_dataid
    | actuator_(acc0|length0|outnum) | geom_(aabb|dataid|rbound) | jnt_(actuatorid|bodyid)
    | body_(bvhnum|conaffinity|contype|dofnum|geomnum|margin|rootid|simple|subtreemass|weldid)
    | dof_(M0|bodyid|jntid|length|parentid|simplenum) | tree_(body|dof)num | sensor_needstage
    | tendon_(actuatorid|capnum|length0|treenum|width)
    | flex_(.*num|cagediag|cellempty|centered|edge|edgeflap|elemedge|elemlayer|node0|rigid|shell
        |size|vert0|vertcell|vertnode|vertweight)
"""


def test_each_field_of_this_mujoco_is_covered_or_known_not_to_matter():
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    fields = {name for name in dir(model) if isinstance(getattr(model, name), np.ndarray)}
    fields -= {*fingerprints.PHYSICAL, *fingerprints.OF_GEOMS, *fingerprints.OF_SITES}
    for pattern in (SEEN_ONLY, FOLLOWS_FROM_OTHERS):
        fields = {name for name in fields if not re.fullmatch(pattern, name)}
    assert not fields
    assert [name for name in dir(model.opt) if name[0] != "_"] == fingerprints.OPTIONS
