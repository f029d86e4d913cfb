<?xml version="1.0"?>
<!-- A rotary pendulum on a post. Its pole is upright at 0, and its mesh does not exist. -->
<robot name="rotary">
  <link name="table">
    <visual><geometry><mesh filename="package://lab/meshes/table.dae"/></geometry></visual>
    <collision><geometry><box size="1 1 1"/></geometry></collision>
  </link>
  <link name="boom">
    <collision><geometry><sphere radius="0.05"/></geometry></collision>
    <inertial>
      <origin xyz="0.1 0 0"/><mass value="0.2"/>
      <inertia ixx="1e-5" iyy="7e-4" izz="7e-4" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="rod">
    <inertial>
      <origin xyz="0.15 0 0"/><mass value="0.1"/>
      <inertia ixx="1e-5" iyy="8e-4" izz="8e-4" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="tip"/>
  <joint name="yaw" type="revolute">
    <parent link="table"/><child link="boom"/>
    <origin xyz="0 0 0.4"/><axis xyz="0 0 1"/>
    <limit effort="0.5" velocity="20" lower="-2.5" upper="2.5"/>
  </joint>
  <joint name="swing" type="continuous">
    <parent link="boom"/><child link="rod"/>
    <origin xyz="0.2 0 0" rpy="0 -1.5707963267948966 0"/><axis xyz="0 0 1"/>
    <limit effort="0" velocity="30"/>
  </joint>
  <joint name="end" type="fixed">
    <parent link="rod"/><child link="tip"/><origin xyz="0.32 0 0"/>
  </joint>
</robot>
