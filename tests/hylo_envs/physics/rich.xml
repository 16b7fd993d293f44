<!-- Something of every kind, in contact and in view, so that each field has an effect. -->
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.005" wind="1 0.5 0.2" density="20" viscosity="0.05" magnetic="0.1 0.2 0.3"
          cone="elliptic" impratio="2">
    <flag energy="enable"/>
  </option>
  <size memory="256K"/>
  <default>
    <geom margin="0.002" gap="0.001"/>
  </default>
  <asset>
    <material name="paint" rgba="0.8 0.5 0.3 1" emission="0.2" specular="0.5" shininess="0.4" reflectance="0.2"/>
  </asset>
  <worldbody>
    <light name="lamp" pos="0.2 0.3 2" dir="-0.1 -0.2 -1" ambient="0.1 0.1 0.1"/>
    <camera name="view" pos="0.2 -1.5 0.5" quat="0.75 0.66 0.01 0.02"/>
    <geom name="floor" type="plane" size="2 2 1" material="paint"/>
    <site name="hook" pos="0.1 0.2 0.9" size="0.03"/>
    <body name="arm" pos="0.05 0.02 0.5" gravcomp="0.3">
      <inertial mass="1" pos="0.1 0.01 0.02" quat="0.9 0.1 0.3 0.2" diaginertia="0.02 0.025 0.03"/>
      <joint name="shoulder" pos="0.01 0 0.01" axis="0.1 1 0" range="-0.05 0.05" margin="0.01" stiffness="2"
             springref="0.2" damping="0.3" armature="0.05" frictionloss="0.1" actuatorfrcrange="-1.5 1.5"/>
      <geom name="upper" type="capsule" pos="0.1 0 0" quat="0.7 0.1 0.7 0" size="0.03 0.1" rgba="0.2 0.6 0.9 1"/>
      <site name="elbow" size="0.05"/>
      <body name="hand" pos="0.3 0 0">
        <inertial mass="0.5" pos="0.05 0 0" diaginertia="0.004 0.005 0.006"/>
        <joint name="wrist" axis="0 1 0" damping="0.1"/>
        <geom name="palm" size="0.04"/>
        <site name="tip" pos="0.1 0 0" size="0.03"/>
      </body>
    </body>
    <body name="box" pos="-0.3 0 0.045" simple="false">
      <freejoint/>
      <inertial mass="0.3" pos="0 0 0" diaginertia="0.001 0.0012 0.0014"/>
      <geom name="box" type="box" size="0.05 0.04 0.05"/>
      <geom name="knob" pos="0.08 0 -0.02" size="0.03"/>
    </body>
    <body name="ball" pos="0.6 0 0.045">
      <freejoint/>
      <inertial mass="0.2" pos="0.001 0 0" diaginertia="0.001 0.001 0.001"/>
      <geom name="ball" size="0.05"/>
    </body>
  </worldbody>
  <contact><pair name="rolling" geom1="floor" geom2="ball" friction="0.2 0.2 0.01 0.01 0.01"/></contact>
  <equality><joint name="gears" joint1="wrist" joint2="shoulder" polycoef="0.1 2 0 0 0"/></equality>
  <tendon>
    <spatial name="rope" range="0.1 0.55" stiffness="5" damping="0.5" armature="0.02" frictionloss="0.1"
             springlength="0.3 0.4">
      <site site="hook"/>
      <site site="tip"/>
    </spatial>
  </tendon>
  <actuator>
    <general name="motor" joint="shoulder" gear="2" gainprm="3" biastype="affine" biasprm="0.1 -1 -0.1"
             dyntype="filter" dynprm="0.02" ctrlrange="-0.7 0.7" forcerange="-0.9 0.9"/>
  </actuator>
  <sensor>
    <framepos objtype="site" objname="elbow"/>
    <framequat objtype="site" objname="tip"/>
    <magnetometer site="tip"/>
    <force site="tip"/>
    <touch site="elbow"/>
    <subtreelinvel body="arm"/>
  </sensor>
</mujoco>
