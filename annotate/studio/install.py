"""Installs Label Studio once for each user. It needs `openai<2`, so it has an environment of its own."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin

from annotate.studio.isolation import isolated_environment
from annotate.studio.tether import end_of_log, tethered
from schemas.errors import ServiceError

VERSION = "1.23.2"
DATABASE = "label_studio.sqlite3"
_FALLBACK_PYTHON = "3.11"


@dataclass(frozen=True)
class Installation:
    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / "environment" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    @property
    def command(self) -> list[str]:
        return [str(self.python), "-P", "-m", "label_studio.server"]

    @property
    def empty_database(self) -> Path:
        """Made last. Copying it saves each workspace a minute of migrations."""
        return self.folder / DATABASE

    @property
    def log(self) -> Path:
        return self.folder / "install.log"

    def run(self, command: Sequence[str], environment: Mapping[str, str] | None = None) -> bool:
        with tethered(command, self.folder, self.log, environment) as process:
            return process.wait() == 0


def install(tell: Callable[[str], None]) -> Installation:
    """An interrupted installation, or one whose Python has gone, is made again."""
    target = Installation(user_cache_path("cotgold") / f"label-studio-{VERSION}")
    target.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(target.folder / "lock"):
        if target.python.exists() and target.empty_database.exists():
            return target
        tell(f"Installing Label Studio {VERSION} in {target.folder}. This happens once, and takes minutes.")
        target.empty_database.unlink(missing_ok=True)
        target.log.unlink(missing_ok=True)
        # The running Python needs no download, which a firewall may forbid.
        installed = any(_install_packages(target, python) for python in (sys.executable, _FALLBACK_PYTHON))
        if not (installed and _make_database(target)):
            raise ServiceError(
                f"Label Studio could not be installed:\n{end_of_log(target.log)} Check the network "
                "(UV_DEFAULT_INDEX names a package mirror, and UV_NATIVE_TLS=1 trusts the system's "
                "certificates), and run `cotgold studio` again."
            )
    return target


def _install_packages(target: Installation, python: str) -> bool:
    uv, environment = find_uv_bin(), target.folder / "environment"
    shutil.rmtree(environment, ignore_errors=True)
    return target.run([uv, "venv", "--no-project", "--python", python, str(environment)]) and target.run(
        [uv, "pip", "install", "--python", str(target.python), f"label-studio=={VERSION}"]
    )


def _make_database(target: Installation) -> bool:
    scratch = target.folder / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    with isolated_environment(scratch) as environment:
        # Every command migrates first, and this one does nothing else.
        if not target.run([*target.command, "version"], environment):
            return False
    (scratch / DATABASE).replace(target.empty_database)
    shutil.rmtree(scratch)
    return True
