# The controllers that connect a ros2_control driver to rig.launch.py. Copy this file to
# my_controllers.yaml, put your joint's name for `pendulum`, give it to ros2_control_node, and run:
#   ros2 run controller_manager spawner joint_state_broadcaster effort_controller \
#     --param-file "$PWD/my_controllers.yaml"
# The spawner needs the file too: from Lyrical on, controllers do not get the manager's arguments.
# Each joint needs position and velocity states, and each driven one an effort command.
#
# forward_command_controller has no timeout and keeps the last torque, so the guard must run on
# this computer. Checked against the sources of ros2_controllers; never run on hardware.
/**/controller_manager:
  ros__parameters:
    update_rate: 200  # Hz, also the rate of joint_states
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    # The name makes its input effort_controller/commands, which the guard writes.
    effort_controller:
      type: forward_command_controller/ForwardCommandController

/**/effort_controller:
  ros__parameters:
    # The driven joints, in the order of the guard's `joints`. Keep one of these lines.
    joints: [pendulum]
    # joints: [cart]                    # cart_pole
    # joints: [arm]                     # rotary
    # joints: [shoulder]                # pendubot
    # joints: [elbow]                   # acrobot
    # joints: [shoulder, elbow]         # arm
    # joints: [shoulder, elbow, wrist]  # three_link_arm
    interface_name: effort
