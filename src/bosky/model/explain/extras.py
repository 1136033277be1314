"""Libraries that bosky does not depend on, and imports only for the calls that need them."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def import_extra(module: str, purpose: str, requirement: str) -> Any:
    package = module.partition(".")[0]
    if find_spec(package) is None:
        raise ModuleNotFoundError(
            f"{purpose} needs {package}: pip install {requirement}", name=package
        )
    return import_module(module)
