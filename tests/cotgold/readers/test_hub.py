"""A Hugging Face dataset by name, against a stand-in for the Hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

COMMIT = "a" * 40


def table(name):
    return f"question,reasoning,answer,response,model\n{name},Think.,016,16,m\n".encode()


CONFIGS = [
    {
        "config_name": "default",
        "data_files": [{"split": s, "path": f"data/{s}-*"} for s in ("train", "test")],
    },
    {"config_name": "hard", "data_files": "hard/**/*.csv"},
]
REPOS = {
    "owner/sums": (CONFIGS, ["data/train-0.csv", "data/train-1.csv", "data/test-0.csv", "hard/a/b.csv"]),
    "owner/bare": (None, ["README.md", "train.csv", "test.csv"]),
    "owner/two": ([{"config_name": name, "data_dir": name} for name in "ab"], ["a/x.csv", "b/x.csv"]),
    "owner/deep": (
        [{"config_name": "default", "data_files": "**/test.csv"}],
        ["test.csv", "latest.csv", "a/b/test.csv", "a/contest.csv"],
    ),
    "owner/release": (None, ["release.json"]),
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append((path, self.headers["User-Agent"]))
        _, _, repo_and_rest = path.partition("/datasets/")
        owner, name, *rest = repo_and_rest.split("/", 4)
        repo, status, body, headers = f"{owner}/{name}", 404, b"{}", {}
        if repo not in REPOS:
            headers["X-Error-Code"] = "RepoNotFound"
        elif rest and rest[1] not in ("v1", COMMIT):
            headers["X-Error-Code"] = "RevisionNotFound"
        elif path.startswith("/api/"):
            configs, files = REPOS[repo]
            info = {"id": repo, "sha": COMMIT, "siblings": [{"rfilename": file} for file in files]}
            status, body = (
                200,
                json.dumps(info | ({"cardData": {"configs": configs}} if configs else {})).encode(),
            )
        else:
            status, body = 200, table(rest[2])
            headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(body).hexdigest()}
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(key, value)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("owner/sums", ["data/test-0.csv", "data/train-0.csv", "data/train-1.csv"]),
        ("owner/sums:test", ["data/test-0.csv"]),
        ("owner/sums@v1:default:train", ["data/train-0.csv", "data/train-1.csv"]),
        ("owner/sums:hard", ["hard/a/b.csv"]),
        ("owner/bare:test", ["test.csv"]),
        ("owner/two:b", ["b/x.csv"]),
        ("owner/deep", ["a/b/test.csv", "test.csv"]),
    ],
)
def test_only_the_chosen_files_are_fetched(cli, store, hub, name, files):
    assert cli("import", f"hf:{name}").code == 0
    assert sorted((trace.question, trace.reference) for trace in store.traces()) == [
        (f, "016") for f in files
    ]
    fetched = {
        path.partition(COMMIT + "/")[2] for path, _ in hub.requests if not path.startswith("/api/datasets/")
    }
    assert fetched == set(files)
    assert not any("agent/" in agent or "torch" in agent for _, agent in hub.requests)
    assert cli("import", f"hf:{name}", "--json").json["unchanged"] == len(files)


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("owner/missing", "no dataset owner/missing"),
        ("owner/sums@v9", "no revision v9"),
        ("owner/sums:easy", "hf:owner/sums:hard:train"),
        ("owner/sums:default:dev", "train, test"),
        ("owner/two", "several configs"),
        ("owner/release@v1", "Import it with `cotgold import-release"),
        ("sums", "hf:OWNER/NAME"),
    ],
)
def test_a_wrong_name_says_what_there_is(cli, hub, name, says):
    result = cli("import", f"hf:{name}")
    assert result.code == 2
    assert says in result.err


def test_a_missing_local_file_stops_the_import_before_any_request(cli, hub):
    assert cli("import", "hf:owner/sums", "owner/sums").code == 2
    assert hub.requests == []
