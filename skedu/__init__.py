"""Supervised learning as scikit-learn estimators, in Python you can read.

Import from the modules that scikit-learn has taught you: ``from skedu.svm import SVC``.
"""

from skedu._core.persistence import new_instance

__version__ = "0.1.0"
__all__ = ["new_instance"]
