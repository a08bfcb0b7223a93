"""Pickles that name only public classes and carry a format number."""

import pkgutil
from typing import Any

#: Raise this, and migrate in `Persistent.__setstate__`, when fitted state changes its meaning.
FORMAT_VERSION = 1
_FORMAT_KEY = "_skedu_format"


def new_instance(path: str) -> Any:
    """Create an empty object of a public class, for `pickle` to fill.

    Parameters
    ----------
    path : str
        The class, as in ``"skedu.svm:SVC"``.

    Returns
    -------
    object
        An instance on which ``__init__`` has not run.
    """
    try:
        cls = pkgutil.resolve_name(path)
    except (AttributeError, ModuleNotFoundError) as error:
        raise ValueError(
            f"The saved model needs {path}, which this skedu lacks. Upgrade skedu to load it."
        ) from error
    return cls.__new__(cls)


# Pickles refer to the function by its public name, so that this file is free to move.
new_instance.__module__ = "skedu"


class Persistent:
    """Base of every class that can end up in a pickled model."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        module = type(self).__module__
        if not module.startswith("skedu."):  # a user's subclass keeps its own path
            return super().__reduce_ex__(protocol)
        public_module = module.partition("._")[0]
        return new_instance, (f"{public_module}:{type(self).__name__}",), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), _FORMAT_KEY: FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop(_FORMAT_KEY)
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version}, but this skedu reads "
                f"formats up to {FORMAT_VERSION}. Upgrade skedu to load it."
            )
        vars(self).update(state)
