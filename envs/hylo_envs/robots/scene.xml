<!-- What every arm task has. The table's top is at z = 0. -->
<mujoco model="arm_scene">
  <compiler angle="radian"/>
  <!-- "discrete" solves contacts and servos together. With "implicitfast", stiff servos shake an
       object out of the hand. The elliptic cone and impratio keep it from creeping. -->
  <option integrator="discrete" cone="elliptic" impratio="10"/>
  <size memory="512K"/>

  <statistic extent="1" center="0.4 0 0.2"/>
  <visual>
    <quality numslices="14" numstacks="6" numquads="1" shadowsize="0"/>
    <headlight ambient="0.42 0.42 0.43" diffuse="0.25 0.25 0.25" specular="0 0 0"/>
    <map znear="0.01" zfar="30"/>
  </visual>

  <default>
    <default class="room_look">
      <geom type="box" contype="0" conaffinity="0" rgba="0.25 0.28 0.33 1"/>
    </default>
  </default>

  <worldbody>
    <light dir="-0.35 0.4 -1" pos="1 -0.8 2" type="directional" diffuse="0.45 0.44 0.42" specular="0.2 0.2 0.2"/>
    <camera name="front" pos="1.4 -0.55 0.7" xyaxes="0.488 0.873 -0 -0.295 0.165 0.941" fovy="44"/>
    <geom name="table" type="box" pos="0.3 0 -0.05" size="0.55 0.45 0.05" rgba="0.86 0.76 0.61 1"/>
    <geom name="far_leg_1" class="room_look" pos="0.78 0.38 -0.425" size="0.03 0.03 0.325"/>
    <geom name="far_leg_2" class="room_look" pos="0.78 -0.38 -0.425" size="0.03 0.03 0.325"/>
    <geom class="room_look" pos="-0.18 0.38 -0.425" size="0.03 0.03 0.325"/>
    <geom class="room_look" pos="-0.18 -0.38 -0.425" size="0.03 0.03 0.325"/>
    <geom name="mount" class="room_look" pos="-0.035 0 0" size="0.125 0.105 0.006"/>
    <geom name="floor" class="room_look" type="plane" pos="0 0 -0.75" size="3 3 6" rgba="0.52 0.6 0.69 1"/>
    <geom class="room_look" type="plane" pos="-3 0 2.25" zaxis="1 0 0" size="3 3 6" rgba="0.7 0.82 0.95 1"/>
    <geom class="room_look" type="plane" pos="3 0 2.25" zaxis="-1 0 0" size="3 3 6" rgba="0.7 0.82 0.95 1"/>
    <geom class="room_look" type="plane" pos="0 3 2.25" zaxis="0 -1 0" size="3 3 6" rgba="0.7 0.82 0.95 1"/>
    <geom class="room_look" type="plane" pos="0 -3 2.25" zaxis="0 1 0" size="3 3 6" rgba="0.7 0.82 0.95 1"/>
  </worldbody>
</mujoco>
