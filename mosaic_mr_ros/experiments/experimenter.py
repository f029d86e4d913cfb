"""At a rig, a person applies the load and is the partner, and says when to go on."""

import os
import select
import sys
import termios

from mosaic_mr_ros.experiments.node import ExperimentNode
from mosaic_mr_ros.experiments.plan import Step
from mosaic_mr_ros.experiments.session import Stopped, say
from mosaic_mr_ros.graph.names import GUARD

_FOR_EVER = float("inf")


class Experimenter:
    def __init__(self, node: ExperimentNode) -> None:
        self._node = node

    @staticmethod
    def is_needed(step: Step, before: Step | None) -> bool:
        if before is None or step.trial.instruction:
            return True
        return (step.load.label, step.partner.label) != (before.load.label, before.partner.label)

    def confirm(self, step: Step, arming: bool) -> None:
        """With `arming`, the guard must have been cleared by hand too."""
        node, trial = self._node, step.trial
        say(f"\nBefore trial {trial.number} ({trial.block_name}), with the motor off, set up:")
        say(f"  load: {step.load.label or 'none'}\n  partner: {step.partner.label or 'none'}")
        if trial.instruction:
            say(f"  {trial.instruction}")
        if arming and node.guard and node.guard.latched:
            service = node.resolve_service_name(f"{GUARD}/clear")
            say(f"The guard is latched ({node.guard.cause}). When the rig is safe, run:")
            say(f"  ros2 service call {service} std_srvs/srv/Trigger")
            node.spin(_FOR_EVER, lambda: node.guard and not node.guard.latched)
        if sys.stdin.isatty():
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # an earlier key confirms nothing
        say("Stand clear, and press Enter to start the motor. Ctrl-C ends the run.")
        while True:
            node.spin(_FOR_EVER, lambda: select.select([sys.stdin], [], [], 0)[0])
            # A byte at a time, so that no buffer holds the answer to a later question.
            if not (typed := os.read(sys.stdin.fileno(), 1)):
                raise Stopped("nobody confirmed: the input has ended")
            if typed == b"\n":
                return
