"""A small open set made of the examples, and a mirror of it on loopback."""

import csv
import gzip
import hashlib
import io
import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from benchmark.open_set.index import text_digest
from tests.support import EXAMPLES, read_lines

COMMIT = "a" * 40
TRAIN, DEV = ("divisors", "dice", "sequence"), ("van", "boats", "socks")
OTHER = {"acid": "math500", "peas": "economy"}
"""Every other question is of gsm8k. The traces of economy have no licence."""
PATHS = {
    "questions": "data/questions.json",
    "example-concise": "out/concise.jsonl.gz",
    "example-verbose": "结果 (new)/verbose #1.csv",
    "example-distilled": "out/distilled.jsonl",
    "acid": "out/acid.json",
    "peas": "out/peas.json",
}


def location(name):
    return f"lab/traces/{COMMIT}/{PATHS[name]}"


def _content(path, rows):
    if path.endswith(".gz"):
        return gzip.compress(_content(path[:-3], rows))
    if path.endswith(".csv"):
        csv.writer(text := io.StringIO()).writerows(rows)
        return text.getvalue().encode()
    return ("\n".join(map(json.dumps, rows)) if path.endswith(".jsonl") else json.dumps(rows)).encode()


def build(data, mirror):
    """Writes the index into `data` and the source files into `mirror`. Returns the traces by id."""
    rows, index, traces, ids, splits = defaultdict(list), [], {}, {}, {}

    def place(name, row):
        rows[name].append(row)
        return {"file": list(PATHS).index(name), "at": [len(rows[name]) - 1, 0]}

    for line in read_lines(EXAMPLES / "traces.jsonl"):
        question, source = line["question_id"], OTHER.get(line["question_id"], "gsm8k")
        ids[line["id"]] = f"{source}/{question}/{line['model']}"
        fields = {name: line[name] for name in ("model", "domain", "reference") if name in line} | {
            "id": ids[line["id"]],
            "question_id": f"{source}/{question}",
            "license": "none" if source == "economy" else "MIT",
            "part": "train" if question in TRAIN else "other" if question in OTHER else "eval",
        }
        file = question if question in OTHER else line["model"]
        reply = place(file, [f"<think>{line['reasoning']}</think>{line['response']}"])
        end = len("<think>") + len(line["reasoning"])
        text = {
            "question": [line["question"][:4], place("questions", [line["question"][4:]])],
            "reasoning": [reply | {"span": [len("<think>"), end]}],
            "response": [reply | {"span": [end + len("</think>"), 10**6]}],
        }
        index.append(fields | {"digest": text_digest(line), "text": text})
        traces[fields["id"]] = fields | {name: line[name] for name in text}
        splits[fields["question_id"]] = "dev" if question in TRAIN + DEV else "test"

    files = []
    for name, path in PATHS.items():
        (target := mirror / location(name)).parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content := _content(path, rows[name]))
        size = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        files.append({"repository": "lab/traces", "commit": COMMIT, "path": path, **size})
    labels = [
        {name: line[name] for name in ("nodes", "links", "path", "path_ends_at", "annotator_kind")}
        | {"trace_id": ids[line["trace_id"]], "annotator": "silver"}
        for line in read_lines(EXAMPLES / "annotations.jsonl")
        if ids[line["trace_id"]].startswith("gsm8k")
    ]
    second = [line | {"annotator": "silver-second"} for line in labels if "verbose" in line["trace_id"]]
    tables = {
        "files.json": files,
        "index.jsonl.gz": index,
        "labels.jsonl.gz": labels,
        "second-labels.jsonl.gz": second,
        "splits.csv": [("question_id", "family", "split"), *((q, q, split) for q, split in splits.items())],
        "verdicts.csv": [("annotator", "trace_id", "final_verdict")],
        "grades.csv": [("trace_id", "source_correct"), (index[0]["id"], "true")],
    }
    data.mkdir()
    for name, table in tables.items():
        (data / name).write_bytes(_content(name, table))
    return traces


class Mirror:
    """Serves a folder, with ranges and gzip. `faults` lists what the next requests for a file will meet."""

    def __init__(self, folder):
        self.requests, self.faults, self.ranges = [], defaultdict(list), True
        mirror = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                name = unquote(self.path).removeprefix("/base/")
                mirror.requests.append((name, self.headers["Range"]))
                fault = mirror.faults[name].pop(0) if mirror.faults[name] else None
                if isinstance(fault, int) or not (folder / name).is_file():
                    self.send_error(fault or 404)
                    return
                content = (folder / name).read_bytes()
                start = int(self.headers["Range"][6:-1]) if mirror.ranges and self.headers["Range"] else 0
                self.send_response(206 if start else 200)
                body = content[start:]
                if fault == "gzip":
                    body = gzip.compress(body)
                    self.send_header("Content-Encoding", "gzip")
                if fault != "cut, with no length":
                    self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if str(fault).startswith("cut") else body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/base"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
