# The imitator of imitation.launch.py. Its motor cannot hold the rod at 60 degrees.
/**:
  ros__parameters:
    torque_limit: 6  # Nm

/**/mosaic_controller:
  ros__parameters:
    torque_cost: 0.005
    goal_source: demonstrator
    demonstrator:
      joint: pendulum
      upright_position: 0  # the demonstrator's reading when upright, rad
