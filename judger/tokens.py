"""Measures a text's length: in non-space characters, in estimated tokens, or with a named tokenizer."""

import re
from collections.abc import Callable
from functools import cache

from schemas.errors import InputError
from schemas.files.home import user_path

# Byte-pair vocabularies spend about one token on a short word, up to three digits, one or two
# signs, or a Chinese character. Dividing characters by four would halve the count for LaTeX.
_PIECE = re.compile(r"[A-Za-z]{1,10}|\d{1,3}|\n+|[!-/:-@\[-`{-~]{1,2}|\S")


def non_space(text: str) -> int:
    return sum(map(len, text.split()))


def estimate_tokens(text: str) -> int:
    return _PIECE.subn("", text)[1]


@cache
def load_tokenizer(name: str) -> Callable[[str], int]:
    """Counts as a `tokenizer.json` does. `name` is that file, its folder, or a model on the Hub."""
    from tokenizers import Tokenizer

    path = user_path(name)
    try:
        if path.exists() or path.suffix == ".json":
            found = Tokenizer.from_file(str(path / "tokenizer.json" if path.is_dir() else path))
        else:
            found = Tokenizer.from_pretrained(name)
        compiled = found.compile()
    except Exception as error:  # The Hub's client and the tokenizer share no narrower class.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(
            f"Cannot load the tokenizer {name!r} ({cause}). Name a tokenizer.json, its folder, or a "
            "model on the Hugging Face Hub that has one."
        ) from None
    return lambda text: len(
        compiled.encode(text, add_special_tokens=False, padding=None, truncation=None).ids
    )
