"""Runs `python -c CODE` as a fork of a process that has imported the nodes, which takes seconds.

The fork is a child of the caller like any other: signals, exit status and teardown are its own.
"""

import atexit
import ctypes
import gc
import inspect
import json
import os
import re
import signal
import subprocess
import sys
import time
import warnings
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from mosaic_mr_ros.graph.lifetime import END_WITH_PARENT

_NODES = ("can_bridge", "check", "controller", "guard", "observer", "simulator", "task")
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER = 1, 36  # see prctl(2)
_MAPS = Path("/proc/self/maps")
_prctl = ctypes.CDLL(None).prctl


def fork(code, arguments, environment, log):
    """The id of a new child, in a session of its own, whose output is appended to `log`."""
    server = _server()
    request = [os.getpid(), code, arguments, environment, str(log)]
    _prctl(_SET_CHILD_SUBREAPER, 1)  # adopt the orphan that the server is about to leave
    try:
        print(json.dumps(request), file=server.stdin, flush=True)
        return int(server.stdout.readline())
    finally:
        _prctl(_SET_CHILD_SUBREAPER, 0)


@cache
def _server():
    pipe = subprocess.PIPE
    command = [*END_WITH_PARENT, sys.executable, __file__]
    server = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True)
    atexit.register(server.communicate)
    return server


def _preload():
    for node in _NODES:
        import_module(f"mosaic_mr_ros.nodes.{node}")

    import_module("mosaic_mr_ros").Agent(torque_limit=1).warm_up()
    inspect.getmodule(inspect.currentframe())  # rclpy's logger needs this index of all modules
    gc.freeze()  # or a collection would copy every page


def _announce_forks_to_lttng():
    """ROS's tracer starts the only other threads, and must start them again in a fork."""
    for path in set(re.findall(r"/.*/liblttng-ust(?:-[0-9a-f]+)?\.so.*", _MAPS.read_text())):
        library, signals = ctypes.CDLL(path), ctypes.create_string_buffer(128)  # a sigset_t
        prefix = "lttng_ust" if hasattr(library, "lttng_ust_before_fork") else "ust"
        before, parent, child = (
            partial(library[f"{prefix}_{name}"], signals)
            for name in ("before_fork", "after_fork_parent", "after_fork_child")
        )
        os.register_at_fork(before=before, after_in_parent=parent, after_in_child=child)
        warnings.filterwarnings("ignore", ".*is multi-threaded", DeprecationWarning)


def _serve():
    """Returns in each fork, with its request."""
    for line in sys.stdin:
        reader, writer = os.pipe()
        if not (middle := os.fork()):
            if os.fork():
                os._exit(0)
            os.setsid()
            os.write(writer, str(os.getpid()).encode())
            os.close(reader)
            os.close(writer)
            return json.loads(line)
        os.close(writer)
        os.waitpid(middle, 0)
        print(os.read(reader, 32).decode(), flush=True)
        os.close(reader)
    sys.exit()


def _run(parent, code, arguments, environment, log):
    for target, path in enumerate((os.devnull, log, log)):
        file = os.open(path, os.O_RDWR | os.O_APPEND)
        os.dup2(file, target)
        os.close(file)
    while os.getppid() != parent:
        os.kill(parent, 0)  # raises if it has gone
        time.sleep(0.001)
    _prctl(_SET_PDEATHSIG, signal.SIGTERM)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[:] = ["-c", *arguments]
    exec(code, {"__name__": "__main__"})


if __name__ == "__main__":
    sys.path[0] = ""  # as for -c
    _preload()
    _announce_forks_to_lttng()
    _run(*_serve())
