import numpy as np
import pytest

from skedu._core import params


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        (params.real(above=0), [1, 1e-300, np.float32(2)], [0, np.inf, np.nan, True, "1", None]),
        (params.real(above=0, at_most=np.inf), [np.inf], [-np.inf, np.nan]),
        (params.real(at_least=0, below=1), [0, 0.5], [1, -1e-9]),
        (params.integer(at_least=1), [1, np.int8(3)], [0, 1.0, True]),
        (params.one_of("a", None), ["a", None], ["b", np.array(["a", "a"]), []]),
        (params.N_JOBS, [-1, 2, None], [0, 1.5]),
        (params.has_methods("append"), [[]], [list, ()]),
    ],
)
def test_rules(rule, good, bad):
    for value in good:
        rule.check("p", value, "Model")
    for value in bad:
        with pytest.raises(ValueError, match="The 'p' parameter of Model must be"):
            rule.check("p", value, "Model")
