import subprocess
import sys


def test_a_cached_function_follows_a_change_in_its_callee(tmp_path):
    header = "from skedu._core.jit import jit\n"
    (tmp_path / "outer.py").write_text(
        header + "from inner import g\n@jit\ndef f(x): return g(x)\n"
    )
    script = (
        f"import sys; sys.path.append({str(tmp_path)!r}); from outer import f;"
        "print(f(1), sum(f._cache_hits.values()))"
    )

    def run(body):
        (tmp_path / "inner.py").write_text(header + f"@jit\ndef g(x): return {body}\n")
        return subprocess.check_output([sys.executable, "-B", "-c", script], text=True).split()

    assert run("x + 1") == ["2", "0"]
    assert run("x + 1") == ["2", "1"]
    assert run("x + 2") == ["3", "0"]
