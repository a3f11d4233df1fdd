"""Times `annotate push` and `pull` against the bare SDK, on the same tasks and the same real server.

The SDK gets the finished tasks, imports them in one call and exports them in one call. Between the two steps,
the server turns every pre-label into a submission, which is not timed. Every task must come back unchanged.
"""

import argparse
import json
import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from annotate.audit.projects import batches
from annotate.audit.pull import pull
from annotate.audit.push import TraceChoice, push
from annotate.audit.state import STUDIO, AuditState
from annotate.client import Server
from annotate.differences import content_digest
from annotate.settings import AuditSettings
from annotate.studio.server import run_studio
from annotate.vocabulary import MODEL_VERSION
from cotgold.cli.common import note
from cotgold.cli.progress import progress
from cotgold.pool.run import run_judge
from cotgold.store import Store
from judger.embedded import EmbeddedJudge
from schemas.annotation import Annotation
from schemas.trace import Trace
from scripts.measuring_data import TEXT_SOURCES, add_data_option, data_folder


def fill(store: Store, data: Path, count: int) -> None:
    """Different traces, short enough for full tasks, with the embedded judge's annotations."""
    lines = (line for file in sorted(data.glob("traces/*.jsonl")) for line in file.read_bytes().splitlines())
    traces = [
        trace
        for trace in map(Trace.model_validate_json, lines)
        if len(trace.reasoning) <= AuditSettings().length_cap
    ]
    store.add_traces(random.Random(0).sample(traces, count))
    with closing(progress):
        run_judge(store, EmbeddedJudge(), "local", progress=progress)


def marks(annotation: Annotation) -> str:
    """A digest of the annotation without the judge's confidence, which a pull does not return."""
    nodes = tuple(node.replace(confidence=None) for node in annotation.nodes)
    return content_digest(annotation.replace(nodes=nodes))


def submit_all(server: Server, project: int) -> None:
    body = {"model_version": MODEL_VERSION}
    server.sdk.actions.create(
        id="predictions_to_annotations", project=project, request_options={"additional_body_parameters": body}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--tasks", type=int, default=1000)
    options = parser.parse_args()
    options.data = data_folder(options.data, TEXT_SOURCES)
    seconds: dict[str, float] = {}

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        (served,) = psutil.Process(studio.process.pid).children()
        start, own, theirs = time.perf_counter(), time.process_time(), sum(served.cpu_times()[:2])
        yield
        seconds[name] = time.perf_counter() - start
        own, theirs = time.process_time() - own, sum(served.cpu_times()[:2]) - theirs
        note(f"{name}: {seconds[name]:.1f} s, with {own:.1f} s of CPU here and {theirs:.1f} s in the server")

    with (
        TemporaryDirectory() as folder,
        Store(Path(folder)) as store,
        run_studio(store.folder / STUDIO, 0, note) as studio,
        closing(Server(studio.url, studio.token)) as server,
    ):
        fill(store, options.data, options.tasks)
        with timed("push"), closing(progress):
            push(
                store,
                TraceChoice(count=options.tasks),
                {"blind": 0},
                progress=progress,
            )
        state = AuditState(store)
        submit_all(server, state.projects()[0].id)
        with timed("pull"), closing(progress):
            pull(store, progress=progress)
        back, out = (list(map(marks, store.annotations(name))) for name in ("lead", "local"))
        if back != out:
            raise SystemExit(f"Only {len(set(back) & set(out))} of {len(out)} tasks came back unchanged.")

        payloads = [payload for batch in batches(state, list(state.tasks.values())) for payload in batch]
        project = server.create_project("bare SDK", "").id
        with timed("SDK import"):
            server.sdk.projects.import_tasks(project, request=payloads)
        submit_all(server, project)
        with timed("SDK export"):
            json.loads(b"".join(server.sdk.projects.exports.download_sync(project, export_type="JSON")))

    ours, bare = seconds["push"] + seconds["pull"], seconds["SDK import"] + seconds["SDK export"]
    print(f"All {len(back):,} tasks came back unchanged.")
    print(f"Push and pull took {ours:.1f} s: {ours / bare:.2f} times the SDK's {bare:.1f} s.")


if __name__ == "__main__":
    main()
