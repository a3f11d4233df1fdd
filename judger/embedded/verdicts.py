"""Which nodes state an answer, and the checker's verdict on each."""

from judger.answers import check_answer, check_span
from judger.embedded.arrays import Floats
from judger.embedded.programming import ProgrammingTask, asked_names, is_solution, programming_task
from judger.embedded.reading import Cutting
from schemas.taxonomy import Verdict

# A node in which the checker finds the reference is likelier to be an answer than the network thinks,
# and one in which it can settle nothing less so.
_LEAST_CHANCE: dict[Verdict, float] = {"correct": 0.35, "incorrect": 0.5, "undecided": 0.6}
_FAINT, _SURE = 0.2, 0.85


def answer_verdicts(nodes: Cutting, chances: Floats) -> list[Verdict | None]:
    trace = nodes.reading.trace
    if programming_task(trace) is ProgrammingTask.WRITE_CODE:
        names = asked_names(trace)
        probs = [float(is_solution(nodes.text(i), names)) for i in range(len(nodes))]
    else:
        probs = chances.tolist()
    # An undecided node would keep a trace that reached no answer out of the accuracy, so it must be sure.
    unfinished = trace.cut_off and not trace.response.strip()
    least = _LEAST_CHANCE | {"undecided": _SURE} if unfinished else _LEAST_CHANCE
    verdicts: list[Verdict | None] = [None] * len(nodes)
    for i, chance in enumerate(probs):
        if chance <= least["correct"]:
            continue
        # Looking back for what "that is the answer" means is costly, and pays only where it surely is one.
        if chance > _SURE:
            verdict = check_span(trace, int(nodes.starts[i]), int(nodes.ends[i])).verdict
        else:
            verdict = check_answer(trace, nodes.text(i)).verdict
        verdicts[i] = verdict if chance > least[verdict] else None
    if unfinished and verdicts[-1] == "undecided":
        verdicts[-1] = None  # The sentence in which it broke off.
    if not (trace.cut_off or trace.response.strip() or any(verdicts)) and max(probs) > _FAINT:
        # It was not cut off and has no reply, so its answer is somewhere here.
        best = probs.index(max(probs))
        verdicts[best] = check_answer(trace, nodes.text(best)).verdict
    return verdicts
