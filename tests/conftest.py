import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collectstart(collector):
    """Make nbval compare tables and figures by their text. Pixels differ between machines."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)


def _find_data_directory(relative_path, required_entry):
    """Return a directory under RANKCAST_DATA, or skip the test if it lacks `required_entry`."""
    root = os.environ.get("RANKCAST_DATA")
    if not root or not Path(root, relative_path, required_entry).exists():
        pytest.skip(f"needs {required_entry}, which is found through RANKCAST_DATA")
    return Path(root, relative_path).resolve()


@pytest.fixture(scope="session")
def real_data():
    """The directory with bssr1/ and sd4/."""
    return _find_data_directory(".", "bssr1")


@pytest.fixture(scope="session")
def format_samples():
    """The directory of sample score files that lies beside the real data."""
    return _find_data_directory("../formats", "pyeer-examples")
