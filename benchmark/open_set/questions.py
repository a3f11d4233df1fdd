"""The open set's questions, for asking another model."""

from benchmark.open_set.index import open_set
from benchmark.open_set.resolve import LOST_REMEDY, Resolver, losses
from benchmark.open_set.storing import remember_questions
from judger.collecting.questions import QuestionSet, SourceQuestion
from schemas.corpus import WritableCorpus
from schemas.errors import InputError, ServiceError
from schemas.protocols import Progress


def add_open_questions(
    found: QuestionSet, source: str, name: str, corpus: WritableCorpus | None, progress: Progress
) -> None:
    """`name` is the new model's. `corpus` is given the questions' families and splits, as by an import."""
    wanted = open_set().select(source)
    if any(trace.fields["model"] == name for trace in open_set().traces.values()):
        raise InputError(
            f"The open set already has traces of a model named {name!r}, and yours would be mixed with "
            "them. Choose another --name."
        )
    resolver = Resolver(wanted, progress)
    for trace in resolver.traces():
        found.add(SourceQuestion.of(trace))
    if lacking := {trace.question_id for trace in wanted}.difference(found.ids):
        raise ServiceError(
            "\n".join(
                [
                    f"{len(lacking):,} of the questions of {source} are missing.",
                    *losses(resolver.lost),
                    LOST_REMEDY,
                ]
            )
        )
    if corpus:
        with corpus.lock("importing traces"):
            found.warnings += remember_questions(corpus, wanted, resolver)
