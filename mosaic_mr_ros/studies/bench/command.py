"""`mosaic-mr bench`."""

import argparse
import os
from importlib import import_module
from pathlib import Path

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.extras import missing, require

# Each is a function of that name, from Options to rows, in a module imported only when chosen.
PARTS = {
    "step": ("studies.bench.step", "act, learn and final return, beside SAC and MPPI"),
    "learning": ("studies.bench.learning", "lost reward and CPU time, beside SAC"),
    "joints": ("studies.bench.joints", "a cart-pole beside SAC and MPPI; one to three joints"),
    "scale": ("studies.bench.scale", "32 contexts, 100 Hz, a full checkpoint, fit, --help"),
    "endurance": ("studies.bench.scale", "ten million steps of one agent"),
    "novelty": ("studies.bench.scale", "memory over a million steps of ever new contexts"),
    "start": ("apps.bench.live", "start to first torque, and the first compilation"),
    "latency": ("apps.bench.live", "the live nodes, beside bare ones"),
    "rates": ("apps.bench.live", "the live nodes at 100 Hz, and on 1 kHz joint states"),
    "soak": ("apps.bench.live", "30 minutes live on a rough rig, with saves and the monitor"),
}
_RANGES = {  # from the least that gives a figure to the most that anyone would wait for
    "seeds": (1, 100),
    "seconds": (2, 3600),
    "minutes": (0.1, 1440),
    "steps": (20_000, 10**10),
    "trials": (1, 10_000),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "parts:\n" + "\n".join(f"  {n:11}{about}" for n, (_, about) in PARTS.items())
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="default: all, which takes about an hour")
    add("--out", type=Path, default=Path("results/bench"), help="default: results/bench")
    add("--no-peers", action="store_true", help="leave out SAC and MPPI")
    add("--seeds", type=int, default=3, help="default: 3")
    add("--seconds", type=float, default=60.0, help="of each live measurement (default: 60)")
    add("--minutes", type=float, default=30.0, help="of the soak (default: 30)")
    add("--mechanism", default="", help="of the soak, such as cart_pole (default: one pendulum)")
    add("--steps", type=int, default=10**7, help="of the endurance run (default: ten million)")
    add("--trials", type=int, default=100, help="of 10 s, to learn the cart-pole (default: 100)")


def run(arguments: argparse.Namespace) -> int:
    parts = list(dict.fromkeys(arguments.parts or PARTS))
    _check(arguments, parts)
    # Imported here, so that --help is quick.
    from mosaic_mr_ros.studies.bench.rows import Options, hardware, table

    peers = not arguments.no_peers and not missing("peers")
    if not (peers or arguments.no_peers) and {"step", "learning", "joints"} & set(parts):
        print("SAC and MPPI are left out: pip install '.[peers]' adds them.")
    sizes = {name: getattr(arguments, name) for name in _RANGES}
    options = Options(peers=peers, mechanism=arguments.mechanism, **sizes)
    out = arguments.out.expanduser()
    out.mkdir(parents=True, exist_ok=True)
    for part in parts:
        module, about = PARTS[part]
        print(f"## {part}: {about}", flush=True)
        load = os.getloadavg()[0]
        rows = getattr(import_module(f"mosaic_mr_ros.{module}"), part)(options)
        loads = f"load {load:.1f} before, {os.getloadavg()[0]:.1f} after"
        text = f"{table(rows)}\n\nOn {hardware()}; {loads}.\n"
        print(text, flush=True)
        (out / f"{part}.md").write_text(text, encoding="utf-8")
    print(f"Wrote {', '.join(f'{part}.md' for part in parts)} in {out}")
    return 0


def _check(arguments: argparse.Namespace, parts: list[str]) -> None:
    """Everything that could stop a later part, before an hour is spent on earlier ones."""
    for name, (least, most) in _RANGES.items():
        if not least <= getattr(arguments, name) <= most:
            raise InputError(f"--{name} must be from {least} to {most}")
    for part in parts:
        if part not in PARTS:
            raise InputError(f"unknown part {part!r} (valid: {', '.join(PARTS)})")
        require("ros" if PARTS[part][0].startswith("apps") else "gym")
        if part == "soak":
            require("monitor")
