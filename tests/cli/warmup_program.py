"""Runs `mccws warmup` and then other commands without the libraries that mccws-lite omits, and prints what happened."""

import ast
import io
import json
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

import mccws
from mccws.system.optional_libraries import EXTRA_BY_LIBRARY

sys.modules |= dict.fromkeys(EXTRA_BY_LIBRARY.keys() - {"pydantic"})  # typer depends on pydantic.

from mccws.cli import main  # noqa: E402
from mccws.jit.decorators import ENTRY_POINTS  # noqa: E402


def run_command(command):
    """Return 0 or the error message."""
    sys.argv = ["mccws", *command.split()]
    try:
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            main()
    except SystemExit as error:
        return error.code


def list_signatures():
    return {f"{kernel.__name__}{signature}" for kernel in ENTRY_POINTS for signature in kernel.signatures}


def find_python_references(node):
    """Yield the names that the code under `node` reads outside compiled functions."""
    if isinstance(node, ast.Name):
        yield node.id
    elif not any("jit" in ast.unparse(decorator) for decorator in getattr(node, "decorator_list", ())):
        for child in ast.iter_child_nodes(node):
            yield from find_python_references(child)


def find_unreached_kernels():
    """Find the entry points without a signature that Python code calls, in the modules that import in mccws-lite."""
    root, unreached = Path(mccws.__file__).parent, set()
    for path in root.glob("*/**/*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        if parts[0] in ("training", "encoders"):
            continue
        try:
            members = vars(import_module(".".join(("mccws", *parts))))
        except ImportError:
            continue
        kernels = {name: value for name, value in members.items() if any(value is kernel for kernel in ENTRY_POINTS)}
        names = kernels.keys() & {*find_python_references(ast.parse(path.read_bytes()))} if kernels else ()
        unreached |= {kernels[name].__name__ for name in names if not kernels[name].signatures}
    return sorted(unreached)


def call_adapter():
    from mccws import jieba
    from mccws.jieba import analyse

    for text in ("", "好", "把文件传到青禾云盘", "见www.example.org"):
        jieba.lcut(text), jieba.lcut_for_search(text), list(jieba.tokenize(text)), analyse.extract_tags(text)
        jieba.add_word(f"{text}云盘")


def call_train():
    namespace = {}
    exec("from mccws import *", namespace)
    try:
        namespace["train"]("sample", "model")
    except mccws.MccwsError as error:
        return str(error)


statuses, signatures = {"warmup": run_command("warmup")}, list_signatures()
report = {"unreached": find_unreached_kernels(), "train": call_train()}
call_adapter()
statuses |= {command: run_command(command) for command in json.load(sys.stdin)}
print(json.dumps(report | {"statuses": statuses, "new_signatures": sorted(list_signatures() - signatures)}))
