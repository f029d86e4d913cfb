# A-B-A on the pendulum, with a partner, and B again to show savings. The agent is told nothing of
# the goal, the wind or the partner. docs/experiments.md lists every key.
name: A-B-A with a partner
simulation:
  torque_cost: 0  # so that the rod rests on its goal, and an error is the agent's own

goal: [0.6, -0.6]  # rad from upright, in turn
duration: 2.5      # s
rest: 0            # within a block, each trial goes on from the last
partner: true      # who pulls the rod towards the trial's goal

blocks:
  - name: alone
    trials: 4
    duration: 5  # a new agent must meet each goal for a while
    partner: none
  - name: baseline
    trials: 4
  - name: wind
    trials: 6
    load: {wind: 5}  # N
  - name: washout
    trials: 6
  - name: wind again
    trials: 6
    load: {wind: 5}
