# A real cart-pole. Copy this file, fill it in, and follow docs/rig.md:
#   ros2 launch mosaic_mr_ros rig.launch.py config:=my_rig.yaml
/**:
  ros__parameters:
    joints: [cart, pole]  # their names in joint_states, from the base on
    urdf:                 # a file that supplies the limits which you leave blank
    mechanism:
      cart:
        kind: prismatic
        torque_limit:     # N, or whatever unit the drive takes
        max_speed:        # m/s. The guard trips here.
        travel:           # [lower, upper] in m, a little short of the stops
        zero_position: 0  # its reading at position 0
      pole:               # It has no torque_limit, so it is passive.
        max_speed:        # rad/s
        travel:           # `continuous`
        zero_position: 0
        hanging_position: 0  # 3.14159 if position 0 is upright

# Unless you set goals, the pole is rewarded for standing, and the cart for staying in the middle.
# /**/mosaic_task:
#   ros__parameters:
#     goals: {cart: 0.1, pole: 3.14159}  # positions

/**/mosaic_controller:
  ros__parameters:
    period: 0.02  # s. A short pole falls too fast for the default of 0.05.
    lowering_time: 30  # s. A light pole takes longer than the default of 10 to swing out.
    # checkpoint: ~/rig/learnt.npz  # unset: ~/.local/state/mosaic_mr_ros/cart-pole.npz
