"""Four floats that compiled code handles in one instruction: a *quad*.

A quad behaves as a NumPy array of four floats, which stands in for it when the compiler is off:
``a + b``, ``a * 2.0``, ``a[k]``. The functions at the top say what the other operations do, and
the rest of this file tells Numba the instructions, which it cannot find by itself.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

Quad = Any


def empty_quads(n: int) -> np.ndarray:
    """An (n, 4) array for `load` and `store`, placed so that no row straddles two cache lines."""
    room = np.empty(4 * n + 3)
    skip = -room.ctypes.data % 32 // 8
    return room[skip : skip + 4 * n].reshape(n, 4)


def quad(a: float, b: float, c: float, d: float) -> Quad:
    """Put four numbers side by side."""
    return np.array([a, b, c, d], np.float64)


def four(a: float) -> Quad:
    """The same number four times."""
    return np.full(4, a, np.float64)


def load(quads: np.ndarray, i: int) -> Quad:
    """``quads[i]``."""
    return quads[i].copy()


def store(quads: np.ndarray, i: int, value: Quad) -> None:
    """``quads[i] = value``."""
    quads[i] = value


def add_to(quads: np.ndarray, i: int, value: Quad) -> None:
    """``quads[i] += value``."""
    quads[i] += value


def smaller(a: Quad, b: Quad) -> Quad:
    """The lesser of each pair; also of two numbers."""
    return np.where(a < b, a, b)


def larger(a: Quad, b: Quad) -> Quad:
    """The greater of each pair."""
    return np.where(a > b, a, b)


def if_at_most(a: Quad, limit: Quad, then: Quad, otherwise: Quad) -> Quad:
    """`then` where ``a <= limit``. Any of them may be a number."""
    return np.where(a <= limit, then, otherwise)


class _QuadType(types.Type):
    pass


_QUAD = _QuadType("quad")
_VECTOR = ir.VectorType(ir.DoubleType(), 4)
register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(function: Any, form: tuple, result: Any, code: Callable[..., Any]) -> None:
    """Compile `function` as `code`, which gets LLVM's builder and the arguments."""

    def result_for(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
        given = [kind for kind in (a, b, c, d) if kind is not None]
        return result if len(given) == len(form) and all(map(isinstance, given, form)) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = list(arguments)
        for k, kind in enumerate(signature.args):
            if isinstance(kind, types.Array):
                data = context.make_array(kind)(context, builder, values[k]).data
                values[k] = builder.bitcast(data, _VECTOR.as_pointer())
            elif isinstance(kind, types.Integer):
                values[k] = context.cast(builder, values[k], kind, types.intp)
        value = code(builder, *values)
        return context.get_dummy_value() if result is types.none else value

    type_callable(function)(lambda context: result_for)
    lower_builtin(function, *form)(lower)


def _pack(builder: Any, *numbers: Any) -> Any:
    vector = _VECTOR(ir.Undefined)
    for k, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, ir.IntType(32)(k))
    return vector


def _spread(builder: Any, value: Any) -> Any:
    return value if value.type == _VECTOR else _pack(builder, *[value] * 4)


def _load(builder: Any, quads: Any, i: Any) -> Any:
    return builder.load(builder.gep(quads, [i]), align=8)


def _store(builder: Any, quads: Any, i: Any, value: Any) -> None:
    builder.store(value, builder.gep(quads, [i]), align=8)


def _add_to(builder: Any, quads: Any, i: Any, value: Any) -> None:
    _store(builder, quads, i, builder.fadd(_load(builder, quads, i), value))


def _if_at_most(builder: Any, *values: Any) -> Any:
    a, limit, then, otherwise = (_spread(builder, value) for value in values)
    return builder.select(builder.fcmp_ordered("<=", a, limit), then, otherwise)


def _choice(test: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(test, a, b), a, b)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(_spread(builder, a), _spread(builder, b))


_Q, _F, _I, _A = _QuadType, types.Float, types.Integer, types.Array
_define(quad, (_F, _F, _F, _F), _QUAD, _pack)
_define(four, (_F,), _QUAD, _spread)
_define(load, (_A, _I), _QUAD, _load)
_define(store, (_A, _I, _Q), types.none, _store)
_define(add_to, (_A, _I, _Q), types.none, _add_to)
_define(smaller, (_Q, _Q), _QUAD, _choice("<"))
_define(smaller, (_F, _F), types.float64, _choice("<"))
_define(larger, (_Q, _Q), _QUAD, _choice(">"))
_define(if_at_most, (types.Type,) * 4, _QUAD, _if_at_most)
_define(operator.getitem, (_Q, _I), types.float64, ir.IRBuilder.extract_element)
for _operator, _name in {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}.items():
    for _form in (_Q, _Q), (_Q, _F), (_F, _Q):
        _define(_operator, _form, _QUAD, _arithmetic(_name))
