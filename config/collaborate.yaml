# Section 3.2 of Sugimoto et al. (2012): a weak partner pulls towards its own goal, and the reward
# follows that goal. docs/parameters.md lists every key.
/**/mosaic_simulator:
  ros__parameters:
    plugins: [wind, partner]
    wind:
      force: [0, 5]  # N
      every: 15      # s
    partner:
      fatigue: 5  # Nm s. The paper's 5000 would take hours to flip the goal.

/**/mosaic_task:
  ros__parameters:
    goal_topic: mosaic_simulator/partner_goal

/**/mosaic_controller:
  ros__parameters:
    torque_limit: 15  # Nm
    autostart: true
    partnered: true  # as in the paper, the loads are learnt alone and then frozen
    push_threshold: 0.15  # Nm, for goal_source: this partner is gentle

/**/mosaic_guard:
  ros__parameters:
    torque_limit: 15
    autostart: true
