"""The embedded judge's weights, and their file: plain arrays in NumPy's zip format, with no pickle."""

import hashlib
import io
import re
import unicodedata
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judger.embedded.arrays import Floats, Ints
from judger.embedded.network import Network
from schemas.errors import InputError

SHIPPED = Path(__file__).with_name("weights.npz")

FORMAT = 2
"""The version of the arrays' names and of the features that they weigh. Old formats must stay readable.

Format 2 adds attention to the node network, outputs to the sentence network and features to the link network.
The arrays show which of these a network has, so a format 1 network is read and trained in its own shape.
"""

_MEANT = re.compile(r"[\w+\-*/=<>^]|\.(?=\d)")

NETWORKS = ("sentences", "nodes", "links")


@dataclass(frozen=True)
class Model:
    networks: dict[str, Network]
    calibration: Floats
    """The slope and intercept that take the log-odds of a label to those of its being right."""
    questions: Ints
    """The sorted `question_key` of every question that it has learnt from."""

    def has_seen(self, question: str) -> bool:
        return question_key(question) in self.questions

    def to_bytes(self) -> bytes:
        """The same bytes for the same weights."""
        arrays: dict[str, NDArray[Any]] = {
            "format": np.array(FORMAT),
            "calibration": self.calibration,
            "questions": self.questions,
        }
        for name, network in self.networks.items():
            arrays |= {
                f"{name}/{field}": getattr(network, field) for field in ("centre", "scale", "vocabulary")
            }
            arrays |= {f"{name}/weights/{k}": v.astype(np.float16) for k, v in network.parameters.items()}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                    np.save(entry, array, allow_pickle=False)
        return buffer.getvalue()


def question_key(question: str) -> int:
    """A hash that ignores case, spacing and the punctuation that is no part of a number or a formula."""
    plain = "".join(_MEANT.findall(unicodedata.normalize("NFKC", question).casefold()))
    return int.from_bytes(hashlib.sha256((plain or question).encode()).digest()[:8], signed=True)


def weights_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def from_bytes(content: bytes, name: str) -> Model:
    remedy = "Train it again with `cotgold train`."
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            arrays = dict(file)
        if int(arrays["format"]) > FORMAT:
            raise InputError(f"{name} was saved by a newer cotgold. Upgrade cotgold to use it.")
        networks = {part: _network(arrays, part) for part in NETWORKS}
        return Model(networks, arrays["calibration"], arrays["questions"])
    except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is damaged, or does not contain a judge's weights. {remedy}") from error


def _network(arrays: dict[str, NDArray[Any]], name: str) -> Network:
    prefix = f"{name}/weights/"
    weights = {
        k.removeprefix(prefix): v.astype(np.float32) for k, v in arrays.items() if k.startswith(prefix)
    }
    if not {"in", "in bias", "out", "out bias"} <= weights.keys():
        raise KeyError(name)
    return Network(arrays[f"{name}/centre"], arrays[f"{name}/scale"], arrays[f"{name}/vocabulary"], weights)
