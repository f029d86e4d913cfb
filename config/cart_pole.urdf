<?xml version="1.0"?>
<!-- An example of what the nodes and ros2_control read. The pole hangs at position 0. -->
<robot name="cart_pole">
  <link name="base_link"/>
  <link name="carriage"/>
  <link name="rod"/>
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
