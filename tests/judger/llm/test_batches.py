import pytest

from cotgold import Workspace
from judger.llm import rounds as batch_rounds
from schemas.errors import InputError
from scripts.llm_stand_in import completion
from tests.judger.llm.cases import PRICES, SPEC, STAGES, labels, misbehave, pair, shirts, stages
from tests.support import read_lines, write_lines


@pytest.fixture
def files(tmp_path):
    return tmp_path / "requests.jsonl", tmp_path / "replies.jsonl"


def rounds(cli, endpoint, files, *command):
    """The result of each command, until no request is pending."""
    out, back = files
    results = [cli(*command, "--batch-out", out)]
    while out.read_bytes():
        assert len(results) < 30
        endpoint.run_batch(out, back)
        results.append(cli(*command[:3], "--batch-in", back, "--batch-out", out))
    return results


def test_rounds_give_what_a_live_run_gives_at_the_batch_price(cli, store, serve, files, toml):
    endpoint = serve(shirts(3))
    results = rounds(cli, endpoint, files, "judge", "--judge", toml(PRICES, "batch_factor = 0.5"))
    assert [result.code for result in results] == [0] * 5
    assert stages(endpoint) == [stage for stage in STAGES for _ in range(3)]
    assert not any(request.headers for request in endpoint.requests)  # None came over the network.
    for judged in store.annotations("mine"):
        usage = judged.judging.usage
        assert labels(judged) == labels(pair()[1])
        assert usage.cost == pytest.approx((usage.prompt_tokens * 2 + usage.completion_tokens * 10) / 2e6)
    assert "judged 3 traces.\nEvery reply came from the cache" in cli(*SPEC).out


def test_a_request_line_is_what_a_live_run_sends(cli, serve, files):
    endpoint = serve([pair(id="a"), pair(id="same-text")])
    cli(*SPEC, "--batch-out", files[0])
    (line,) = read_lines(files[0])
    cli(*SPEC)
    assert len(line.pop("custom_id")) <= 64
    assert line == {"method": "POST", "url": "/v1/chat/completions", "body": endpoint.requests[0].body}


def test_the_windows_of_a_stage_go_in_one_round(cli, serve, files, toml):
    serve([pair([("I", f"Step {i} is about the weather today.", None) for i in range(90)], [], [], None)])
    cli("judge", "--judge", toml("window_tokens = 300"), "--batch-out", files[0])
    assert len(read_lines(files[0])) == 4


def test_a_trace_fails_after_three_rounds_and_stays_failed_until_asked_again(cli, store, serve, files):
    endpoint = serve()
    cut_off = lambda request: completion(request, endpoint.answer(request), "length")  # noqa: E731
    misbehave(endpoint, "atomize", lambda request: completion(request, "No."), cut_off, cut_off)
    assert [result.code for result in rounds(cli, endpoint, files, *SPEC)] == [0, 0, 0, 1]
    assert "no JSON object" in endpoint.requests[1].body["messages"][-1]["content"]
    assert len(rounds(cli, endpoint, files, *SPEC)) == 1
    assert rounds(cli, endpoint, files, *SPEC, "--retry-failed")[-1].code == 0
    assert store.annotated_ids("stand-in") == ["shirt-00"]


def test_errors_and_bad_lines_spoil_only_their_own_requests(cli, store, serve, files):
    endpoint, (out, back) = serve(shirts(6)), files
    cli(*SPEC, "--batch-out", out)
    endpoint.run_batch(out, back)
    lines = read_lines(back)
    lines[0] |= {"response": None, "error": {"code": "batch_expired", "message": "It expired."}}
    too_long = {"error": {"message": "This model's maximum context length is 99 tokens."}}
    lines[1] |= {"response": {"status_code": 400, "request_id": "vllm-1"}, "error": too_long}
    lines[2]["response"] = lines[2]["response"]["body"]
    lines[3]["custom_id"] = "request-1"
    lines[4]["response"]["body"]["usage"]["prompt_tokens"] = 900.0
    del lines[5]["response"]["body"]["usage"]
    write_lines(back, lines[::-1])
    back.write_text(back.read_text() + '{"custom_id": "atom')

    result = cli(*SPEC, "--batch-in", back, "--batch-out", out)
    assert result.code == 1
    assert "Wrote 5 requests (2 atomize, 3 classify)" in result.out
    assert all(
        said in result.err for said in ("It expired.", "line 3: custom_id", "line 7", "count of tokens: 1.")
    )
    assert "maximum context length" in store.failures("stand-in")[0].reason
    assert "0 stored, 4 already there" in cli(*SPEC, "--batch-in", back).out


def test_an_empty_name_for_the_requests_makes_no_live_call(store, serve):
    endpoint = serve()
    with Workspace(store.folder) as workspace, pytest.raises(InputError, match="is a folder"):
        workspace.judge(SPEC[2], batch_out="")
    assert not endpoint.requests


def test_the_file_of_requests_is_not_taken_for_replies(cli, serve, files):
    serve()
    cli(*SPEC, "--batch-out", files[0])
    result = cli(*SPEC, "--batch-in", files[0])
    assert result.code == 2
    assert "line 1: is a request" in result.err
    assert "would overwrite" in cli(*SPEC, "--batch-in", files[0], "--batch-out", files[0]).err


@pytest.mark.parametrize(("limit", "value"), [("MOST_REQUESTS", 2), ("MOST_BYTES", 11_000)])
def test_a_large_round_is_split_and_no_stale_part_is_left(cli, serve, files, monkeypatch, limit, value):
    monkeypatch.setattr(batch_rounds, limit, value)
    serve(shirts(5))

    def written():
        return {path.name: len(read_lines(path)) for path in files[0].parent.glob("*.jsonl")}

    cli(*SPEC, "--batch-out", files[0])
    assert written() == {"requests.jsonl": 2, "requests.part2.jsonl": 2, "requests.part3.jsonl": 1}
    cli(*SPEC, "--batch-out", files[0], "--limit", 1)
    assert written() == {"requests.jsonl": 1}


def test_requests_never_replace_a_file_of_another_kind(cli, serve, files):
    serve()
    files[0].write_text('{"question": "q", "reasoning": "r"}\n')
    result = cli(*SPEC, "--batch-out", files[0])
    assert (result.code, "Name another file" in result.err) == (2, True)
    assert read_lines(files[0]) == [{"question": "q", "reasoning": "r"}]


def test_a_file_of_another_kind_is_not_removed_as_a_stale_part(cli, serve, files):
    serve()
    own = write_lines(files[0].with_name("requests.part2.jsonl"), [{"question": "q", "reasoning": "r"}])
    assert cli(*SPEC, "--batch-out", files[0]).code == 0
    assert read_lines(own) == [{"question": "q", "reasoning": "r"}]
