"""A pendulum's agent and a chain's have one interface."""

import inspect
import pickle

import numpy as np
import pytest

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.chain_agent import ChainAgent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.pendulum_agent import PendulumAgent
from mosaic_mr_ros.core.physical import Physical

CHAIN = {"joints": {"arm": {"torque_limit": 1, "max_speed": 9}, "pole": {"max_speed": 20}}}
KINDS = {
    "pendulum": (PendulumAgent, {"torque_limit": 2.0}, 3.0),
    "chain": (ChainAgent, CHAIN, [0.0, 3.0]),
}
PUBLIC = sorted({n for kind in (PendulumAgent, ChainAgent) for n in dir(kind) if n[0] != "_"})


@pytest.mark.parametrize("kind", KINDS)
def test_every_public_attribute_of_either_agent_works_on_both(kind, tmp_path):
    expected, settings, position = KINDS[kind]
    agent, saved, written = Agent(**settings), tmp_path / "agent.npz", tmp_path / "agent.yaml"
    agent.save(saved)
    written.write_text(repr(settings))
    arguments = {
        "act": (position, None, 0.0),
        "add_forward_model": (Physical(1.0, 9.0),),
        "from_yaml": (written,),
        "has_learnt_since": (agent.snapshot(),),
        "load": (saved,),
        "save": (saved,),
    }
    found = {}
    for name in PUBLIC:
        value = getattr(agent, name)
        if (kind, name) == ("chain", "add_forward_model"):
            with pytest.raises(InputError, match="this agent has joints"):
                value(*arguments[name])
        else:
            found[name] = value(*arguments.get(name, ())) if inspect.ismethod(value) else value
    copies = [found[name] for name in ("from_yaml", "load", "with_settings")]
    for each in (agent, *copies, pickle.loads(pickle.dumps(agent))):
        assert type(each) is expected and isinstance(each, Agent)
    assert not np.any(found["act"])
    assert [found[name] for name in ("easing", "held", "stalled", "torque_reversed")] == [False] * 4
    assert found["resting_angle"] is found["resting_positions"] is None
