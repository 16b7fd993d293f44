<mujoco model="planar_reach">
  <compiler angle="radian"/>
  <option timestep="0.01" integrator="implicitfast">
    <flag contact="disable"/>
  </option>
  <size memory="64K"/>

  <!-- Few triangles: without a GPU, they are most of the cost of a small frame. -->
  <statistic extent="1"/>
  <visual>
    <quality numslices="24" numstacks="8" numquads="1" shadowsize="0"/>
    <headlight ambient="0.55 0.55 0.55" diffuse="0.45 0.45 0.45" specular="0 0 0"/>
  </visual>

  <default>
    <joint axis="0 0 1" damping="0.5"/>
    <geom type="capsule" contype="0" conaffinity="0"/>
    <position kp="20"/>
  </default>

  <worldbody>
    <camera name="top" pos="0 0 1.5" fovy="45"/>
    <geom name="table" type="plane" pos="0 0 -0.03" size="50 50 100" rgba="0.93 0.94 0.96 1"/>
    <geom name="base" type="cylinder" size="0.04 0.025" rgba="0.2 0.23 0.3 1"/>

    <body name="upper_arm">
      <joint name="shoulder"/>
      <geom fromto="0 0 0 0.30 0 0" size="0.02" rgba="0.2 0.42 0.8 1"/>
      <body name="forearm" pos="0.30 0 0">
        <joint name="elbow" range="-2.8 2.8"/>
        <geom fromto="0 0 0 0.25 0 0" size="0.016" rgba="0.36 0.62 0.95 1"/>
        <geom name="tip" type="sphere" pos="0.25 0 0" size="0.022" mass="0" rgba="0.1 0.75 0.4 1"/>
      </body>
    </body>

    <body name="target" mocap="true">
      <geom name="target" type="sphere" pos="0 0 0.02" size="0.022" mass="0" rgba="0.92 0.25 0.2 1"/>
    </body>
  </worldbody>

  <actuator>
    <position joint="shoulder"/>
    <position joint="elbow"/>
  </actuator>

  <sensor>
    <framepos name="tip" objtype="geom" objname="tip"/>
  </sensor>
</mujoco>
