"""Write api.md from the docstrings: python docs/make_api.py"""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import leapfit as lf

HEADER = """# API reference

`python docs/make_api.py` writes this page from the docstrings. `lf` is `import leapfit as lf`.
"""
SECTION = re.compile(r"(?m)^(\w[\w ]*)\n-{3,}\n")
FIELD = re.compile(r"(?m)^(\S.*?)(?: : (.*))?$((?:\n +.*)*)")


def markdown(docstring: str) -> str:
    """A NumPy-style docstring, with its sections of fields as lists."""
    summary, *sections = SECTION.split(docstring.replace("``", "`"))
    parts = [re.sub(r"(?ms)^(=+  =+\n.*\n=+  =+)$", r"```text\n\1\n```", summary.strip())]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            body = f"```pycon\n{body.strip()}\n```"
        elif title != "Notes":
            body = "\n".join(field(*match) for match in FIELD.findall(body))
        parts += [f"{title}:", body.strip()]
    return "\n\n".join(parts)


def field(name: str, kind: str, text: str) -> str:
    return f"- `{name}`" + f" ({kind})" * bool(kind) + f": {' '.join(text.split())}" * bool(text)


def signature(function: Any) -> str:
    """Without annotations, as the docstring gives the types."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return re.sub(r"=<.*?>", "=...", str(inspect.Signature(bare)))  # a default that has no spelling


def members(cls: type, public: list[Any]) -> Iterator[str]:
    """Documented members that leapfit defines, but for those of a base class that has its own entry."""
    listed = [base for base in cls.__mro__[1:] if base in public]
    own = [
        base
        for base in cls.__mro__
        if base.__module__.startswith("leapfit") and not any(issubclass(other, base) for other in listed)
    ]
    if listed:
        yield f"- Everything in `{listed[0].__name__}`."
    for name, member in sorted({k: v for base in reversed(own) for k, v in vars(base).items()}.items()):
        if name.startswith("_") or name in getattr(cls, "_fields", ()) or not hasattr(member, "__get__"):
            continue
        if getattr(member, "__module__", "").startswith(("sklearn", "collections")):  # added by a base class
            continue
        call = signature(member) if inspect.isfunction(member) else ""
        text = markdown(inspect.cleandoc(member.__doc__ or ""))
        yield re.sub(r"\n(?=.)", "\n  ", f"- `{name}{call}`" + f": {text}" * bool(text))


def entries(prefix: str, module: Any) -> Iterator[str]:
    public = {name: getattr(module, name) for name in module.__all__}
    for name, value in sorted(public.items(), key=lambda item: (inspect.isclass(item[1]), item[0])):
        yield f"### {prefix}.{name}"
        if not inspect.isclass(value):
            yield f"`{name}{signature(value)}`"
        elif "Parameters\n" in value.__doc__:  # users make this class themselves
            yield f"`{name}{signature(value.__init__)}`"
        yield markdown(inspect.getdoc(value))
        if inspect.isclass(value) and (lines := list(members(value, list(public.values())))):
            yield from ("Members:", "\n".join(lines))


def reference() -> str:
    parts = [HEADER.strip(), "## lf", *entries("lf", lf)]
    for name in lf._SUBMODULES:
        module = getattr(lf, name)
        parts += [f"## lf.{name}", markdown(inspect.getdoc(module)), *entries(f"lf.{name}", module)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8", newline="\n")
