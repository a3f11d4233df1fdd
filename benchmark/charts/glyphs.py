"""Gives one warning, with the remedy, for all the characters that no installed font has."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib

from schemas.errors import log

_NO_GLYPH = r"Glyph (\d+) .*missing from font"


class MissingGlyphs:
    def __init__(self) -> None:
        self._characters = set[str]()

    @contextmanager
    def collecting(self) -> Iterator[None]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", _NO_GLYPH)
            yield
        for warning in caught:
            if glyph := re.match(_NO_GLYPH, str(warning.message)):
                self._characters.add(chr(int(glyph[1])))
            else:
                warnings.warn(warning.message, stacklevel=1)

    def warn(self, formats: Collection[str]) -> None:
        # An SVG contains text, which the reader's own fonts show. Other formats contain the glyphs.
        if self._characters and (affected := sorted(set(formats) - {"svg"})):
            log.warning(
                "The %s charts show boxes for characters such as %s, because no installed font has them. "
                "Use SVG charts, or install Noto Sans CJK, delete %s and run the command again.",
                " and ".join(affected).upper(),
                "".join(sorted(self._characters)[:5]),
                Path(matplotlib.get_cachedir()) / "fontlist-*.json",
            )
