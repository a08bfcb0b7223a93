"""A namesake has scikit-learn's public face, except where the manual lists a difference.

There is no list of exceptions here: a name that differs must appear, in backticks, in its family's
part of doc/differences.rst.
"""

import functools
import importlib
import inspect
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpydoc.docscrape import NumpyDocString
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from tests.system.support import (
    allow_short_fits,
    counts_task,
    every_estimator,
    is_multiclass,
    quick_instance,
)

pytestmark = allow_short_fits

DOC = Path(__file__).parents[2] / "doc"


def family(cls):
    return cls.__module__.split(".")[1]


def namesake(cls):
    try:
        return getattr(importlib.import_module(f"sklearn.{family(cls)}"), cls.__name__, None)
    except ModuleNotFoundError:
        return None


every_namesake = every_estimator(lambda estimator: namesake(type(estimator)) is not None)


def not_listed(cls, names):
    """Those of the names that the page of differences does not mention for this family."""
    text = (DOC / "differences.rst").read_text(encoding="utf-8")
    for path in (DOC / "differences").iterdir():
        part = path.read_text(encoding="utf-8")
        title = part.partition("\n")[0].lower()
        if family(cls) in f"{path.name} {title}" or f"`{cls.__name__}`" in part:
            text += part
    listed = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", text.replace("``", "`")))))
    return sorted(set(names) - listed)


def parameters(function):
    return inspect.signature(function).parameters


def current_parameters(cls):
    return {name: p for name, p in parameters(cls).items() if p.default != "deprecated"}


@functools.cache
def fitted_pair(cls, n_classes):
    ours = quick_instance(cls)
    X, y = counts_task(ours, n_classes=n_classes)
    kept = (
        "estimators",
        "n_estimators",
        "hidden_layer_sizes",
        "max_iter",
        "random_state",
        "voting",
    )
    theirs = namesake(cls)(**{k: getattr(ours, k) for k in kept if k in parameters(namesake(cls))})
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(X, y)
    return ours.fit(X, y), theirs, X


def public_face(estimator):
    """Its methods and fitted attributes, and whatever else it documents as an attribute."""
    documented = [entry.name for entry in NumpyDocString(inspect.getdoc(estimator))["Attributes"]]
    face = {}
    for name in dir(estimator):
        with warnings.catch_warnings(record=True, action="always") as deprecations:
            if name.startswith("_") or not hasattr(estimator, name) or deprecations:
                continue
        value = getattr(estimator, name)
        if inspect.isroutine(value) or name.endswith("_") or name in documented:
            face[name] = value
    return face


def test_the_page_includes_every_family():
    included = re.findall(r"include:: differences/(\S+)", (DOC / "differences.rst").read_text())
    assert sorted(included) == sorted(path.name for path in (DOC / "differences").iterdir())


@every_namesake
def test_parameters(cls):
    ours, theirs = parameters(cls), current_parameters(namesake(cls))
    assert not not_listed(cls, theirs.keys() - ours.keys()), "missing"
    assert not not_listed(cls, ours.keys() - parameters(namesake(cls)).keys()), "added"
    changed = [name for name in ours.keys() & theirs if ours[name].default != theirs[name].default]
    assert not not_listed(cls, changed), "with another default"

    by_position = [name for name, p in theirs.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    inspect.signature(cls).bind(*by_position)
    assert list(ours)[: len(by_position)] == by_position


@every_namesake
def test_methods_and_attributes(cls):
    ours, theirs = (public_face(estimator) for estimator in fitted_pair(cls, 2)[:2])
    assert not not_listed(cls, theirs.keys() - ours.keys())
    for name in ours.keys() & theirs:
        if inspect.ismethod(theirs[name]):
            wanted = [k for k, p in parameters(theirs[name]).items() if p.kind is not p.VAR_KEYWORD]
            assert list(parameters(ours[name]))[: len(wanted)] == wanted, name


#: Their shapes depend on the solution, such as on which rows are support vectors.
SIZED_BY_THE_FIT = ("support_", "support_vectors_", "dual_coef_")


def layout(name, value):
    if not isinstance(value, np.ndarray | np.generic | int | float):
        return "object"
    return np.ndim(value) if name in SIZED_BY_THE_FIT else np.shape(value)


@pytest.mark.parametrize("n_classes", [2, 3])
@every_namesake
def test_shapes_of_attributes_and_outputs(cls, n_classes):
    if is_classifier(quick_instance(cls)) and not is_multiclass(quick_instance(cls)):
        n_classes = 2
    ours, theirs, X = fitted_pair(cls, n_classes)
    our_face, their_face = public_face(ours), public_face(theirs)
    different = []
    for name in our_face.keys() & their_face:
        found, wanted = our_face[name], their_face[name]
        if name.startswith(("predict", "decision_function", "transform", "apply")):
            with np.errstate(divide="ignore"):
                found, wanted = found(X), wanted(X)
            assert layout(name, found) == layout(name, wanted), name
        elif wanted is not None and layout(name, found) != layout(name, wanted):
            different.append(name)
    assert not not_listed(cls, different)


@every_namesake
def test_takes_the_same_kinds_of_data(cls):
    def abilities(estimator):
        tags = get_tags(estimator)
        labels = tags.classifier_tags
        return {
            "sparse X": tags.input_tags.sparse,
            "gaps": tags.input_tags.allow_nan,
            "several outputs": tags.target_tags.multi_output,
            "several classes": labels is not None and labels.multi_class,
            "several labels": labels is not None and labels.multi_label,
        }

    ours, theirs = map(abilities, fitted_pair(cls, 2)[:2])
    assert [name for name in theirs if theirs[name] and not ours[name]] == []
