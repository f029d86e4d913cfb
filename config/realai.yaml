# The RealAIGym simple pendulum (DFKI): 0.57288 kg at 0.5 m, and a motor too weak to lift it.
#   ros2 launch mosaic_mr_ros sim.launch.py config:=realai.yaml
#   mosaic-mr demo --config realai.yaml
/**:
  ros__parameters:
    torque_limit: 2  # Nm
    max_speed: 20    # rad/s
    travel: continuous

/**/mosaic_controller:
  ros__parameters:
    torque_cost: 0.04

/**/mosaic_task:
  ros__parameters:
    goal: 0  # upright

/**/mosaic_simulator:
  ros__parameters:
    inertia: 0.14322  # kg m^2
    gravity: 2.80998  # Nm
    damping: 0.10     # Nm s/rad
    coulomb: 0.093    # Nm
    length: 0.5       # m
