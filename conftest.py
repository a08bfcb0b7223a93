"""Settings that must be in place before any test imports SciPy or matplotlib."""

import os
import signal

os.environ["SCIPY_ARRAY_API"] = "1"  # without it, check_estimator skips a check
os.environ["MPLBACKEND"] = "Agg"

# A shell starts background jobs with Ctrl-C ignored, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
