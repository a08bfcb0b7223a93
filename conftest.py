"""Settings that must be in place before any test imports SciPy or matplotlib."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # without it, check_estimator skips a check
os.environ["MPLBACKEND"] = "Agg"
