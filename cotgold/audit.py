"""`Workspace.audit`: what the `annotate` commands do."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

import annotate
from annotate.audit.adjudicate import Adjudication
from annotate.audit.delivery import Destination
from annotate.audit.plan import AuditPlan
from annotate.audit.pull import Pulled
from annotate.audit.push import Pushed, TraceChoice
from annotate.audit.status import AuditStatus
from annotate.settings import AuditSettings, Method
from cotgold.calls import public_methods
from cotgold.store import Store
from schemas.files.home import user_path
from schemas.protocols import Progress


@public_methods
class WorkspaceAudit:
    """An audit: people check a judge in Label Studio. Settings that you leave out stay as they were."""

    def __init__(self, corpus: Store, progress: Progress) -> None:
        self._corpus, self._progress = corpus, progress

    def plan(
        self,
        hours: float,
        *,
        annotators: Sequence[str] | None = None,
        judge: str | None = None,
        seed: int | None = None,
        blind: float | None = None,
        overlap: float | None = None,
        core: int | None = None,
        practice: int | None = None,
        sublabels: bool | None = None,
        links: bool | None = None,
        length_cap: int | None = None,
    ) -> AuditPlan:
        """Plan the largest audit that fits in each annotator's `hours`. It creates no tasks."""
        return annotate.plan(self._corpus, hours, _settings(locals()))

    def push(
        self,
        *,
        count: NonNegativeInt | None = None,
        choose: Method = "random",
        against: str | None = None,
        traces: Sequence[str] | None = None,
        without: Sequence[str] | None = None,
        retry_skipped: bool = False,
        annotators: Sequence[str] | None = None,
        judge: str | None = None,
        seed: int | None = None,
        blind: float | None = None,
        overlap: float | None = None,
        core: int | None = None,
        practice: int | None = None,
        sublabels: bool | None = None,
        links: bool | None = None,
        length_cap: int | None = None,
        url: str | None = None,
        token: str | None = None,
        to_files: str | Path | None = None,
    ) -> Pushed:
        """Choose traces and put them in each person's queue. Pushing again changes nothing."""
        return annotate.push(
            self._corpus,
            TraceChoice(method=choose, count=count, against=against, traces=traces or ()),
            _settings(locals()),
            without=without or (),
            retry_skipped=retry_skipped,
            destination=_destination(url, token, to_files),
            progress=self._progress,
        )

    def pull(self, *files: str | Path, url: str | None = None, token: str | None = None) -> Pulled:
        """Store what people have submitted, from the server or from export files."""
        paths = [*map(user_path, files)]
        return annotate.pull(self._corpus, paths, url=url, token=token, progress=self._progress)

    def status(self) -> AuditStatus:
        """Each person's progress and speed, at the time of the last pull."""
        return annotate.status(self._corpus)

    def adjudicate(
        self,
        adjudicator: str | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        to_files: str | Path | None = None,
    ) -> Adjudication:
        """Put the traces on which people differ in an adjudicator's queue."""
        where = _destination(url, token, to_files)
        return annotate.adjudicate(self._corpus, adjudicator, destination=where, progress=self._progress)


def _destination(url: str | None, token: str | None, to_files: str | Path | None) -> Destination:
    return Destination(url=url, token=token, folder=None if to_files is None else user_path(to_files))


def _settings(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: arguments[name] for name in AuditSettings.model_fields}
