"""The live screen as one script: the modules in `live/`, with the names and rules that `pull` uses."""

import json
import re
from typing import Any

from annotate import vocabulary
from annotate.screen.config import SUBLABEL_KEYS, source
from schemas.taxonomy import LABELS, Sublabel

# The modules share one scope in the script, so their top-level names must differ.
_IMPORT = re.compile(r'^import [^;]+ from "\./(\w+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def facts() -> dict[str, Any]:
    """What the modules read as FACTS. `live/types.d.ts` describes it."""
    return {
        "names": {k: v for k, v in vars(vocabulary).items() if k.isupper() and isinstance(v, str)},
        "labels": [
            {"name": label.short_name, "colour": label.colour, "kinds": label.link_kinds}
            for label in LABELS.values()
        ],
        "sublabels": [{"name": name, "key": key} for name, key in zip(Sublabel, SUBLABEL_KEYS, strict=True)],
        "testCase": Sublabel.TEST_CASE,
        "flags": vocabulary.FLAG_NAMES,
    }


def live_script(version: str) -> str:
    """It leaves any other version of Label Studio alone, since it uses calls that are not documented."""
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in modules:
            code = source(f"live/{name}")
            for needed in _IMPORT.findall(code):
                add(needed)
            modules[name] = f"// {name}\n{_EXPORT.sub('', _IMPORT.sub('', code))}"

    add("main.js")
    given = facts() | {"style": source("live.css") + source("math.css")}
    head = f"const STUDIO_VERSION = {json.dumps(version)};\nconst FACTS = {json.dumps(given)};\n"
    return f'(() => {{\n"use strict";\n{head}{"".join(modules.values())}}})();\n'
