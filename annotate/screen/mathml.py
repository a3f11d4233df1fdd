"""Users' text as HTML, with its LaTeX as MathML. Whatever cannot be converted stays as it was written."""

from html import escape

from schemas import formulas


def with_formula(reference: str) -> str:
    """A reference that is bare LaTeX is given as a formula, and below that as it was written."""
    formula = formulas.delimited(reference)
    return reference if formula == reference else f"{formula}\n`{reference}`"


def to_html(text: str) -> str:
    return "".join(map(_fragment, formulas.pieces(text)))


def _fragment(fragment: formulas.Fragment) -> str:
    kind, source, latex = fragment
    if kind == "text":
        return escape(source)
    if tree := kind != "code" and formulas.to_tree(latex):
        return f'<math display="{kind}">{_element(tree)}</math>'
    # A block keeps its fences. Without them, its language would read as a line of code.
    return f"<code>{escape(source if source.startswith('```') else source.strip('`'))}</code>"


def _element(tree: formulas.Tree | str) -> str:
    if isinstance(tree, str):
        return escape(tree)
    tag, attributes, *children = tree
    given = "".join(f' {name}="{escape(value)}"' for name, value in (attributes or {}).items())
    return f"<{tag}{given}>{''.join(map(_element, children))}</{tag}>"
