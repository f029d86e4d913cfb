<?xml version="1.0"?>
<!-- An example of what the nodes and ros2_control read. The pole hangs at position 0. -->
<robot name="cart_pole">
  <link name="base_link"/>
  <!-- Only a simulation reads the masses. -->
  <link name="carriage">
    <inertial>
      <mass value="0.7"/>
      <inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="rod">
    <inertial>
      <origin xyz="0 0 -0.25"/>
      <mass value="0.2"/>
      <inertia ixx="0.0042" iyy="0.0042" izz="0.00001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="cart" type="prismatic">
    <parent link="base_link"/>
    <child link="carriage"/>
    <axis xyz="1 0 0"/>
    <limit effort="10" velocity="8" lower="-1.8" upper="1.8"/>
  </joint>
  <joint name="pole" type="continuous">
    <parent link="carriage"/>
    <child link="rod"/>
    <axis xyz="0 -1 0"/>
    <limit effort="0" velocity="20"/>
  </joint>
  <ros2_control name="cart_pole" type="system">
    <hardware>
      <plugin>your_driver/YourHardware</plugin>
    </hardware>
    <joint name="cart">
      <command_interface name="effort"/>
      <state_interface name="position"/>
      <state_interface name="velocity"/>
    </joint>
    <!-- A passive joint has states and no command. -->
    <joint name="pole">
      <state_interface name="position"/>
      <state_interface name="velocity"/>
    </joint>
  </ros2_control>
</robot>
