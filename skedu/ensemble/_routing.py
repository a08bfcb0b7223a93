"""Passing extra arguments of `fit` and `predict` on to an ensemble's members."""

from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from skedu.ensemble._inputs import take_rows


def is_routing() -> bool:
    """Whether scikit-learn's metadata routing is switched on."""
    return get_config()["enable_metadata_routing"]


def router(ensemble: Any, members: dict[str, tuple[Any, list[tuple[str, str]]]]) -> MetadataRouter:
    """Describe, for each named member, which of the ensemble's methods call which of its own."""
    routes = MetadataRouter(owner=ensemble)
    for name, (member, calls) in members.items():
        mapping = MethodMapping()
        for caller, callee in calls:
            mapping.add(caller=caller, callee=callee)
        routes.add(method_mapping=mapping, **{name: member})
    return routes


def route(
    ensemble: Any, caller: str, callee: str, names: list[str], params: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each named member's share of `params`. Without routing, all get `sample_weight` to fit."""
    params = {key: value for key, value in params.items() if value is not None}
    if params and is_routing():
        routed = process_routing(ensemble, caller, **params)
        return {name: dict(routed[name][callee]) for name in names}
    if extra := sorted(set(params) - ({"sample_weight"} if caller == "fit" else set())):
        raise ValueError(
            f"Passing {extra} to {type(ensemble).__name__}.{caller} is only supported if "
            "enable_metadata_routing=True, which sklearn.set_config sets."
        )
    return dict.fromkeys(names, params)


def for_rows(params: dict[str, Any], rows: Any, n_rows: int) -> dict[str, Any]:
    """Cut the arguments that have an entry for each row down to `rows`."""
    return {
        key: take_rows(value, rows) if _length(value) == n_rows else value
        for key, value in params.items()
    }


def _length(value: Any) -> int | None:
    if isinstance(value, list | tuple):
        return len(value)
    return value.shape[0] if getattr(value, "shape", ()) else None
