"""The code in README.md and CONTRIBUTING.md runs, and the manual leaves nothing out."""

import re
from pathlib import Path

from PIL import Image
from sklearn.utils.estimator_checks import check_estimator

from tests.discovery import public_objects

ROOT = Path(__file__).parents[1]


def run_code_of(document):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / document).read_text("utf-8"), re.DOTALL)
    names = {"__name__": __name__}
    exec(code, names)
    return code, names


def test_readme_prints_what_it_says_and_saves_a_picture(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code, _ = run_code_of("README.md")
    assert f"# {capsys.readouterr().out}" in code
    assert len(Image.open("penguins.png").getcolors(2**24)) > 100


def test_the_estimator_in_the_contributing_guide_passes_the_checks(monkeypatch):
    estimator = run_code_of("CONTRIBUTING.md")[1]["NearestMean"]
    monkeypatch.setitem(globals(), "NearestMean", estimator)  # where pickle will look for it
    check_estimator(estimator(), on_skip=None)


def test_api_reference_lists_everything_public():
    listed = {
        word for page in ROOT.glob("doc/api/*.rst") for word in page.read_text("utf-8").split()
    }
    assert {item.__name__ for item in public_objects()} <= listed
