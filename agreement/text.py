"""The results of `agree` and `validate` in sentences, and as Markdown."""

from agreement.records import Agreement, Panel, Validation
from agreement.tables import (
    TextTable,
    agreement_tables,
    coverage,
    panel_tables,
    quoted,
    remarks,
    validation_tables,
)
from schemas.markdown import bullets, escape, markdown_table

VERDICTS = {"pass": "PASS", "fail": "FAIL", "undecided": "CANNOT TELL"}


def answer(result: Agreement | Panel | Validation) -> str:
    """The main result, for the first line of the output. It is empty if there is no figure."""
    if isinstance(result, Validation):
        return " ".join([f"{VERDICTS[result.outcome]}.", *findings(result)])
    if isinstance(result, Panel):
        main = {"Label alpha": result.label_alpha, "Path alpha": result.path_alpha}
    else:
        main = {"Label kappa": result.label_kappa, "Path kappa": result.path_kappa}
    return " ".join(f"{title} is {quoted(own)}." for title, own in main.items() if own.value is not None)


def subject(result: Agreement | Panel | Validation) -> str:
    """Who was compared, and on what."""
    if isinstance(result, Validation):
        baseline = f" against the baseline {result.baseline.name}" if result.baseline else ""
        split = "both splits" if result.split == "all" else f"the {result.split} split"
        if result.repeatability and not result.traces:
            return f"{result.judge.name} against itself, on {split}."
        return f"{result.judge.name}{baseline}, on {split} of {result.gold}: {coverage(result)}"
    raters = ", ".join(result.raters) if isinstance(result, Panel) else f"{result.b} against {result.a}"
    return f"{raters}: {coverage(result)}"


def tables_of(result: Agreement | Panel | Validation, details: bool = False) -> list[TextTable]:
    if isinstance(result, Validation):
        return validation_tables(result)
    return panel_tables(result) if isinstance(result, Panel) else agreement_tables(result, details)


def findings(result: Validation) -> list[str]:
    found = [check.statement for check in result.checks]
    if result.repeatability and not result.traces:
        found.append("There is no gold to score the judge against.")
    open_checks = [check for check in result.checks if check.outcome == "undecided"]
    if result.outcome == "undecided" and open_checks and all(check.more_traces for check in open_checks):
        more = max(check.more_traces or 0 for check in open_checks)
        kind = "labelled" if result.basis == "silver" else "gold"
        found.append(f"To decide, you need about {more:,} more {kind} traces in this split.")
    return found


def to_markdown(result: Agreement | Panel | Validation, details: bool = False) -> str:
    """For a pull request: the verdict and the main table first, and the other tables folded away."""
    blocks = [escape(subject(result))]
    if isinstance(result, Validation):
        blocks[:0] = (
            f"### {VERDICTS[result.outcome]}: {escape(result.judge.name)}",
            *map(escape, findings(result)),
        )
    tables = tables_of(result, details)
    blocks += [*(_markdown(table) for table in tables if not table.title), bullets(remarks(result))]
    blocks += [
        f"<details><summary>{t.title}</summary>\n\n{_markdown(t)}\n\n</details>" for t in tables if t.title
    ]
    return "\n\n".join(filter(None, blocks))


def _markdown(table: TextTable) -> str:
    notes = filter(None, [*table.footnotes, table.caption])
    return "\n\n".join([markdown_table(table.header, table.rows), *map(escape, notes)])
