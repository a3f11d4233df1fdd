"""The Jinja settings that every template shares."""

from typing import Any

from jinja2 import Environment, StrictUndefined


def environment(**settings: Any) -> Environment:
    """An undefined name is an error, and values are escaped as HTML unless `autoescape` is turned off."""
    settings = {"autoescape": True, "trim_blocks": True, "lstrip_blocks": True} | settings
    return Environment(undefined=StrictUndefined, **settings)
