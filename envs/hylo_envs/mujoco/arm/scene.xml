<!-- What every arm task has. The table's top is at z = 0. -->
<mujoco model="arm_scene">
  <compiler angle="radian"/>
  <!-- "discrete" solves contacts and servos together. With "implicitfast", stiff servos shake an
       object out of the hand. The elliptic cone and impratio keep it from creeping. -->
  <option timestep="0.01" integrator="discrete" cone="elliptic" impratio="10"/>
  <size memory="512K"/>

  <statistic extent="1" center="0.4 0 0.2"/>
  <visual>
    <quality numslices="20" numstacks="8" numquads="1" shadowsize="0"/>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
  </visual>

  <worldbody>
    <light pos="1 -0.6 2" dir="-0.3 0.3 -1" type="directional" diffuse="0.5 0.5 0.5" castshadow="false"/>
    <camera name="front" pos="1.35 -0.45 0.7" xyaxes="0.43 0.9 0 -0.39 0.19 0.9" fovy="45"/>
    <geom name="table" type="box" pos="0.3 0 -0.05" size="0.55 0.45 0.05" rgba="0.82 0.7 0.54 1"/>
    <geom name="floor" type="plane" pos="0 0 -0.75" size="50 50 100" contype="0" conaffinity="0"
          rgba="0.9 0.92 0.95 1"/>
  </worldbody>
</mujoco>
