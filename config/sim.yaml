# The pendulum of Sugimoto et al. (2012). All four pairings of wind and goal come up in 30 s.
# docs/parameters.md lists every key.
/**/mosaic_simulator:
  ros__parameters:
    plugins: [wind]
    wind:
      force: [0, 5]  # N
      every: 20      # s

/**/mosaic_task:
  ros__parameters:
    goal: [1.0472, -1.0472]  # rad: 60 degrees to either side
    every: 5

/**/mosaic_controller:
  ros__parameters:
    torque_limit: 15  # Nm
    autostart: true

/**/mosaic_guard:
  ros__parameters:
    torque_limit: 15
    autostart: true
