"""Makes the name of a public class, in backticks on any page, a link to its reference."""

from docutils import nodes
from sphinx.util.nodes import make_refnode


def link_classes(app, doctree, page):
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


def setup(app):
    app.connect("doctree-resolved", link_classes)
    return {"parallel_read_safe": True}
