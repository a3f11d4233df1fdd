"""Writes traces and annotations in the exchange formats, and compressed traces as training data."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agreement.evidence import dispute_notes
from benchmark.compressed import CompressionOptions, compressed_rows
from judger.metrics import measure
from judger.names import default_judge
from schemas.annotation import Annotation
from schemas.corpus import Corpus, WritableCorpus
from schemas.errors import InputError, log
from schemas.files.atomic import replacing
from schemas.trace import Trace

# JSON allows these bare, but `str.splitlines` and many editors would break the line at them.
_LINE_BREAKS = {chr(code): f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def export(
    corpus: WritableCorpus,
    target: Path,
    traces: bool,
    rater: str | None,
    invalid: bool,
    lab: str | None,
    compressed: bool,
    options: CompressionOptions,
) -> int:
    """Write what the flags of `cotgold export` ask for. Returns the number of lines."""
    if traces + bool(rater or compressed) + (lab is not None) != 1 or (invalid and (lab or compressed)):
        raise InputError("Say what to export. Give one of --traces, --by NAME, --compressed and --share LAB.")
    if compressed:
        name = default_judge(corpus, rater, "--by")
        _warn_of_disputes(corpus, name)
        return _write(target, compressed_rows(corpus, name, options))
    if options != CompressionOptions():
        raise InputError("These options are for training data. Add --compressed.")
    if lab is not None:
        from release.sharing import shared_labels

        return _write(target, (annotation.to_exchange() for annotation in shared_labels(corpus, lab)))
    if rater is None:
        return _write(target, (trace.to_exchange() for trace in corpus.traces()))
    return _write(target, _annotations(corpus, rater, invalid))


def _annotations(corpus: Corpus, rater: str, invalid: bool) -> Iterable[dict[str, Any]]:
    """A rater's valid annotations with what is derived from them, or the invalid ones."""
    if invalid:
        return (a.to_exchange() for a in corpus.annotations(corpus.rater(rater).name, valid=False))
    if left := corpus.annotated_ids(rater, valid=False):
        log.warning("Left out %s invalid annotations; export them with --invalid.", f"{len(left):,}")
    _warn_of_disputes(corpus, rater)
    return (
        annotation.to_exchange() | _derived(trace, annotation) for trace, annotation in corpus.pairs(rater)
    )


def _warn_of_disputes(corpus: Corpus, rater: str) -> None:
    for note in dispute_notes(len(corpus.disputed(rater))):
        log.warning("%s", note)


def _derived(trace: Trace, annotation: Annotation) -> dict[str, Any]:
    metrics = measure(trace, annotation)
    text = annotation.path_text(trace.reasoning) if metrics.has_sep else None
    return {"sep_text": text, "metrics": metrics.model_dump()}


def _write(target: Path, lines: Iterable[dict[str, Any]]) -> int:
    count = 0
    with replacing(target) as file:
        for line in lines:
            text = json.dumps(line, ensure_ascii=False)
            for sign, escaped in _LINE_BREAKS.items():
                text = text.replace(sign, escaped)
            file.write(text + "\n")
            count += 1
    return count
