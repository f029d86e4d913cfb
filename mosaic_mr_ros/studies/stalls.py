"""How often the stall detector doubts a healthy rig."""

import math

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.studies.report import Report
from mosaic_mr_ros.studies.runner import Study, stack
from mosaic_mr_ros.world.world import World

METHODS = ("default",)

_PLANTS = 20  # for each seed


def healthy_run(seed: int) -> dict[str, bool]:
    """A new agent on a random rig, whose goal changes after 5 s and whose load after 10 s."""
    random = np.random.default_rng(seed)
    inertia = 0.02 * 200 ** random.random()
    gravity = inertia * random.uniform(4, 30)
    agent = Agent(torque_limit=gravity * random.uniform(0.4, 2.5), max_speed=20, seed=seed)
    world = World(
        inertia=inertia,
        gravity=gravity,
        damping=inertia * random.uniform(0, 0.5),
        coulomb=gravity * random.choice([0, random.uniform(0, 0.07)]),
        rate=40,
        seed=seed,
        plugins=["wind", "delay", "encoder", "velocity_noise"],
        wind={"force": [0, gravity * random.uniform(-0.3, 0.5)], "every": 10},
        delay={"state": random.uniform(0, 0.05)},
        encoder={"step": math.tau / random.choice([1024, 2048, 4096, 2**20])},
        velocity_noise={"sd": random.choice([0, 0.1])},
    )
    goals, torque, eased = random.uniform(-1.5, 1.5, 2), 0.0, False
    for tick in range(300):
        reading = world.step(torque, 0.05)
        assert reading is not None
        _, angle, velocity, _ = reading
        torque = agent.act(angle, velocity, math.cos(angle - goals[int(tick >= 100)]))
        agent.learn()
        eased |= agent.easing
        if agent.stalled:
            break
    return {"stalled": agent.stalled, "eased": eased}


def run(study: Study) -> None:
    plants = len(study.seeds) * (2 if study.short else _PLANTS)
    result = stack(study.map(healthy_run, [(plant,) for plant in range(plants)]))
    report = Report(study, "False stalls")
    report.add("default", "healthy", "stalled", result["stalled"], at_most=0)
    report.add("default", "healthy", "eased_off", result["eased"])
    report.text(
        f"Of {plants} healthy plants, {result['stalled'].sum()} were taken to have stalled, and "
        f"{result['eased'].sum()} had their torque taken off as a test."
    )
    report.write()
