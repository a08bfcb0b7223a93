"""Models that an earlier skedu saved still load and predict the same."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from skedu._core import persistence
from skedu.naive_bayes import GaussianNB
from tests.saved_models.save import CURRENT_FOLDER, cases
from tests.system.support import allow_short_fits, output

every_file = pytest.mark.parametrize(
    "path",
    sorted(Path(__file__).parent.glob("format_*/*.pickle")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)


class StableUnpickler(pickle.Unpickler):
    """Refuses the classes whose pickles may not outlive an upgrade."""

    def find_class(self, module, name):
        is_public = module.startswith("skedu") and "._" not in f"{module}.{name}"
        is_container = (module, name) == ("sklearn.utils._bunch", "Bunch")
        assert is_public or is_container or module.startswith(("numpy", "scipy.sparse", "builtins"))
        return super().find_class(module, name)


def test_every_estimator_has_a_small_file_in_the_current_format():
    sizes = {path.stem: path.stat().st_size for path in CURRENT_FOLDER.glob("*.pickle")}
    assert sizes.keys() == cases().keys(), "run python -m tests.saved_models.save"
    assert max(sizes.values()) < 20_000


@allow_short_fits
@pytest.mark.filterwarnings("error::sklearn.exceptions.InconsistentVersionWarning")
@every_file
def test_saved_model_predicts_what_it_did(path):
    saved = StableUnpickler(io.BytesIO(path.read_bytes())).load()
    model, rows = saved["model"], saved["rows"]
    assert type(model).__name__ == path.stem.partition("-")[0]
    assert_allclose(output(model, rows), saved["output"], rtol=1e-9, atol=1e-12)
    assert repr(clone(model)) == repr(model)
    if hasattr(model, "partial_fit"):  # and it goes on learning
        model.partial_fit(rows, np.arange(rows.shape[0]) % 2)
        assert not np.allclose(output(model, rows), saved["output"], rtol=1e-9, atol=0)


def test_model_from_a_newer_skedu_gets_a_clear_error(monkeypatch):
    newer = persistence.FORMAT_VERSION + 1
    with monkeypatch.context() as patch:
        patch.setattr(persistence, "FORMAT_VERSION", newer)
        saved = pickle.dumps(GaussianNB())
    with pytest.raises(ValueError, match=rf"GaussianNB was saved in format {newer}.*Upgrade skedu"):
        pickle.loads(saved)


def test_estimator_that_this_skedu_lacks_gets_a_clear_error():
    saved = pickle.dumps(GaussianNB()).replace(b"GaussianNB", b"StudentsNB")
    with pytest.raises(ValueError, match=r"needs skedu\.naive_bayes:StudentsNB.*Upgrade skedu"):
        pickle.loads(saved)
