"""Support vector machines."""

from skedu.svm._linear_svc import LinearSVC
from skedu.svm._svc import SVC
from skedu.svm._svr import SVR

__all__ = ["SVC", "SVR", "LinearSVC"]
