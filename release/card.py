"""The dataset card. Every figure on it is counted from the release's rows."""

import json
from collections import Counter
from importlib.resources import files
from statistics import median
from typing import Any

import yaml
from datasets import DatasetInfo, Features, SplitDict, SplitInfo
from datasets.info import DatasetInfosDict
from huggingface_hub import DatasetCardData

from agreement.records import Agreement
from agreement.tables import remarks
from benchmark.markdown import to_markdown
from benchmark.wording import ABSENT, domain_title
from release.answers import CardAnswers
from release.checks import describe
from release.columns import LABEL_COLUMNS
from release.composition import count_composition
from release.contents import Contents
from release.credits import credits_of
from release.figures import ReleaseFigures
from release.licenses import license_fields
from release.manifest import table_name
from release.reading import Release
from schemas import templates
from schemas.estimate import Estimate
from schemas.guide import guide_version
from schemas.markdown import escape
from schemas.record import digest
from schemas.taxonomy import LABELS
from schemas.wording import counted

GUIDE = "labelling-guide.md"

_SIZES = ((10**3, "n<1K"), (10**4, "1K<n<10K"), (10**5, "10K<n<100K"), (10**6, "100K<n<1M"))
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_"} | dict.fromkeys("{}\\`", "") | {"~": r"\~{}", "^": r"\^{}"}
)


def licenses_of(release: Release, contents: Contents) -> set[str | None]:
    labels = release.manifest.publisher.labels_license
    return set(contents.count("license")) | ({labels} if labels else set())


def summary(contents: Contents) -> str:
    traces, models = (
        counted(len(contents.traces), "reasoning trace"),
        counted(len(contents.count("model")), "model"),
    )
    return (
        f"{traces} by {models} on {counted(len(contents.count('question')), 'question')}, split into "
        "labelled steps. Where a trace reaches an answer, the steps that are needed to derive the answer "
        "are marked. This shows how much of a chain of thought is redundant."
    )


def citation(release: Release) -> str:
    publisher = release.manifest.publisher
    answers = CardAnswers.parse(publisher.about)
    fields = {
        "title": publisher.title,
        "author": " and ".join(publisher.authors),
        "year": answers.get("Year"),
        "note": f"Version {release.manifest.version}. Made with cotgold",
    }
    lines = [
        f"  {name} = {{{' '.join(text.split()).translate(_LATEX)}}}" for name, text in fields.items() if text
    ]
    if address := answers.get("Address"):  # BibTeX reads this field verbatim.
        lines.append(f"  url = {{{address}}}")
    key = "_".join(
        "".join(c if c.isalnum() and c.isascii() else " " for c in publisher.title).lower().split()[:4]
    )
    return f"@misc{{{key or 'dataset'},\n" + ",\n".join(lines) + "\n}"


def render_card(release: Release, contents: Contents, figures: ReleaseFigures) -> str:
    header = yaml.safe_dump(_header(release, contents), sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n\n{render_text(release, contents, figures)}"


def render_text(release: Release, contents: Contents, figures: ReleaseFigures) -> str:
    """The card without its header."""
    environment = templates.environment(autoescape=False, keep_trailing_newline=True)
    environment.filters |= {
        "text": escape,
        "counted": counted,
        "n": "{:,}".format,
        "estimate": _estimate,
        "quoted": json.dumps,
        "by_count": _by_count,
    }
    template = environment.from_string(files("release").joinpath("card.md.jinja").read_text(encoding="utf-8"))
    manifest = release.manifest
    first = next(iter(manifest.subsets))
    return template.render(
        manifest=manifest,
        publisher=manifest.publisher,
        answers=CardAnswers.parse(manifest.publisher.about),
        contents=contents,
        composition=count_composition(release),
        questions=Counter(model for model, _ in {(t.model, t.question) for t in contents.traces.values()}),
        times=[
            (f"{condition}{', light task' * light}", len(seconds), median(seconds) / 60)
            for (light, condition), seconds in sorted(contents.seconds.items())
        ],
        scoring_split=_scoring_split(release, contents),
        figures=figures,
        summary=summary(contents),
        citation=citation(release),
        first=first,
        first_split=next(iter(manifest.subsets[first])),
        models_board=to_markdown(figures.models) if figures.models else "",
        judges_board=to_markdown(figures.judges) if figures.judges else "",
        domains=[(domain_title(d or "unstated"), n) for d, n in _by_count(contents.count("domain"))],
        licenses=_by_count(contents.count("license")),
        credits=credits_of(release),
        median_tokens=round(median(contents.tokens.values())),
        left_out=[describe(reason, count) for reason, count in manifest.left_out.items()],
        remarks=remarks,
        cell=_cell,
        labels={label: facts.meaning for label, facts in LABELS.items()},
        columns=LABEL_COLUMNS,
        guide=GUIDE,
        guide_version=guide_version(),
    )


def _scoring_split(release: Release, contents: Contents) -> str:
    """`test`, unless only `dev` has the labels that a judge would be scored on."""
    subsets = release.manifest.subsets
    splits = contents.unassisted_splits or subsets.get("gold") or subsets.get("silver") or {"test"}
    return "test" if "test" in splits else "dev"


def _by_count(counts: dict[str | None, int]) -> list[tuple[str | None, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0] or ""))


def _estimate(estimate: Estimate, form: str = ".2f") -> str:
    if estimate.value is None:
        return ABSENT
    if estimate.low is None or estimate.high is None:
        return format(estimate.value, form)
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def _cell(pair: Agreement, name: str, form: str = ".2f") -> str:
    traces = pair.figures.scopes[name].traces
    extent = f" n={traces:,}" if 0 < traces < pair.traces else ""
    return _estimate(getattr(pair.figures, name), form) + extent


def _header(release: Release, contents: Contents) -> dict[str, Any]:
    manifest = release.manifest
    configs: list[dict[str, Any]] = []
    infos = DatasetInfosDict()
    for subset, splits in manifest.subsets.items():
        names = {split: table_name(subset, split) for split in splits}
        # `load_dataset` keys its cache by this header and not by the files, and would return old rows.
        content = digest([release.checksums[name] for name in names.values()])[:16]
        configs.append(
            {
                "config_name": subset,
                **({} if configs else {"default": True}),
                "description": f"Version {manifest.version}, content {content}",
                "data_files": [{"split": split, "path": name} for split, name in names.items()],
            }
        )
        schema = release.schema(subset, next(iter(splits)))
        sizes = SplitDict({split: SplitInfo(split, num_examples=rows) for split, rows in splits.items()})
        infos[subset] = DatasetInfo(
            config_name=subset, features=Features.from_arrow_schema(schema), splits=sizes
        )
    typed = DatasetCardData()
    infos.to_dataset_card_data(typed)
    creators = ["other"] * bool(contents.people) + ["machine-generated"] * bool(contents.labellers)
    rows = sum(rows for _, _, rows in manifest.tables())
    languages = CardAnswers.parse(manifest.publisher.about).language_codes
    return {
        "pretty_name": manifest.publisher.title,
        **({"language": languages} if languages else {}),
        **license_fields(licenses_of(release, contents)),
        "annotations_creators": creators,
        "task_categories": ["text-classification", "text-generation"],
        "size_categories": [next((name for limit, name in _SIZES if rows < limit), "1M<n<10M")],
        "tags": ["chain-of-thought", "reasoning", "cotgold"],
        "configs": configs,
        "dataset_info": typed["dataset_info"],
    }
