"""Count the LLM judge's calls and tokens, with a stand-in that answers from the silver labels.

    python scripts/llm_cost.py

It measures cost, and says nothing about the prompts' quality. Tokens are estimates. It exits with 1 if the
default mode takes a median of over 5 calls per trace, or over 12 calls for a trace that fits one window.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import networkx as nx
from llm_stand_in import Request, StandIn, read_pairs

from judger.llm.chat_format import Call, Reply, read_response
from judger.llm.estimate import estimate
from judger.llm.judge import LlmJudge
from judger.llm.prompts import shipped_prompts
from judger.llm.settings import Settings
from judger.sep import rule_graph
from judger.tokens import estimate_tokens
from schemas.annotation import Annotation
from schemas.metrics import ROOT
from schemas.protocols import DictMemory
from schemas.provenance import Usage
from schemas.taxonomy import SepMode
from schemas.trace import Trace
from scripts.measuring_data import add_data_option, data_folder

Pair = tuple[Trace, Annotation]


@dataclass
class Direct:
    """Passes each call directly to the stand-in, without a server."""

    stand_in: StandIn
    retry_failed: bool = True

    def send(self, call: Call) -> Reply:
        body, status, _ = self.stand_in.respond(Request({"model": "stand-in", "messages": call.messages}))
        reply = read_response(status, body)
        assert isinstance(reply, Reply), reply
        return reply


def paper_search(annotation: Annotation) -> tuple[int, int, int]:
    """The SEP's place in the paper's list, first and last among paths of its length; and the list's size."""
    graph = rule_graph(annotation)
    lengths = {ROOT: Counter([0])}
    for node in list(nx.topological_sort(graph))[1:]:
        before: Counter[int] = sum((lengths[other] for other in graph.predecessors(node)), Counter())
        lengths[node] = Counter({length + 1: count for length, count in before.items()})
    ends = [i for i, node in enumerate(annotation.nodes) if node.answer == "correct"]
    listed: Counter[int] = sum((lengths[end] for end in ends), Counter())
    shorter = sum(count for length, count in listed.items() if length < len(annotation.path))
    return shorter + 1, shorter + listed[len(annotation.path)], listed.total()


def spread(values: Sequence[int]) -> str:
    return f"median {median(values):g}, mean {sum(values) / len(values):,.1f}, most {max(values):,}"


def measure(title: str, pairs: Sequence[Pair], mode: SepMode, forgets: int = 0, window: int = 16_000) -> bool:
    """Print one run's counts, and return whether the number of calls is within the limits."""
    stand_in, prompts = StandIn(pairs, forgets), shipped_prompts()
    settings = Settings(model="stand-in", sep_mode=mode, window_tokens=window)
    results, expected, in_one_window = [], [], []
    stages: Counter[str] = Counter()
    for trace, _ in pairs:
        judge = LlmJudge(settings, prompts, DictMemory(), Direct(stand_in))
        expected.append(estimate(judge, trace))
        results.append(judge.annotate(trace))
        stages.update(request.stage for request in stand_in.requests)
        if not any("stretch" in request.task for request in stand_in.requests):
            in_one_window.append(len(stand_in.requests))
        stand_in.requests.clear()

    judgings = [result.judging for result in results if result.judging]
    calls = [judging.usage.calls for judging in judgings]
    used, guess = Usage.total(judging.usage for judging in judgings), Usage.total(expected)
    tokens = sum(estimate_tokens(trace.reasoning) for trace, _ in pairs)
    fixed = sum(estimate_tokens(prompts[stage].instructions) * count for stage, count in stages.items())
    print(f"\n{title}")
    print(f"  calls per trace: {spread(calls)}")
    print(f"  {len(in_one_window)} traces fit one window, and took at most {max(in_one_window, default=0)}")
    print(f"  calls by stage: {', '.join(f'{stage} {count}' for stage, count in stages.items())}")
    print(
        f"  tokens per trace token: {used.prompt_tokens / tokens:.2f} prompt (of which "
        f"{fixed / tokens:.2f} fixed instructions), {used.completion_tokens / tokens:.2f} completion"
    )
    print(
        f"  --dry-run estimate / count: {guess.prompt_tokens / used.prompt_tokens:.2f} prompt, "
        f"{guess.completion_tokens / used.completion_tokens:.2f} completion"
    )
    print(f"  paths: {sum(bool(r.path) for r in results)}; none: {dict(_reasons(results))}")
    if mode == "strict":
        found = [result for result in results if result.path_ends_at == "correct_answer"]
        ours = [result.judging.validations for result in found if result.judging]
        print(f"  validations, over the {len(found)} SEPs that end at a correct node: {spread(ours)}")
        best, worst, listed = zip(*map(paper_search, found), strict=True)
        print(f"  the paper's search, if the SEP is first of its length: {spread(best)}")
        print(f"  the paper's search, if the SEP is last of its length: {spread(worst)}")
        print(f"  paths that it lists: {spread(listed)}")
    return median(calls) <= 5 and max(in_one_window, default=0) <= 12


def _reasons(results: Sequence[Annotation]) -> Counter[str | None]:
    return Counter(r.judging.no_path_reason for r in results if r.judging and not r.path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_data_option(parser)
    data = data_folder(parser.parse_args().data)
    pairs = read_pairs(sorted((data / "traces").glob("*.jsonl")), data / "reference" / "train.jsonl")
    print(f"{len(pairs)} traces, {sum(estimate_tokens(trace.reasoning) for trace, _ in pairs):,} tokens")
    few_calls = measure("Default mode", pairs, "default")
    measure("Default mode, where every proposal lacks up to 5 nodes", pairs, "default", forgets=5)
    measure("Default mode, in windows of 1,000 tokens", pairs, "default", window=1000)
    measure("Strict mode", pairs, "strict")
    sys.exit(0 if few_calls else "The default mode takes too many calls. See --help for the limits.")


if __name__ == "__main__":
    main()
