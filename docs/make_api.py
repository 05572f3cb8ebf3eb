"""Write docs/api.md from the docstrings: `python docs/make_api.py`."""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rnb_sql

PAGE = Path(__file__).with_name("api.md")
FUNCTIONS = (
    "explore",
    "fit",
    "load",
    "import_card",
    "compare",
    "evaluate",
    "audit",
    "versions",
    "load_version",
    "rollback",
)
CLASSES = (
    "Model",
    "Exploration",
    "Explanation",
    "Evaluation",
    "OutcomeEvaluation",
    "AmountEvaluation",
    "ClassesEvaluation",
    "TimeEvaluation",
    "Policy",
    "Comparison",
    "Audit",
    "OutcomeAudit",
    "Mitigation",
    "Drift",
    "Changes",
    "Report",
    "Deployment",
    "Verification",
    "Versions",
    "RnbError",
    "QueryError",
    "ShiftError",
    "WorseModelError",
)
OPENING = """\
# API reference

<!-- Generated from the docstrings by `python docs/make_api.py`. Edit those, not this page. -->

This page lists every public function and class of `rnb_sql`. [Python](python.md) is the
introduction, and explains [the reading options](python.md#reading-options). The examples run as
tests, and they all start from this made-up loan
book and this model of it.
"""


def public_objects() -> Iterator[tuple[str, Any]]:
    """Each function, class, method and property with its name, in the page's order."""
    for name in FUNCTIONS:
        yield name, getattr(rnb_sql, name)
    for name in CLASSES:
        public_class = getattr(rnb_sql, name)
        yield name, public_class
        for member_name, member in vars(public_class).items():
            if not member_name.startswith("_") and (
                inspect.isfunction(member) or isinstance(member, property)
            ):
                yield f"{name}.{member_name}", member


def sections(documented: Any) -> dict[str, str]:
    """A docstring's parts by their headings, such as "Args". The opening text is "Summary"."""
    docstring = inspect.getdoc(documented) or ""
    if inspect.isclass(documented) and docstring.startswith(f"{documented.__name__}("):
        docstring = ""  # a dataclass without a docstring is given its signature as one
    summary, *rest = re.split(r"^(Args|Attributes|Example):\n", docstring, flags=re.M)
    parts = {"Summary": summary.strip()}
    for heading, text in zip(rest[::2], rest[1::2]):
        parts[heading] = textwrap.dedent(text).strip()
    return parts


def entries(section: str) -> Iterator[tuple[list[str], str]]:
    """The names and meaning of each `name: meaning` entry, which an indented line continues."""
    for line in re.sub(r"\n +", " ", section).splitlines():
        names, meaning = line.split(": ", 1)
        yield names.split(", "), meaning


def signature(name: str, function: Any) -> str:
    """The call with its defaults, and what it returns."""
    full = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty)
        for each in full.parameters.values()
        if each.name != "self"
    ]
    call = f"{name}{inspect.Signature(parameters)} -> {full.return_annotation}"
    return textwrap.fill(call, 100, subsequent_indent="    ", break_on_hyphens=False)


def table(heading: str, section: str) -> str:
    rows = [f"| {heading} | Meaning |", "|---|---|"]
    for names, meaning in entries(section):
        cells = [", ".join(f"`{name}`" for name in names), meaning.replace("|", "\\|")]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def paragraphs(name: str, documented: Any) -> Iterator[str]:
    parts = sections(documented)
    yield f"{'###' if '.' in name else '##'} `{name}`"
    if inspect.isfunction(documented):
        yield f"```python\n{signature(name, documented)}\n```"
    if parts["Summary"]:
        yield parts["Summary"]
    if "Attributes" in parts:
        yield table("Attribute", parts["Attributes"])
    if dataclasses.is_dataclass(documented):
        shown = [f"`{field.name}`" for field in dataclasses.fields(documented)]
        yield textwrap.fill(f"Its fields are {', '.join(shown)}.", 120)
    if "Args" in parts:
        yield table("Parameter", parts["Args"])
    if "Example" in parts:
        yield f"```pycon\n{parts['Example']}\n```"


def page() -> str:
    """The whole of docs/api.md."""
    blocks = [OPENING.strip(), f"```pycon\n{sections(rnb_sql)['Example']}\n```"]
    for name, documented in public_objects():
        blocks.extend(paragraphs(name, documented))
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
