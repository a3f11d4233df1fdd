"""The rules for every judge's path: it has no repeats, and it is related to the answer.

They apply to the path that the search accepted, so they change no request to an LLM.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import islice

from judger.answers.numerals import all_in_digits
from judger.repeats import Wording, wording
from judger.segment import cut
from judger.sep import NodePath, Search
from schemas.annotation import Annotation
from schemas.metrics import UNRELATED
from schemas.taxonomy import SepMode
from schemas.trace import Trace

_READ_CHARS = 20_000
_SHORTEST_REPEAT = 3
_LOOP = 3
_LEAST_SHARE = 0.25
_ENOUGH_TERMS = 8
_WORD = re.compile(r"[^\W\d_぀-鿿]{3,}")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# A lone digit is in nearly every text, so it counts only in a calculation.
_TELLING_NUMBER = re.compile(r"\d+\.\d+|\d{2,}|\d(?= ?[-+*/^=×÷] ?[\d(])|(?<=[+*/^=×÷])\d|(?<=[-+*/=×÷] )\d")
# A capital alone, unless it is the word "A" or "I".
_OPTION = re.compile(r"(?<![A-Za-z\d])(?![AI](?: (?!is\b)[a-z]|['’]))[A-J](?![A-Za-z\d])")
_CHINESE = re.compile(r"[぀-鿿]{2,}")
# Any reasoning and any reply may have these, whatever the question.
_COMMON_WORDS = """the and are was were for that this these those with from have has had not but can will
would should could may might must its they them their there here then than thus what which who how why when
where you your our let all any some one each also just now very into about does did been being like need
want think thought reason reasoning answer final question problem task user ask asks asked solve solution
step steps first next okay wait hmm well yes sure careful carefully simple easy right correct check find
give given get make sense know see look work way result reply respond response provide explain use using
text boxed number math calculate compute value"""
_COMMON = frozenset(word.removesuffix("s")[:5] for word in _COMMON_WORDS.split())
_COMMON_CHINESE = re.compile(
    "我们|这个|那个|一个|一下|一步|问题|题目|答案|回答|解答|思考|用户|需要|首先|然后|所以|因此|可以|仔细|分析|解决"
    "|[的了是我在有和就让吧呢吗这那很想]"
)


def apply_path_rules(trace: Trace, annotation: Annotation, search: Search, mode: SepMode) -> Search:
    """Applies the rules to a search of `annotation`.

    A strict path keeps its repeats, because it must follow the edges.
    """
    if not search.path:
        return search
    texts = [trace.reasoning[node.start : node.end] for node in annotation.nodes[: search.path[-1] + 1]]
    path = search.path if mode == "strict" else _without_repeats(search.path, texts, annotation)
    if search.ends_at == "reply":
        on_path = "\n".join(texts[i] for i in path)
        if not (bears_on_answer(on_path, trace) or bears_on_answer(trace.reasoning, trace)):
            return Search((), None, search.validations, UNRELATED)
    return search._replace(path=path)


def bears_on_answer(reasoning: str, trace: Trace) -> bool:
    """True if the reasoning is related to the answer.

    It must either mention the reference, or add something to the question and share many terms with the
    question or the reply.
    """
    own, asked, replied = (_terms(text) for text in (reasoning, trace.question, trace.response))
    reference = trace.reference or ""
    wanted = _terms(reference).union(_NUMBER.findall(reference))
    shared, numbers = own & (asked | replied | wanted), {term for term in own if term[0].isdigit()}
    if _names(reasoning, reference, asked, bool(shared)):
        return True
    if own <= asked:
        return False
    return (
        len(shared) >= min(max(2, _LEAST_SHARE * len(own)), _ENOUGH_TERMS)
        or any(len(own & terms) >= len(terms) / 2 > 0 for terms in (asked, replied))
        # The numbers alone can show it, since a model may reason in another language than it answers in.
        or len(shared & numbers) >= max(2, len(numbers) / 2)
    )


def _names(reasoning: str, reference: str, asked: set[str], on_subject: bool) -> bool:
    """True if the reasoning has the reference, in digits or words, and is on topic or says little else."""
    for said, wanted in ((reasoning, reference), map(all_in_digits, (_ends(reasoning), _ends(reference)))):
        own = _terms(said)
        needed = _terms(wanted).union(_NUMBER.findall(wanted)) or set(_OPTION.findall(wanted))
        found = own.union(_NUMBER.findall(said), _OPTION.findall(said))
        if needed - asked and needed <= found and (on_subject or len(own - needed) < 2):
            return True
    return False


def _ends(text: str) -> str:
    return f"{text[:_READ_CHARS]} {text[-_READ_CHARS:]}" if len(text) > 2 * _READ_CHARS else text


def _terms(text: str) -> set[str]:
    """Numbers, the stems of words, and pairs of Chinese characters."""
    text = _ends(text)
    stems = {word.removesuffix("s")[:5] for word in _WORD.findall(text.lower())} - _COMMON
    runs = () if text.isascii() else _CHINESE.findall(_COMMON_CHINESE.sub(" ", text))
    pairs = (run[i : i + 2] for run in runs for i in range(len(run) - 1))
    return {*stems, *_TELLING_NUMBER.findall(text), *pairs}


def _without_repeats(path: NodePath, texts: Sequence[str], annotation: Annotation) -> NodePath:
    """Replaces each step that says nothing new with the node that said it first.

    The last step is kept if its first mention came before the work that derives it. That mention was a guess.
    """

    @cache
    def says(node: int) -> set[Wording]:
        found = (wording(texts[node][start:end]) for start, end in cut(texts[node]))
        return set(filter(None, found))

    def first_said(node: int) -> int:
        # Splitting into sentences is slow, so look only at earlier nodes that have all of this node's words.
        words = sorted(filter(str.isalnum, set(wording(texts[node]))), key=len, reverse=True)
        earlier = [i for i in range(node) if all(map(lowered[i].__contains__, words))]
        if not earlier:
            return node
        # A short step, such as "Yes.", may refer to different things. It is a repeat only from its third use.
        if sum(map(len, says(node))) < _SHORTEST_REPEAT:
            same = list(islice((i for i in earlier if says(node) == says(i)), _LOOP - 1))
            return same[0] if len(same) == _LOOP - 1 else node
        return next((i for i in earlier if says(node) <= says(i)), node)

    lowered = [text.replace("**", "").lower() for text in texts]
    *steps, end = path
    firsts, first_end = {first_said(step) for step in steps}, first_said(end)
    nodes = annotation.nodes
    if max(firsts, default=0) <= first_end and nodes[first_end].answer == nodes[end].answer:
        end = first_end
    elif first_end != end and says(first_end) == says(end):
        firsts.discard(first_end)
    return (*sorted(firsts - {end}), end)
