<?xml version="1.0"?>
<!-- For viewing only: the simulator does not read it. The rod is upright at position 0. -->
<robot name="pendulum">
  <material name="grey"><color rgba="0.6 0.63 0.67 1"/></material>
  <material name="dark"><color rgba="0.12 0.16 0.2 1"/></material>
  <material name="orange"><color rgba="0.9 0.62 0 1"/></material>
  <link name="base_link">
    <visual>
      <origin xyz="0 0.18 0.6"/>
      <geometry><box size="0.08 0.08 1.2"/></geometry>
      <material name="grey"/>
    </visual>
    <visual>
      <origin xyz="0 0.12 1.2" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.08" length="0.2"/></geometry>
      <material name="grey"/>
    </visual>
  </link>
  <link name="rod">
    <visual>
      <origin xyz="0 0 0.5"/>
      <geometry><cylinder radius="0.015" length="1"/></geometry>
      <material name="dark"/>
    </visual>
    <visual>
      <origin xyz="0 0 1"/>
      <geometry><sphere radius="0.08"/></geometry>
      <material name="orange"/>
    </visual>
  </link>
  <joint name="pendulum" type="continuous">
    <parent link="base_link"/>
    <child link="rod"/>
    <origin xyz="0 0 1.2" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
