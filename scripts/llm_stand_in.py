"""A stand-in for an OpenAI-compatible endpoint, which answers the LLM judge from existing labels.

    python scripts/llm_stand_in.py examples/traces.jsonl examples/annotations.jsonl --port 8089
    python scripts/llm_stand_in.py examples/traces.jsonl examples/annotations.jsonl --batch IN OUT
    python scripts/llm_stand_in.py open:eval

It shows cost and plumbing, and nothing about the prompts' quality. It accepts a path that holds every
node of the labelled path. It reads the shipped requests' wording, so edit only a prompt's instructions.
"""

import argparse
import json
import re
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple, Self

from benchmark.open_set.index import open_set
from judger.llm.view import Fence, item
from judger.node_rules import node_starts
from judger.segment import cut
from judger.tokens import estimate_tokens
from schemas.annotation import Annotation
from schemas.taxonomy import LINK_KINDS_OF, Label, Sublabel
from schemas.trace import Trace
from scripts.measuring_data import open_pairs, plain_errors

Json = dict[str, Any]

_STAGES = {
    "Group": "atomize",
    "Label": "classify",
    "Grade": "verify",
    "Mark": "path",
    "Decide": "validate",
    "Fill": "repair",
}
_TASK = re.compile(rf"^({'|'.join(_STAGES)}) [a-z ]+ (\d+) to (\d+)", re.M)


@dataclass(frozen=True)
class Request:
    body: Json
    headers: dict[str, str] = field(default_factory=dict)
    path: str = ""

    @property
    def text(self) -> str:
        return str(self.body["messages"][1]["content"])

    @property
    def task(self) -> str:
        """What follows the last fence."""
        return self.text.rpartition(f"-{self.code}>")[2]

    @property
    def code(self) -> str:
        return str(re.findall(r"<question-(\w+)>", self.text)[0])

    @property
    def stage(self) -> str:
        return _STAGES[_TASK.findall(self.task)[0][0]]

    @property
    def window(self) -> range:
        _, first, last = _TASK.findall(self.task)[0]
        return range(int(first), int(last) + 1)

    def listed(self, after: str) -> list[int]:
        found = re.search(rf"{after}: ([\d, ]*)", self.task)
        return [int(number) for number in re.findall(r"\d+", found[1])] if found else []


class Response(NamedTuple):
    body: Any
    """JSON, or text to send as it is. None closes the connection with no answer."""
    status: int = 200
    headers: Json | None = None


def completion(request: Request, content: Any, finish: str = "stop", **message: Any) -> Response:
    text = content if isinstance(content, str) else json.dumps(content)
    prompt = sum(estimate_tokens(each["content"]) for each in request.body["messages"])
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": text, **message},
    }
    usage = {"prompt_tokens": prompt, "completion_tokens": estimate_tokens(text)}
    return Response({"model": request.body["model"], "choices": [choice], "usage": usage})


def refusal(status: int, message: str, code: str | None = None, headers: Json | None = None) -> Response:
    return Response({"error": {"message": message, "code": code}}, status, headers)


class Labels:
    """One annotation, with its nodes moved to the nearest boundaries that the judge can cut."""

    def __init__(self, trace: Trace, annotation: Annotation, forgets: int = 0) -> None:
        self.trace, self.annotation, self.forgets = trace, annotation, forgets
        self._pieces = cut(trace.reasoning)
        self._window_starts: set[int] = set()
        self._regroup()

    def _regroup(self) -> None:
        starts = [node.start for node in self.annotation.nodes]
        own = [bisect_right(starts, end - 1) - 1 for _, end in self._pieces]
        labelled = [owner != own[i - 1] or i in self._window_starts for i, owner in enumerate(own)]
        opens = node_starts([self.trace.reasoning[start:end] for start, end in self._pieces], labelled)
        self.groups: list[list[int]] = []
        owners: list[int] = []
        for i, owner in enumerate(own):
            if opens[i]:
                owners.append(owner)
                self.groups.append([])
            self.groups[-1].append(i)
        moved = [min(bisect_left(owners, i), len(owners) - 1) for i in range(len(starts))]
        on_path = {owners[moved[i]] for i in self.annotation.path}
        links = {
            link.source: (link.kind, link.target if link.target == "question" else moved[link.target])
            for link in self.annotation.links
        }
        self.nodes = [self.annotation.nodes[owner] for owner in owners]
        self.links = [links.get(owner, (None, None)) for owner in owners]
        self.path = [i for i, owner in enumerate(owners) if owner in on_path]
        self.texts = [
            self.trace.reasoning[self._pieces[g[0]][0] : self._pieces[g[-1]][1]] for g in self.groups
        ]

    def atomize(self, request: Request) -> Json:
        self._window_starts |= {request.window.start, request.window.stop}
        self._regroup()
        return {"nodes": [{"first": g[0], "last": g[-1]} for g in self.groups if g[0] in request.window]}

    def classify(self, request: Request) -> Json:
        return {"nodes": [self._entry(i) for i in request.window]}

    def _entry(self, index: int) -> Json:
        """What the judge insists on, and the labels lack, is filled in."""
        node, (kind, target) = self.nodes[index], self.links[index]
        kinds = LINK_KINDS_OF.get(node.label or "", ())
        runs = node.label in (Label.VERIFICATION, Label.EXPLORATION)
        link = {"kind": kind, "target": target} if kind in kinds and target != index else None
        if kinds and not link and not (runs and index and self.nodes[index - 1].label == node.label):
            link = {"kind": kinds[0], "target": "question"}
        sublabel = node.sublabel or (Sublabel.DEDUCTION if node.label == Label.INFERENCE else None)
        return {
            "node": index,
            "label": node.label,
            "sublabel": sublabel,
            "link": link,
            "answer": bool(node.answer),
        }

    def verify(self, request: Request) -> Json:
        known = {text: node.answer for text, node in zip(self.texts, self.nodes, strict=True) if node.answer}
        last = self.annotation.final_verdict or next(reversed(known.values()), "undecided")
        verdicts = [
            next((verdict for text, verdict in known.items() if f"{item(i, text)}\n" in request.text), last)
            for i in request.window
        ]
        graded = zip(request.window, verdicts, strict=True)
        return {"verdicts": [{"candidate": i, "reason": "As labelled.", "verdict": v} for i, v in graded]}

    def path_in(self, request: Request) -> Json:
        path, window = self.path[min(self.forgets, len(self.path) - 1) :], request.window
        if path and not request.listed("already marked"):
            # The checker's verdicts can differ from the labels', and so allow another end.
            free = "that the reply needs" in request.task
            later = [i for i in request.listed("these (?:correct answer )?nodes[^:]*") if i >= path[-1]]
            end = path[-1] if free else min(later, default=-1)
            path = sorted({*path, end}) if end in window else []
        return {"derivation": "As labelled.", "path": [i for i in path if i in window]}

    def validate(self, request: Request) -> Json:
        steps = [step.partition("] ")[2] for step in re.split(r"\n(?=\[\d+\] |</steps-)", request.text)[1:-1]]
        rest = iter(steps)
        wanted = (Fence(self.trace)("", item(0, self.texts[i])).split("] ", 1)[1] for i in self.path)
        if self.path and all(text.rpartition("\n")[0] in rest for text in wanted):
            return {"reading": "Every labelled node is there.", "gaps": [], "sufficient": True}
        gap = {"step": len(steps), "missing": "A labelled node."}
        return {"reading": "A labelled node is not there.", "gaps": [gap], "sufficient": False}

    def repair(self, request: Request) -> Json:
        shown = {int(i) for i in re.findall(r"^\[(\d+) [^\]]*ON THE PATH\]", request.text, re.M)}
        lacking = [i for i in self.path if i not in shown and i in request.window]
        return {"reason": "As labelled.", "add": lacking[: 1 if self.forgets else None], "remove": []}


class StandIn:
    """`with StandIn(pairs) as endpoint:` serves at `endpoint.url`, on loopback.

    `intercept` may answer a request in the labels' place, or return None. A stand-in that `forgets` N
    leaves N nodes out of each path that it proposes, and gives back one for each rejection.
    """

    def __init__(self, pairs: Iterable[tuple[Trace, Annotation]], forgets: int = 0, port: int = 0) -> None:
        self.labels = {Fence(trace).code: Labels(trace, annotation, forgets) for trace, annotation in pairs}
        self.requests: list[Request] = []
        self.intercept: Callable[[Request], Response | None] = lambda request: None
        self._port = port

    def answer(self, request: Request) -> Json:
        method = "path_in" if request.stage == "path" else request.stage
        reply: Json = getattr(self.labels[request.code], method)(request)
        return reply

    def respond(self, request: Request) -> Response:
        self.requests.append(request)
        if response := self.intercept(request):
            return response
        if request.code not in self.labels:
            return refusal(400, "The stand-in has no labels for this trace.")
        return completion(request, self.answer(request))

    def run_batch(self, requests: Path, replies: Path) -> None:
        with requests.open(encoding="utf-8") as source, replies.open("w", encoding="utf-8") as target:
            for line in map(json.loads, source):
                body, status, _ = self.respond(Request(line["body"]))
                response = {"status_code": status, "body": body}
                print(
                    json.dumps({"custom_id": line["custom_id"], "response": response, "error": None}),
                    file=target,
                )

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", self._port), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    stand_in: StandIn


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        with suppress(ConnectionError, json.JSONDecodeError):  # The client may have timed out, or died.
            headers = {name.lower(): value for name, value in self.headers.items()}
            body, status, extra = self.server.stand_in.respond(Request(json.loads(sent), headers, self.path))
            if body is None:
                return
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            kind = "text/html" if isinstance(body, str) else "application/json"
            self.send_response(status)
            for name, value in {
                "Content-Type": kind,
                "Content-Length": len(content),
                **(extra or {}),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        pass


def read_pairs(trace_files: Iterable[Path], annotation_file: Path) -> list[tuple[Trace, Annotation]]:
    def lines(path: Path) -> list[Json]:
        with path.open(encoding="utf-8") as file:
            return [json.loads(line) for line in file if line.strip()]

    labels = {line["trace_id"]: Annotation.model_validate(line) for line in lines(annotation_file)}
    traces = (Trace.model_validate(line) for path in trace_files for line in lines(path))
    return [(trace, labels[trace.id]) for trace in traces if trace.id in labels]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("traces", help="a JSON Lines file, or a part of the open set with its silver labels")
    parser.add_argument("annotations", type=Path, nargs="?", help="the labels of a file's traces")
    parser.add_argument("--port", type=int, default=8089)
    parser.add_argument(
        "--batch", nargs=2, type=Path, metavar=("IN", "OUT"), help="answer a batch file, and exit"
    )
    arguments = parser.parse_args()
    if arguments.annotations:
        pairs = read_pairs([Path(arguments.traces)], arguments.annotations)
    elif arguments.traces.startswith("open:"):
        with plain_errors():
            pairs = open_pairs(open_set().labelled(arguments.traces))
    else:
        parser.error(f"give the file of labels for {arguments.traces} too")
    stand_in = StandIn(pairs, port=arguments.port)
    if arguments.batch:
        stand_in.run_batch(*arguments.batch)
        return
    with stand_in, suppress(KeyboardInterrupt):
        print(f"Serving at {stand_in.url}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
