"""The files of a report. Only those that its manifest lists are ever replaced or removed."""

import re
from collections.abc import Iterable
from pathlib import Path

from schemas.errors import InputError
from schemas.files.atomic import write_file

DEFAULT_FOLDER = "report"
MANIFEST = ".cotgold-report"

_HEADER = "# The files that `cotgold report` wrote here. It replaces or removes no others.\n"
_LISTABLE = re.compile(r"index\.html|(traces|figures|tables)/\w[\w.-]*")
# 0.1.0 left the manifest empty. These are the names that it wrote.
_FIRST_NAMES = re.compile(
    r"index\.html|traces/[0-9a-f]{20}\.js|tables/(models|judges)\.(json|csv|md)"
    r"|figures/(r-by-model|accuracy-against-r|position(-by-model)?|tokens-(by-model|right-and-wrong)"
    r"|labels-by-domain|degree-by-difficulty|transitions)\.(svg|pdf|csv)"
)


class ReportFolder:
    """A name is listed before its file is written, so an interrupted run leaves no file unlisted."""

    def __init__(self, path: Path) -> None:
        """The folder must be new, an earlier report, or a fresh clone with only a README."""
        if path.is_file():
            raise InputError(f"{path} is a file. Name a folder, or a file that ends in .html.")
        path.mkdir(parents=True, exist_ok=True)
        self.path, self._manifest = path, path / MANIFEST
        others = sorted(
            p.name for p in path.iterdir() if not p.name.startswith(".") and p.name != "README.md"
        )
        if others and not self._manifest.exists():
            raise InputError(f"{path} contains other files, such as {others[0]}. Name a new or empty folder.")
        self._listed, self._current = self._read(), set[str]()
        self._save(self._listed)

    def claim(self, names: Iterable[str]) -> None:
        """Makes these files part of this report, unless one of them is someone else's."""
        wanted = set(names)
        new = sorted(wanted - self._listed)
        for path in (self.path / name for name in new):
            if path.exists() or path.is_symlink():
                raise InputError(
                    f"The report needs to write {path}, but a file that cotgold did not write is there. "
                    "Move that file, or name another folder with --out."
                )
        with self._manifest.open("a", encoding="utf-8") as file:
            file.writelines(f"{name}\n" for name in new)
        self._listed |= wanted
        self._current |= wanted

    def remove_outdated(self) -> None:
        """Removes what an earlier report wrote and this one has not claimed."""
        for path in (self.path / name for name in self._listed - self._current):
            if path.is_file():
                path.unlink()
        self._save(self._current)

    def _read(self) -> set[str]:
        if not self._manifest.exists():
            return set()
        if lines := self._manifest.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            return set(filter(_LISTABLE.fullmatch, lines))
        found = (
            path.relative_to(self.path).as_posix() for path in (*self.path.glob("*"), *self.path.glob("*/*"))
        )
        return set(filter(_FIRST_NAMES.fullmatch, found))

    def _save(self, names: Iterable[str]) -> None:
        write_file(self._manifest, _HEADER + "".join(f"{name}\n" for name in sorted(names)))
