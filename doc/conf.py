"""Sphinx settings for the manual. It builds and displays without a network."""

import sys
from pathlib import Path

import skedu

sys.path.insert(0, str(Path(__file__).parent))

from source_pages import linkcode_resolve  # noqa: F401

project = "skedu"
release = skedu.__version__
copyright = "2027, the skedu developers"

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.linkcode",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
    "numpydoc",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
    "benchmark_page",
    "references",
    "source_pages",
]
exclude_patterns = ["_build", "_templates", "**/sg_execution_times.rst", "sg_execution_times.rst"]
templates_path = ["_templates"]
default_role = "literal"
smartquotes = False  # a parameter's "value" must survive copying
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
copybutton_prompt_text = r">>> |\.\.\. "
copybutton_prompt_is_regexp = True

html_theme = "pydata_sphinx_theme"
html_title = "skedu"
html_static_path = ["_static"]
html_css_files = ["skedu.css"]
html_show_sourcelink = False
html_sidebars = {page: [] for page in ("index", "lectures", "benchmarks", "source/**")}
html_theme_options = {
    "navbar_align": "left",
    "secondary_sidebar_items": {"guide/*": ["page-toc"], "api/generated/*": ["page-toc"]},
}

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "backreferences_dir": "backreferences",
    "doc_module": ("skedu",),
    "reference_url": {"skedu": None},
    "subsection_order": "gallery_setup.section_order",
    "within_subsection_order": "gallery_setup.page_order",
    "minigallery_sort_order": "gallery_setup.place",
    "image_scrapers": ("gallery_setup.save_animations", "matplotlib"),
    "thumbnail_size": (560, 320),
    "capture_repr": (),
    "nested_sections": False,
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
}
