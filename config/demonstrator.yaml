# The demonstrator of imitation.launch.py. Its torque is cheap, so it goes all the way to each goal.
/**:
  ros__parameters:
    torque_limit: 15  # Nm

/**/mosaic_controller:
  ros__parameters:
    torque_cost: 0.0005

/**/mosaic_task:
  ros__parameters:
    goal: [1.0472, -1.0472]  # rad: 60 degrees to either side
    every: 5                 # s
