"""Which words of the manual are links."""

import re

from docutils import nodes
from docutils.utils import get_source_line
from sphinx.util.nodes import make_refnode


def link_classes(app, doctree, page):
    """The name of a public class, in backticks on any page, leads to its reference."""
    classes = {
        name.rpartition(".")[2]: entry
        for name, entry in app.env.domains.python_domain.objects.items()
        if entry.objtype == "class" and not entry.aliased
    }
    for literal in list(doctree.findall(nodes.literal)):
        entry = classes.get(literal.astext())
        if entry and entry.docname != page and not isinstance(literal.parent, nodes.reference):
            link = make_refnode(app.builder, page, entry.docname, entry.node_id, literal.deepcopy())
            literal.parent.replace(literal, link)


def unlink_borrowed(app, env, reference, text):
    """Docstrings inherited from scikit-learn refer to its manual, which is not at hand offline."""
    return text if "docstring of sklearn." in (get_source_line(reference)[0] or "") else None


def unlink_shapes(app, what, name, item, options, lines):
    """In "of shape (n_features_in_,)", reST would take the last underscore for a link."""
    lines[:] = [
        re.sub(r"_(?=[,)])", r"\\_", line) if "of shape" in line else line for line in lines
    ]


def setup(app):
    app.connect("autodoc-process-docstring", unlink_shapes, priority=900)
    app.connect("missing-reference", unlink_borrowed)
    app.connect("doctree-resolved", link_classes)
    return {"parallel_read_safe": True}
