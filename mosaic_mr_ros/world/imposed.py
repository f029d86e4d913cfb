"""Plugins that act for one trial of an experiment, beside those that a world lists."""

from typing import Any, Self

from pydantic import Field, ValidationError

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.world.plugin import Plugin


class Imposed(Schema):
    """Each plugin takes the place of a listed one of its name. None leaves that place empty."""

    trial: int = Field(0, ge=0)  # another number starts the same plugins afresh
    plugins: dict[str, dict[str, Any] | None] = Field({}, max_length=64)

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise InputError(f"imposed: {error.errors()[0]['msg']}") from None


class Restarted(Plugin):
    """Shows a plugin the time since `start`, so that its scripts count from there."""

    def __init__(self, plugin: Plugin, start: float) -> None:
        self._plugin, self._start = plugin, start

    def act(self, scene: Any) -> None:
        self._shifted(self._plugin.act, scene)

    def act_on_chain(self, scene: Any) -> None:
        self._shifted(self._plugin.act_on_chain, scene)

    def sense(self, reading: Any) -> Any:
        return self._plugin.sense(reading)

    def sense_chain(self, reading: Any) -> Any:
        return self._plugin.sense_chain(reading)

    def _shifted(self, act: Any, scene: Any) -> None:
        time, scene.time = scene.time, scene.time - self._start
        act(scene)
        scene.time = time
