"""The names of the nodes, which are also those of their executables, and of the public topics."""

CONTROLLER, GUARD, OBSERVER = "mosaic_controller", "mosaic_guard", "mosaic_observer"
SIMULATOR, TASK, CAN_BRIDGE = "mosaic_simulator", "mosaic_task", "mosaic_can_bridge"

JOINT_STATES = "joint_states"
ROBOT_DESCRIPTION = "robot_description"
REWARD = "reward"
TORQUE_COMMAND = "torque_command"
EFFORT_COMMANDS = "effort_controller/commands"
PARTNER_TORQUE = "partner_torque"
RESTING_ANGLE = "resting_angle"
GUARD_STATUS = "guard_status"
GUARD_STATE = "guard_state"
TICKS, KEEP_ALIVE = "mosaic_controller/ticks", "mosaic_controller/keep_alive"

SIM_NAMESPACE = "sim"
