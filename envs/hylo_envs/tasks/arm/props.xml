<!-- What the tasks put on the table. Each takes the top-level bodies that it names. -->
<mujoco model="props">
  <default>
    <geom type="box"/>
    <default class="look">
      <geom contype="0" conaffinity="0" mass="0"/>
    </default>
  </default>

  <worldbody>
    <body name="target" mocap="true">
      <geom class="look" type="sphere" size="0.02" rgba="0.1 0.75 0.4 0.45"/>
    </body>

    <body name="spot" mocap="true">
      <geom class="look" type="cylinder" size="0.04 0.0005" rgba="0.1 0.75 0.4 1"/>
    </body>

    <body name="cube">
      <freejoint/>
      <geom size="0.02 0.02 0.02" mass="0.1" rgba="0.9 0.22 0.18 1"/>
    </body>

    <body name="blue_cube">
      <freejoint/>
      <geom size="0.02 0.02 0.02" mass="0.1" rgba="0.2 0.45 0.9 1"/>
    </body>

    <body name="peg">
      <freejoint/>
      <geom size="0.015 0.015 0.04" mass="0.1" rgba="0.95 0.6 0.1 1"/>
    </body>

    <body name="green_cylinder">
      <freejoint/>
      <geom type="cylinder" size="0.02 0.02" mass="0.1" rgba="0.15 0.7 0.3 1"/>
    </body>

    <!-- It is held by an end, so it resists twisting between the fingers. -->
    <body name="baton">
      <freejoint/>
      <geom size="0.14 0.0175 0.02" mass="0.04" condim="4" friction="1 0.02" rgba="0.95 0.6 0.1 1"/>
    </body>

    <body name="white_tray" mocap="true">
      <geom class="look" size="0.05 0.05 0.0005" rgba="0.97 0.97 0.97 1"/>
      <geom pos="0.053 0 0.008" size="0.003 0.056 0.008" rgba="0.97 0.97 0.97 1"/>
      <geom pos="-0.053 0 0.008" size="0.003 0.056 0.008" rgba="0.97 0.97 0.97 1"/>
      <geom pos="0 0.053 0.008" size="0.05 0.003 0.008" rgba="0.97 0.97 0.97 1"/>
      <geom pos="0 -0.053 0.008" size="0.05 0.003 0.008" rgba="0.97 0.97 0.97 1"/>
    </body>

    <body name="black_tray" mocap="true">
      <geom class="look" size="0.05 0.05 0.0005" rgba="0.12 0.12 0.14 1"/>
      <geom pos="0.053 0 0.008" size="0.003 0.056 0.008" rgba="0.12 0.12 0.14 1"/>
      <geom pos="-0.053 0 0.008" size="0.003 0.056 0.008" rgba="0.12 0.12 0.14 1"/>
      <geom pos="0 0.053 0.008" size="0.05 0.003 0.008" rgba="0.12 0.12 0.14 1"/>
      <geom pos="0 -0.053 0.008" size="0.05 0.003 0.008" rgba="0.12 0.12 0.14 1"/>
    </body>

    <body name="purple_tray" mocap="true">
      <geom class="look" size="0.05 0.05 0.0005" rgba="0.55 0.25 0.75 1"/>
      <geom pos="0.053 0 0.008" size="0.003 0.056 0.008" rgba="0.55 0.25 0.75 1"/>
      <geom pos="-0.053 0 0.008" size="0.003 0.056 0.008" rgba="0.55 0.25 0.75 1"/>
      <geom pos="0 0.053 0.008" size="0.05 0.003 0.008" rgba="0.55 0.25 0.75 1"/>
      <geom pos="0 -0.053 0.008" size="0.05 0.003 0.008" rgba="0.55 0.25 0.75 1"/>
    </body>

    <!-- A hole of 36 mm, for the peg's 30. -->
    <body name="socket" mocap="true">
      <geom pos="0.029 0 0.015" size="0.011 0.04 0.015" rgba="0.2 0.45 0.9 1"/>
      <geom pos="-0.029 0 0.015" size="0.011 0.04 0.015" rgba="0.2 0.45 0.9 1"/>
      <geom pos="0 0.029 0.015" size="0.018 0.011 0.015" rgba="0.2 0.45 0.9 1"/>
      <geom pos="0 -0.029 0.015" size="0.018 0.011 0.015" rgba="0.2 0.45 0.9 1"/>
    </body>

    <!-- The origin is below the middle of the closed drawer's front, which faces -y. -->
    <body name="cabinet" mocap="true">
      <geom pos="0 0.1 0.05" size="0.1 0.09 0.05" rgba="0.3 0.36 0.46 1"/>
      <body name="drawer" pos="0 0 0.055">
        <joint name="drawer" type="slide" axis="0 -1 0" range="0 0.16" damping="10" frictionloss="1"/>
        <inertial mass="0.5" pos="0 0.08 0" diaginertia="0.002 0.002 0.003"/>
        <geom pos="0 0.005 0" size="0.09 0.005 0.038" rgba="0.93 0.93 0.9 1"/>
        <geom pos="0 0.095 -0.03" size="0.085 0.085 0.004" rgba="0.8 0.8 0.77 1"/>
        <geom pos="0.082 0.095 0" size="0.003 0.085 0.03" rgba="0.8 0.8 0.77 1"/>
        <geom pos="-0.082 0.095 0" size="0.003 0.085 0.03" rgba="0.8 0.8 0.77 1"/>
        <geom type="capsule" fromto="0.04 0 0.03 0.04 -0.06 0.03" size="0.004" rgba="0.6 0.62 0.66 1"/>
        <geom type="capsule" fromto="-0.04 0 0.03 -0.04 -0.06 0.03" size="0.004" rgba="0.6 0.62 0.66 1"/>
        <body name="handle" pos="0 -0.06 0.03">
          <geom type="capsule" fromto="-0.06 0 0 0.06 0 0" size="0.01" mass="0.05" rgba="0.9 0.22 0.18 1"/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
