"""Real processes on a ROS domain of their own, and a probe node to watch and poke them."""

import fcntl
import gc
import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from fork_server import fork
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from mosaic_mr_ros.apps.processes import node_command
from mosaic_mr_ros.apps.stack import write_parameters
from mosaic_mr_ros.graph.discovery import keep_discovery_local, use_dds_profile
from mosaic_mr_ros.graph.lifetime import END_WITH_PARENT
from mosaic_mr_ros.graph.spinner import Spinner

PATIENCE = 120.0  # s; only a failing test waits this long, or a first compilation
ANY_PUBLISHER = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
# In turn, so that a test does not meet the shared memory that a killed node has just left.
_DOMAINS = itertools.cycle(random.SystemRandom().sample(range(30, 100), 70))


class Process(subprocess.Popen):
    """A process in a group of its own, with its output in a file. It ends if pytest crashes."""

    def __init__(self, command, environment, log):
        self.log = log
        command = [*END_WITH_PARENT, *command]
        with log.open("wb") as file:
            super().__init__(
                command, env=environment, stdout=file, stderr=file, start_new_session=True
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def signal_group(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def stop(self, number=signal.SIGINT):
        """Signal the group, and return the exit status."""
        self.ask_to_stop(number)
        return self.finish()

    def ask_to_stop(self, number=signal.SIGINT):
        if self.poll() is None:
            self.signal_group(signal.SIGCONT)
            self.signal_group(number)

    def finish(self):
        if self.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                self.wait(20)
            self.signal_group(signal.SIGKILL)
        return self.wait()


class ForkedProcess(Process):
    """The same for `python -c`, without the seconds that its imports take."""

    def __init__(self, command, environment, log):
        self._request = command[2], command[3:], environment, log
        super().__init__(command, environment, log)

    def _execute_child(self, *_):
        self.pid, self._child_created = fork(*self._request), True


class Graph:
    """Names are relative to `namespace`. The probe, `node`, spins in a thread."""

    def __init__(self, folder, namespace="/"):
        self.folder, self.namespace = Path(folder), namespace
        self.processes, self._clients, self._statuses = [], {}, {}
        self._cleanup = ExitStack()
        self.domain = self._claim_domain()
        keep_discovery_local()
        use_dds_profile()
        self.environment = {
            **os.environ,
            "ROS_DOMAIN_ID": str(self.domain),
            "ROS_HOME": str(self.folder / "ros"),
            "XDG_STATE_HOME": str(self.folder / "state"),
        }
        self._usual_environment = dict(self.environment)
        self.context = rclpy.Context()
        rclpy.init(
            args=[],
            context=self.context,
            domain_id=self.domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node("probe", namespace=namespace, context=self.context)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_statuses, 50)
        self._spinner = Spinner(self.node)
        self.executor = self.node.executor
        gc.freeze()  # collecting all that pytest has loaded would stop the probe for half a second
        self._spinning = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.ask_to_stop()  # all at once, since each takes a while
        for process in self.processes:
            process.finish()
        self._spinning = False
        self._thread.join()
        self.node.destroy_node()
        self.context.try_shutdown()
        self._cleanup.close()

    def start(self, executable, ros_args=(), **parameters):
        """Start one of this package's nodes, such as `mosaic_guard`."""
        file = self.folder / f"{len(self.processes)}-{executable}.yaml"
        write_parameters({"use_sim_time": False, **parameters}, file)  # ROS refuses an empty file
        command = node_command(executable, file, self.namespace.lstrip("/"))
        first = command.index("--ros-args") + 1  # of two remappings, the first wins
        return self.run([*command[:first], *ros_args, *command[first:]], executable)

    def run(self, command, label="command"):
        """Start any command on this graph's domain."""
        log = self.folder / f"{len(self.processes)}-{label}.log"
        # A library may read a variable as it is imported, which a fork is too late for.
        usual = self.environment == self._usual_environment
        kind = ForkedProcess if usual and command[:2] == [sys.executable, "-c"] else Process
        self.processes.append(kind(command, self.environment, log))
        return self.processes[-1]

    def wait(self, condition, what="the condition", timeout=PATIENCE):
        """The first true value of `condition()`; on a timeout, fail with every process's output."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                logs = "".join(f"\n--- {p.log.name}\n{p.output[-3000:]}" for p in self.processes)
                raise AssertionError(f"timed out waiting for {what}{logs}")
            time.sleep(0.01)
        return value

    def record(self, kind, topic):
        """A list that grows by every message on a topic."""
        messages = []
        self.node.create_subscription(kind, topic, lambda m: messages.append(m), ANY_PUBLISHER)
        return messages

    def record_sent(self, kind, topic):
        """The same, with the `time.time_ns` of its sending, which a late probe does not change."""
        messages = []

        def note(message, info):
            messages.append((info["source_timestamp"], message))

        self.node.create_subscription(kind, topic, note, ANY_PUBLISHER)
        return messages

    def between_callbacks(self, action):
        """Change what the probe's callbacks also change, on their thread."""
        task = self.executor.create_task(action)
        self.wait(task.done, "the probe")
        task.result()

    def call(self, kind, service, request=None):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        client = self._clients[service]
        self.wait(client.service_is_ready, f"the service {service}")
        future = client.call_async(request or kind.Request())
        self.wait(future.done, f"an answer from {service}")
        return future.result()

    def trigger(self, service):
        return self.call(Trigger, service)

    def set_parameter(self, node, name, value):
        """The result has `.successful` and `.reason`."""
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, f"{node}/set_parameters", request).results[0]

    def transition(self, label, node="mosaic_controller"):
        """Ask for a lifecycle transition, such as `activate`; True if it succeeded."""
        request = ChangeState.Request()
        request.transition.label = label
        return self.call(ChangeState, f"{node}/change_state", request).success

    def lifecycle_state(self, node="mosaic_controller"):
        return self.call(GetState, f"{node}/get_state").current_state.label

    def status(self, node, containing="", timeout=PATIENCE):
        """The first diagnostic status that the node sends from now on with a text in it."""
        seen = self._statuses.setdefault(f"{self.namespace.rstrip('/')}/{node}", [])
        start, now = len(seen), time.time_ns()

        def found():
            news = (status for sent, status in seen[start:] if sent >= now)
            return next((status for status in news if containing in status.message), None)

        return self.wait(found, f"{node} to report {containing!r}", timeout)

    def values(self, node):
        """The values of the node's next diagnostic status, as text by key."""
        return {pair.key: pair.value for pair in self.status(node).values}

    def _note_statuses(self, array, info):
        for status in array.status:
            self._statuses.setdefault(status.name, []).append((info["source_timestamp"], status))

    def _spin(self):
        while self._spinning:
            self._spinner.spin_once()

    def _claim_domain(self):
        """A domain that no other test on this machine holds, and that is not the user's."""
        for domain in itertools.islice(_DOMAINS, 70):
            path = Path(tempfile.gettempdir()) / f"mosaic-mr-{os.getuid()}-domain-{domain}.lock"
            lock = self._cleanup.enter_context(path.open("w"))
            if str(domain) != os.environ.get("ROS_DOMAIN_ID"):
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return domain
        raise RuntimeError("every test domain is taken")
