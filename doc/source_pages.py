"""A page for each source file, and links to definitions in them that survive edits.

``:source:`svm._dual.Dual.gap``` links to the line where that definition is now, and
``:source:`svm._dual``` to the file. A name that no longer exists fails the build.
"""

import inspect
import pkgutil
from pathlib import Path

from docutils import nodes
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.pycode import ModuleAnalyzer
from sphinx.util.docutils import SphinxRole

import skedu

PACKAGE = Path(skedu.__file__).parent
FILES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in sorted(PACKAGE.rglob("*.py"))
}


def url(module, line, depth):
    return f"{'../' * depth}source/{module}.html" + (f"#line-{line}" if line else "")


class SourceRole(SphinxRole):
    def run(self):
        module = max((m for m in FILES if f"{self.text}.".startswith(f"{m}.")), key=len, default="")
        name, lines = self.text[len(module) + 1 :], {}
        if module:
            self.env.note_dependency(str(FILES[module]))
            analyzer = ModuleAnalyzer.for_string(FILES[module].read_text("utf-8"), module)
            analyzer.analyze()
            lines = {"": 0} | {tag: first for tag, (_, first, _) in analyzer.tags.items()}
        if name not in lines:
            error = self.inliner.reporter.error(f"skedu has no {self.text}", line=self.lineno)
            return [self.inliner.problematic(self.rawtext, self.rawtext, error)], [error]
        text = nodes.literal(text=name or FILES[module].name)
        target = url(module, lines[name], self.env.docname.count("/"))
        return [nodes.reference("", "", text, refuri=target, reftitle=f"skedu.{self.text}")], []


def linkcode_resolve(domain, info):
    """The target of a "[source]" link in api/generated."""
    try:
        definition = inspect.unwrap(pkgutil.resolve_name(f"{info['module']}:{info['fullname']}"))
        path, line = Path(inspect.getsourcefile(definition)), inspect.getsourcelines(definition)[1]
    except (AttributeError, TypeError, OSError):  # an attribute, or a generated method
        return None
    return next((url(module, line, 2) for module in FILES if FILES[module] == path), None)


def pages(app):
    formatter = HtmlFormatter(linespans="line")
    for module, path in FILES.items():
        title = path.relative_to(PACKAGE.parent).as_posix()
        code = highlight(path.read_text("utf-8"), PythonLexer(), formatter)
        body = f'<h1>{title}</h1><div class="source-file">{code}</div>'
        yield f"source/{module}", {"title": title, "body": body}, "page.html"


def setup(app):
    app.add_role("source", SourceRole())
    app.connect("html-collect-pages", pages)
    return {"parallel_read_safe": True}
