"""Writes api.md, beside this file, from the public names' signatures and docstrings: `python docs/make_api.py`.

It reads the source and not the objects, so annotations appear as they were written, under any version of Python.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import shapewave as sw
import shapewave.torch as swt
from shapewave import examples

PAGE = Path(__file__).with_name("api.md")
WIDTH = 100
TOPICS = {
    "geometry": "Shapes, boundaries and transforms",
    "io": "Files",
    "wave": "The wave",
    "contouring": "Zero phase",
    "normals": "Normals",
    "reconstruction": "Reconstruction and distance",
    "registration": "Aligning",
    "inspection": "Inspection",
    "spaces": "Collections",
    "pictures": "Pictures",
    "torch": "PyTorch",
    "errors": "Errors and warnings",
    "examples": "Example shapes",
}
STREAMED = {"reconstruct": "reconstruction", "estimate_normals": "normals", "compare": "inspection"}
OPERATORS = {"__call__", "__len__", "__add__", "__sub__", "__mul__", "__matmul__", "__neg__", "__truediv__"}
HEAD = """# API reference

`python docs/make_api.py` writes this page from the source. Names are those of `import shapewave as sw`,
`from shapewave import examples` and `import shapewave.torch as swt`.

`Floats`, `Ints`, `Bools`, `Complexes` and `Array` are NumPy arrays. A `Tensorial` is a tensor or a list of them, and a
`TensorLike` may also be an array or a number. Wherever a `Shape` is taken, so are `Curves`, a
`Mesh`, an (n, d) array of bare points, or
[another library's object](formats/scans.md#other-libraries). `workers` is the number of cores to
use: by default, or with -1, all. Input that cannot be used raises [`InputError`](#inputerror).
"""


def public_names() -> dict[str, Any]:
    named: dict[str, Any] = {name: getattr(sw, name) for name in sw.__all__ if name != "examples"}
    named |= {
        f"examples.{name}": item
        for name, item in inspect.getmembers(examples, inspect.isfunction)
        if item.__module__ == examples.__name__ and not name.startswith("_")
    }
    return named | {f"swt.{name}": getattr(swt, name) for name in swt.__all__}


def page() -> str:
    named = public_names()
    groups: dict[str, list[str]] = {layer: [] for layer in TOPICS}
    for name in sorted(named, key=str.lower):
        groups[STREAMED.get(name) or named[name].__module__.split(".")[1]].append(name)
    index, entries = ["| topic | names |", "|---|---|"], []
    for layer, names in groups.items():
        links = ", ".join(f"[`{name}`](#{name.lower().replace('.', '')})" for name in names)
        index.append(f"| {TOPICS[layer]} | {links} |")
        entries += [f"## {TOPICS[layer]}", *(part for name in names for part in entry(name, named[name]))]
    return "\n\n".join([HEAD.strip(), "\n".join(index), *filter(None, entries)]) + "\n"


def entry(name: str, item: Any) -> Iterator[str]:
    yield f"### {name}"
    node = definition(item)
    if isinstance(node, ast.FunctionDef):
        yield block(signature(name, node))
        yield markdown(node)
        return
    members = own_and_inherited(item)
    if isinstance(constructor := members.get("__init__"), ast.FunctionDef):
        yield block(signature(name, constructor))
    elif has_parameters(item, node):
        yield block(signature(name, constructor_of(node)))
    yield markdown(node)
    if bases := [f"`{base.__name__}`" for base in item.__bases__ if issubclass(base, BaseException)]:
        yield f"A kind of {' and '.join(bases)}."
    if bases := [f"[`{base.__name__}`](#{base.__name__.lower()})" for base in item.__bases__ if public(base)]:
        yield f"It also has the members of {' and '.join(bases)}."
    if shown := [member(key, node) for key, node in members.items() if key[0] != "_" or key in OPERATORS]:
        yield from ("**Members**", "\n".join(shown))


def markdown(node: ast.FunctionDef | ast.ClassDef) -> str:
    """A NumPy-style docstring, with each section as a list or a block of code."""
    summary, *sections = re.split(r"\n\n(\w+)\n-+\n", ast.get_docstring(node) or "")
    parts = [summary]
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{text}\n```")
        else:
            parts += [f"**{title}**", re.sub(r"^(\S.*)\n +", r"- `\1`: ", text, flags=re.MULTILINE)]
    return "\n\n".join(parts)


def has_parameters(kind: type, node: ast.ClassDef) -> bool:
    return is_dataclass(kind) and "\nParameters\n" in (ast.get_docstring(node) or "")


def constructor_of(node: ast.ClassDef) -> ast.FunctionDef:
    """A dataclass's, from its fields."""
    fields = [ast.unparse(field) for field in node.body if isinstance(field, ast.AnnAssign)]
    return ast.parse(f"def __init__({', '.join(fields).replace('_: KW_ONLY', '*')}): ...").body[0]


def definition(item: Any) -> ast.FunctionDef | ast.ClassDef:
    node = ast.parse(inspect.getsource(item)).body[0]
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    return node


def public(kind: type) -> bool:
    return getattr(sw, kind.__name__, None) is kind


def own_and_inherited(kind: type) -> dict[str, ast.FunctionDef | ast.AnnAssign]:
    """Fields and methods, with those of base classes that have no entry of their own."""
    found: dict[str, ast.FunctionDef | ast.AnnAssign] = {}
    for base in kind.__bases__:
        if base.__module__.startswith("shapewave.") and not public(base):
            found |= own_and_inherited(base)
    for node in definition(kind).body:
        if isinstance(node, ast.FunctionDef):
            found[node.name] = node
        elif isinstance(node, ast.AnnAssign):
            found[ast.unparse(node.target)] = node
    return found


def member(name: str, node: ast.FunctionDef | ast.AnnAssign) -> str:
    if isinstance(node, ast.AnnAssign):
        return f"- `{name}: {ast.unparse(node.annotation)}`"
    decorators = " ".join(map(ast.unparse, node.decorator_list))
    if "property" in decorators and node.returns:
        head = f"`{name}: {ast.unparse(node.returns)}`"
    else:
        head = "class method " * ("classmethod" in decorators) + f"`{signature(name, node)}`"
    if text := markdown(node):
        head += "\\\n" + textwrap.indent(text, "  ")
    return f"- {head}"


def signature(name: str, node: ast.FunctionDef) -> str:
    node.args.args = [argument for argument in node.args.args if argument.arg not in ("self", "cls")]
    if node.args.kwonlyargs and node.args.kwonlyargs[-1].arg.startswith("_"):
        del node.args.kwonlyargs[-1], node.args.kw_defaults[-1]
    returns = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    arguments = ast.unparse(node.args).replace("=", " = ")
    return f"{name}({arguments}){returns}"


def block(line: str) -> str:
    """Wrapped between arguments only."""
    unbroken = re.sub(r",\0(?=\*|\w+:)", ", ", line.replace(" ", "\0"))
    wrapped = textwrap.fill(unbroken, WIDTH, subsequent_indent="    ", break_long_words=False)
    return "```text\n" + wrapped.replace("\0", " ") + "\n```"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
