"""What learning costs in reward and in CPU time, beside SAC."""

import numpy as np

from mosaic_mr_ros.studies.bench import players
from mosaic_mr_ros.studies.bench.episodes import TRIALS, Curve, evaluate, play
from mosaic_mr_ros.studies.bench.rows import Options, Row
from mosaic_mr_ros.world.environment import PendulumEnvironment

CAP = 300  # trials; a learner that is not good by then is charged its time so far


def learning(options: Options) -> list[Row]:
    optimum, seeds = evaluate(players.optimal), range(options.seeds)
    ours = np.array([_costs(players.learning_curve(seed, optimum, CAP), optimum) for seed in seeds])
    peer: list[float | None] = [None] * 4
    if options.peers:
        from mosaic_mr_ros.studies.bench import sac

        print("Training SAC, for 3 to 10 minutes a seed.", flush=True)
        costs = [_costs(sac.learning_curve(seed, optimum, CAP), optimum) for seed in seeds]
        peer = np.mean(costs, axis=0).tolist()
    lost, cpu, trials, reached = ours.mean(axis=0).tolist()
    return [
        Row(
            f"reward lost over the first {TRIALS} trials", "", lost, peer[0], "SAC", times_less=100
        ),
        Row("CPU time until 95% in all contexts", "s", cpu, peer[1], "SAC", times_less=200),
        Row("trials until then", "", trials, peer[2], "SAC"),
        Row(f"share of seeds there within {CAP} trials", "", reached, peer[3], "SAC"),
    ]


def lost_reward(curve: Curve) -> float:
    """Against the optimum, trial by trial on the same context and start."""
    environment = PendulumEnvironment()
    environment.reset(seed=0)
    lost = 0.0
    for trial in curve.trials[:TRIALS]:
        start = {key: trial[key] for key in ("wind", "goal", "angle")}
        lost += play(environment, players.optimal, start)["return"] - trial["return"]
    return lost


def _costs(curve: Curve, optimum: list[float]) -> tuple[float, float, float, float]:
    good = curve.first_good(optimum)
    if good is None:
        return lost_reward(curve), curve.cpu, len(curve.trials), 0.0
    return lost_reward(curve), good["cpu"], good["trials"], 1.0
