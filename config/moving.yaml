# A goal that swings to and fro, and a reward that is nearly zero away from it.
/**/mosaic_task:
  ros__parameters:
    goal: 0
    swing: 0.7        # rad to either side
    swing_period: 16  # s
    shape: bump
    width: 0.25       # rad
