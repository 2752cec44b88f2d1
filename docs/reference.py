"""Print the reference of parts and recipes. `make reference` writes it to docs/parts.md."""

import inspect
import re

import bandwright as bw
from bandwright.core.parts import PARTS, describe

INTRODUCTION = """\
# Parts and recipes

`make reference` writes this page from the registry and the docstrings. Each entry starts with its
defaults. A part fits where it *gives* all that its user *needs*."""


def entry(name: str, call: str, thing: object, facts: list[str]) -> str:
    paragraphs = (inspect.getdoc(thing) or "").split("\n\n")
    text = [f"```pycon\n{one}\n```" if one.startswith(">>>") else one for one in paragraphs]
    return "\n\n".join([f"### {name}", " ".join([f"`{call}`", *facts]), *text])


def part_entry(part: type) -> str:
    example = part.examples()[0]
    lists = {"Gives": example.gives, "Needs": getattr(example, "needs", ())}
    facts = [f"{word}: {', '.join(sorted(items))}." for word, items in lists.items() if items]
    return entry(part.__name__, call_of(part), part, facts)


def call_of(maker: object) -> str:
    words = [
        name if one.default is one.empty else f"{name}={describe(one.default)}"
        for name, one in inspect.signature(maker).parameters.items()
    ]
    return f"{maker.__name__}({', '.join(words)})"


def page() -> str:
    recipes = [getattr(bw.recipes, name) for name in bw.recipes.__all__]
    sections = [INTRODUCTION, "## Recipes"]
    for recipe in recipes:
        sections.append(entry(recipe.__name__, call_of(recipe), recipe, [f"is `{recipe()!r}`."]))
    for kind in ("learner", "witness", "model", "explorer", "bound"):
        sections.append(f"## {kind.title()}{'es' if kind.endswith('s') else 's'}")
        sections += [part_entry(part) for _, part in sorted(PARTS.items()) if part.kind == kind]
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(sections))


if __name__ == "__main__":
    print(page())
