"""The hardware and versions that the figures belong to."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

import joblib

import bosky

PACKAGES = {
    "chimeraboost",
    "lightgbm",
    "numba",
    "numpy",
    "pandas",
    "scikit-learn",
    "scikit-learn-intelex",
    "xgboost",
    "xgboost-cpu",
    "ydf",
}


def describe_machine() -> dict[str, str]:
    # Arm processors give no model name.
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    installed = {found.name.replace("_", "-"): found.version for found in distributions()}
    versions = {name: version for name, version in installed.items() if name in PACKAGES}
    return {
        "Processor": " ".join([*models[:1], platform.machine()]),
        "Usable cores": str(joblib.cpu_count()),
        "Memory": f"{memory / 2**30:.0f} GiB",
        "Python": platform.python_version(),
        "bosky": bosky.__version__,
        **dict(sorted(versions.items())),
    }
