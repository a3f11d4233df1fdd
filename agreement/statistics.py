"""The catalogue of figures: for each, its title, the part of a tally that it reads, and its statistic."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agreement import coefficients
from agreement.counts import REVERSED
from agreement.intervals import Measure, Statistic, combine, ratio
from agreement.weighting import Sample, Table

_SHARE = (0.0, 1.0)
_COEFFICIENT = (-1.0, 1.0)

_NO_PATH = "the reference rater has no path to compare, or one of the raters was not asked for a path"
_ABSENT = {
    "labels": "no trace has labels from both raters",
    "aligned": "the raters have no labelled node with the same boundaries",
    "alignment": "no trace has labelled nodes from both raters",
    "sublabels": "no text has a sub-label from both raters",
    "boundaries": "there are no boundaries to compare",
    "near_boundaries": "there are no boundaries to compare",
    "links": "there are no links to compare",
    "edges": "there are no derived edges to compare",
    "answers": "there are no answer nodes to compare",
    "verdict": "there are no final verdicts to compare",
    "path": _NO_PATH,
    "path_match": _NO_PATH,
    "has_sep": "there are no SEPs to compare",
    "r": "no trace has an SEP and nodes from both raters",
    "r_text": "no trace has an SEP from both raters",
}
_ONE_CATEGORY = "the reference rater used one category only, so agreement cannot be separated from chance"


class FigureDefinition(NamedTuple):
    title: str
    part: str
    build: Callable[[Table], Measure]


def _crossed(statistic: Statistic, limits: tuple[float, float]) -> Callable[[Table], Measure]:
    return lambda table: Measure(coefficients.margins(*table), statistic, _ONE_CATEGORY, limits)


def _mean(name: str, limits: tuple[float, float] = _SHARE) -> Callable[[Table], Measure]:
    return lambda table: Measure(table.columns(name, "n"), ratio, limits=limits)


def _f1(table: Table) -> Measure:
    return Measure(
        np.column_stack([table.columns("matched"), table.counts.sum(axis=1)]), ratio, limits=_SHARE
    )


def _concordance(table: Table) -> Measure:
    moments = table.columns("n", "x", "y", "xx", "yy", "xy")
    return Measure(moments, coefficients.concordance, "the reference rater's R does not vary", _COEFFICIENT)


_kappa = _crossed(coefficients.cohen_kappa, _COEFFICIENT)
_raw = _crossed(coefficients.raw_agreement, _SHARE)

FIGURES = {
    "mean_kappa": FigureDefinition("Mean kappa (label, path)", "labels", _kappa),
    "label_kappa": FigureDefinition("Label kappa", "labels", _kappa),
    "label_ac1": FigureDefinition("Label AC1", "labels", _crossed(coefficients.gwet_ac1, _COEFFICIENT)),
    "label_agreement": FigureDefinition("Label raw agreement", "labels", _raw),
    "aligned_label_kappa": FigureDefinition("Label kappa, aligned", "aligned", _kappa),
    "aligned_share": FigureDefinition("Share of nodes aligned", "alignment", _mean("aligned")),
    "sublabel_kappa": FigureDefinition("Sub-label kappa", "sublabels", _kappa),
    "boundary_f1": FigureDefinition("Boundary F1", "boundaries", _f1),
    "near_boundary_f1": FigureDefinition("Boundary F1, near misses", "near_boundaries", _f1),
    "link_f1": FigureDefinition("Link F1", "links", _f1),
    "edge_f1": FigureDefinition("Derived edge F1", "edges", _f1),
    "answer_f1": FigureDefinition("Answer node F1", "answers", _f1),
    "verdict_kappa": FigureDefinition("Final verdict kappa", "verdict", _kappa),
    "verdict_agreement": FigureDefinition("Final verdict agreement", "verdict", _raw),
    "path_kappa": FigureDefinition("Path kappa", "path", _kappa),
    "path_agreement": FigureDefinition("Path raw agreement", "path", _raw),
    "path_overlap": FigureDefinition("Path overlap", "path_match", _mean("overlap")),
    "path_exact": FigureDefinition("Path exact matches", "path_match", _mean("exact")),
    "has_sep_agreement": FigureDefinition("SEP exists, agreement", "has_sep", _mean("same")),
    "r_bias": FigureDefinition("R bias", "r", _mean("bias", _COEFFICIENT)),
    "r_text_bias": FigureDefinition("R by text, bias", "r_text", _mean("bias", _COEFFICIENT)),
    "r_mean_error": FigureDefinition("R mean error", "r", _mean("error")),
    "r_concordance": FigureDefinition("R concordance", "r", _concordance),
}


def measure(sample: Sample, name: str) -> Measure:
    """The figure of this name on the sample, ready to be estimated or combined with another."""
    if name == "mean_kappa":
        return _mean_of(measure(sample, "label_kappa"), measure(sample, "path_kappa"))
    figure = FIGURES[name]
    built = _built(figure, sample.table(figure.part))
    if not sample.both_ways:
        return built
    return _mean_of(built, _built(figure, sample.table(REVERSED + figure.part)))


def _built(figure: FigureDefinition, table: Table) -> Measure:
    built = figure.build(table)
    return built if table.cells else replace(built, undefined=_ABSENT[figure.part])


def _mean_of(first: Measure, second: Measure) -> Measure:
    return replace(combine(lambda a, b: (a + b) / 2, first, second), limits=first.limits)


def reported(sample: Sample, name: str) -> Measure:
    """As `measure`, with the value of a kappa taken from scikit-learn."""
    built = measure(sample, name)
    if built.statistic is not coefficients.cohen_kappa or np.isnan(built.statistic(built.tables.sum(axis=0))):
        return built
    cells, counts = sample.table(FIGURES[name].part)
    return replace(built, value=coefficients.sklearn_kappa(cells, counts.sum(axis=0)))
