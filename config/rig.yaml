# Copy this file, fill it in, and follow docs/rig.md:
#   ros2 launch mosaic_mr_ros rig.launch.py config:=my_rig.yaml
# The launch files give each key under /** to every node that has it. docs/parameters.md lists all.
/**:
  ros__parameters:
    # These three have no default.
    torque_limit:  # Nm. Begin well under what motor and rod can take.
    max_speed:     # rad/s. The guard trips here.
    travel:        # `continuous`, or the stops as [lower, upper] in rad from upright, unwrapped

    joint: pendulum            # its name in joint_states
    upright_position: 3.14159  # rad: its reading when upright. This suits a zero at hanging.
    direction: 1               # -1 mirrors position, velocity and torque

/**/mosaic_task:
  ros__parameters:
    goal: 0  # rad from upright

/**/mosaic_controller:
  ros__parameters:
    torque_cost: 0  # It rests on the goal. A cost spares the motor, and makes it rest short of it.
    # checkpoint: ~/rig/learnt.npz  # unset: ~/.local/state/mosaic_mr_ros/JOINT.npz
    # log_directory: ~/rig/logs     # a CSV row for every tick

# With a MIT-mode drive and no ros2_control, this section starts the bridge. See docs/can.md.
# /**/mosaic_can_bridge:
#   ros__parameters:
#     channel: can0
#     can_id: 1
#     position_range:  # rad, the firmware's P_MAX
#     velocity_range:  # rad/s, V_MAX
#     torque_range:    # Nm, T_MAX
