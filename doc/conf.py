"""Sphinx settings for the manual."""

import skedu

project = "skedu"
release = skedu.__version__
copyright = "2027, the skedu developers"

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.viewcode",
    "numpydoc",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
default_role = "literal"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator"}
numpydoc_show_class_members = False

html_theme = "pydata_sphinx_theme"
html_title = "skedu"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "backreferences_dir": "backreferences",
    "doc_module": ("skedu",),
    "download_all_examples": False,
}
