"""The names of the nodes, which are also those of their executables."""

CONTROLLER, GUARD, OBSERVER = "mosaic_controller", "mosaic_guard", "mosaic_observer"
SIMULATOR, TASK, CAN_BRIDGE = "mosaic_simulator", "mosaic_task", "mosaic_can_bridge"
