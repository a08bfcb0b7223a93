import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets that SKEDU_DATA names."""
    folder = os.environ.get("SKEDU_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data sets: set SKEDU_DATA to their folder")
    return Path(folder)


@pytest.fixture(scope="session")
def real_data(data_dir):
    """Load `name` as shuffled float (X, y), cut to `n_rows`."""
    from benchmarks.data import load_real

    return lambda name, n_rows=None: load_real(data_dir, name, n_rows)
