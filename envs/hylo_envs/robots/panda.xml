<!-- A Franka Panda's published kinematics, limits and inertias (Gaz et al., 2019), in simple shapes.
     Geoms of class "look", "shell" or "trim" are for cameras only, and never reach the physics. -->
<mujoco model="panda">
  <compiler angle="radian"/>

  <default>
    <joint range="-2.8973 2.8973" actuatorfrcrange="-87 87"/>
    <geom type="capsule" group="3"/>
    <default class="look">
      <geom contype="0" conaffinity="0" group="2" material="shell"/>
      <default class="shell">
        <geom type="mesh"/>
      </default>
      <default class="trim">
        <geom type="mesh" material="trim"/>
      </default>
    </default>
  </default>

  <asset>
    <material name="shell" rgba="0.95 0.95 0.96 1" specular="0.3" shininess="0.4"/>
    <material name="trim" rgba="0.17 0.19 0.23 1" specular="0.2"/>
    <material name="lamp" rgba="0.3 0.65 1 1" emission="0.6"/>
    <!-- Each has its axis along z. They take fewer triangles than MuJoCo's own cylinders. -->
    <mesh name="foot" builtin="supersphere" params="16 0.7 0.4" scale="0.115 0.092 0.05"/>
    <mesh name="plinth" builtin="cone" params="20 0.7" scale="0.082 0.082 0.055"/>
    <mesh name="hub" builtin="supersphere" params="14 1 0.5" scale="0.057 0.057 0.062"/>
    <mesh name="small_hub" builtin="supersphere" params="14 1 0.4" scale="0.046 0.046 0.052"/>
    <mesh name="palm" builtin="supersphere" params="16 0.5 0.4" scale="0.031 0.102 0.031"/>
    <mesh name="ring" builtin="cone" params="20 1" scale="0.058 0.058 0.006"/>
    <mesh name="small_ring" builtin="cone" params="20 1" scale="0.046 0.046 0.005"/>
    <mesh name="cap" builtin="cone" params="20 1" scale="0.034 0.034 0.064"/>
    <mesh name="small_cap" builtin="cone" params="20 1" scale="0.028 0.028 0.053"/>
    <mesh name="flange" builtin="cone" params="20 0.85" scale="0.043 0.043 0.025"/>
    <mesh name="finger" vertex="-0.01 0.001 0  0.01 0.001 0  -0.01 0.022 0  0.01 0.022 0
        -0.01 0.001 0.054  0.01 0.001 0.054  -0.01 0.012 0.054  0.01 0.012 0.054"/>
  </asset>

  <worldbody>
    <body name="link0">
      <!-- Nominal, as it never moves. Without this, the looks would add to it. -->
      <inertial mass="7.793069" pos="-0.007 0 0.145" diaginertia="0.076888 0.07642 0.021392"/>
      <geom fromto="-0.02 0 0.08 0 0 0.28" size="0.075"/>
      <geom class="shell" mesh="foot" pos="-0.035 0 0.03"/>
      <geom class="shell" mesh="plinth" pos="0 0 0.085"/>
      <geom class="trim" mesh="ring" pos="0 0 0.144"/>
      <geom class="look" type="box" pos="0.079 0 0.04" size="0.002 0.022 0.003" material="lamp"/>
      <body name="link1" pos="0 0 0.333">
        <joint name="joint1"/>
        <inertial mass="4.970684" pos="0.003875 0.002081 -0.04762"
                  fullinertia="0.70337 0.70661 0.009117 -0.000139 0.006772 0.019169"/>
        <geom class="look" fromto="0 0 -0.17 0 -0.065 -0.02" size="0.056"/>
        <geom class="shell" mesh="hub" pos="0 -0.06 0" zaxis="0 1 0"/>
        <geom class="trim" mesh="cap" pos="0 -0.06 0" zaxis="0 1 0"/>
        <body name="link2" quat="1 -1 0 0">
          <joint name="joint2" range="-1.7628 1.7628"/>
          <inertial mass="0.646926" pos="-0.003141 -0.02872 0.003495"
                    fullinertia="0.007962 0.02811 0.025995 -0.003925 0.010254 0.000704"/>
          <geom class="trim" mesh="ring"/>
          <geom class="shell" mesh="hub" pos="0 0 0.06"/>
          <geom class="trim" mesh="cap" pos="0 0 0.06"/>
          <geom class="look" fromto="0 -0.02 0.065 0 -0.17 0" size="0.055"/>
          <body name="link3" pos="0 -0.316 0" quat="1 1 0 0">
            <joint name="joint3"/>
            <inertial mass="3.228604" pos="0.027518 0.039252 -0.066502"
                      fullinertia="0.037242 0.036155 0.01083 -0.004761 -0.011396 -0.012805"/>
            <geom fromto="0 0 -0.2 0.0825 0 0" size="0.06"/>
            <geom class="trim" mesh="ring" pos="0 0 -0.135"/>
            <geom class="look" fromto="0 0 -0.11 0.075 0.05 -0.01" size="0.054"/>
            <geom class="shell" mesh="hub" pos="0.0825 0.054 0" zaxis="0 1 0"/>
            <geom class="trim" mesh="cap" pos="0.0825 0.054 0" zaxis="0 1 0"/>
            <body name="link4" pos="0.0825 0 0" quat="1 1 0 0">
              <joint name="joint4" range="-3.0718 -0.0698"/>
              <inertial mass="3.587895" pos="-0.05317 0.104419 0.027454"
                        fullinertia="0.025853 0.019552 0.028323 0.007796 -0.001332 0.008641"/>
              <geom class="trim" mesh="ring"/>
              <geom class="shell" mesh="hub" pos="0 0 0.054"/>
              <geom class="trim" mesh="cap" pos="0 0 0.054"/>
              <geom class="look" fromto="-0.008 0.01 0.05 -0.0825 0.105 0" size="0.054"/>
              <body name="link5" pos="-0.0825 0.384 0" quat="1 -1 0 0">
                <joint name="joint5" actuatorfrcrange="-12 12"/>
                <inertial mass="1.225946" pos="-0.011953 0.041065 -0.038437"
                          fullinertia="0.035549 0.029474 0.008627 -0.002117 -0.004037 0.000229"/>
                <geom fromto="0 0 -0.28 0 0 0" size="0.055"/>
                <geom class="trim" mesh="ring" pos="0 0 -0.26"/>
                <geom class="shell" mesh="hub" pos="0 0 -0.22"/>
                <geom class="look" fromto="0 0.015 -0.2 0 0.075 -0.02" size="0.039"/>
                <geom class="shell" mesh="small_hub" pos="0 0.07 0" zaxis="0 1 0"/>
                <geom class="trim" mesh="small_cap" pos="0 0.07 0" zaxis="0 1 0"/>
                <body name="link6" quat="1 1 0 0">
                  <joint name="joint6" range="-0.0175 3.7525" actuatorfrcrange="-12 12"/>
                  <inertial mass="1.666555" pos="0.060149 -0.014117 -0.010517"
                            fullinertia="0.001964 0.004354 0.005433 0.000109 -0.001158 0.000341"/>
                  <geom class="trim" mesh="small_ring" pos="0 0 -0.028"/>
                  <geom class="shell" mesh="small_hub" pos="0 0 0.004"/>
                  <geom class="look" fromto="0.01 0 0.01 0.075 0.015 0" size="0.04"/>
                  <geom class="shell" mesh="small_hub" pos="0.088 0.025 0" zaxis="0 1 0"/>
                  <geom class="trim" mesh="small_cap" pos="0.088 0.025 0" zaxis="0 1 0"/>
                  <geom class="shell" mesh="flange" pos="0.088 -0.03 0" zaxis="0 1 0"/>
                  <body name="link7" pos="0.088 0 0" quat="1 1 0 0">
                    <joint name="joint7" actuatorfrcrange="-12 12"/>
                    <inertial mass="0.735522" pos="0.010517 -0.004252 0.061597"
                              fullinertia="0.012516 0.010027 0.004815 -0.000428 -0.001196 -0.000741"/>
                    <geom fromto="0 0 -0.01 0 0 0.07" size="0.045"/>
                    <geom class="trim" mesh="small_ring" pos="0 0 0.056"/>
                    <geom class="shell" mesh="flange" pos="0 0 0.085"/>
                    <body name="hand" pos="0 0 0.107" quat="0.9238795 0 0 -0.3826834">
                      <inertial mass="0.73" pos="-0.01 0 0.03" diaginertia="0.001 0.0025 0.0017"/>
                      <geom fromto="0 -0.07 0.034 0 0.07 0.034" size="0.031"/>
                      <geom class="shell" mesh="palm" pos="0 0 0.032"/>
                      <geom class="trim" type="box" pos="0 0 0.06" size="0.016 0.075 0.005"/>
                      <site name="grasp" pos="0 0 0.1034" group="3"/>
                      <body name="left_finger" pos="0 0 0.0584">
                        <joint name="left_finger" type="slide" axis="0 1 0" range="0 0.04"/>
                        <inertial mass="0.015" pos="0 0 0" diaginertia="2.375e-6 2.375e-6 7.5e-7"/>
                        <geom type="box" pos="0 0.007 0.027" size="0.01 0.007 0.027"/>
                        <geom class="shell" mesh="finger"/>
                        <geom class="trim" type="box" pos="0 0.007 0.045" size="0.0103 0.007 0.0092"/>
                      </body>
                      <body name="right_finger" pos="0 0 0.0584" quat="0 0 0 1">
                        <joint name="right_finger" type="slide" axis="0 1 0" range="0 0.04"/>
                        <inertial mass="0.015" pos="0 0 0" diaginertia="2.375e-6 2.375e-6 7.5e-7"/>
                        <geom type="box" pos="0 0.007 0.027" size="0.01 0.007 0.027"/>
                        <geom class="shell" mesh="finger"/>
                        <geom class="trim" type="box" pos="0 0.007 0.045" size="0.0103 0.007 0.0092"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
