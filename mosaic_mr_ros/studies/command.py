"""`mosaic-mr study`: run an experiment and write its report."""

import argparse
from importlib import import_module
from pathlib import Path

from mosaic_mr_ros.core.errors import InputError

# Each is a module of this package with `METHODS` and `run(study)`, imported only when chosen.
# Its `VARIANTS`, if any, are methods that run only when named.
STUDIES = {
    "learning": "the default method against the optimum",
    "partner": "estimating a partner's torque and working with it",
    "signals": "encoder steps, noise and delay",
    "robustness": "random plants, rewards and changes, and two outside tasks",
    "stalls": "false stalls on 20 random healthy plants a seed",
    "realai": "the RealAIGym pendulum benchmark",
    "mechanisms": "cart-poles, rotary and double pendulums, and arms",
    "single": "Sugimoto et al. (2012), section 3.1",
    "collaborative": "Sugimoto et al. (2012), section 3.2",
    "cmrl": "Doya et al. (2003), section 2",
    "imitation": "Doya et al. (2003), section 3.2",
    "hierarchy": "Doya et al. (2003), section 3.1",
}
MAX_SEEDS = 10_000  # against a slip of the finger; a seed's second agent takes one above it


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "studies:\n" + "\n".join(f"  {n:15}{about}" for n, about in STUDIES.items())
    add = parser.add_argument
    add("name", choices=STUDIES, metavar="NAME", help="one of the studies below")
    add("--out", required=True, type=Path, metavar="DIR", help="name it again to resume")
    add("--methods", metavar="A,B", help="default: the study's usual ones")
    add("--seeds", type=int, default=10, metavar="N", help="run seeds 0 to N - 1 (default: 10)")
    add("--short", action="store_true", help="a shortened protocol, for a quick check")
    add("--jobs", type=int, default=-1, metavar="N", help="workers (default: one for each core)")
    add("--backend", choices=("loky", "threading", "dask"), default="loky", help="joblib's")
    add("--scheduler", metavar="ADDRESS", help="of a Dask cluster (default: start a local one)")


def run(arguments: argparse.Namespace) -> int:
    if not 1 <= arguments.seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be from 1 to {MAX_SEEDS}, not {arguments.seeds}")
    if arguments.jobs == 0:
        raise InputError("--jobs must not be 0")
    if arguments.scheduler and arguments.backend != "dask":
        raise InputError("--scheduler needs --backend dask")
    module = import_module(f"mosaic_mr_ros.studies.{arguments.name}")
    methods = _choose(arguments.methods, module.METHODS, getattr(module, "VARIANTS", ()))

    from mosaic_mr_ros.studies.runner import Study, workers  # keeps --help quick

    study = Study(arguments.name, methods, range(arguments.seeds), arguments.out, arguments.short)
    study.claim_folder()
    with workers(arguments.backend, arguments.jobs, arguments.scheduler):
        module.run(study)
    print((study.out / "report.md").read_text(encoding="utf-8"))
    print(f"Wrote report.md, summary.csv and the figures to {study.out}")
    return 0


def _choose(given: str | None, usual: tuple[str, ...], more: tuple[str, ...]) -> tuple[str, ...]:
    if given is None:
        return usual
    known = usual + more
    methods = tuple(dict.fromkeys(word.strip() for word in given.split(",") if word.strip()))
    if not methods or set(methods) - set(known):
        raise InputError(f"--methods {given!r}: this study has {', '.join(known)}")
    return methods
