"""Runs the commands of the tutorial and the guides, and writes their real output into the pages.

    python scripts/write_guides.py [PAGE ...]

Each page runs in an empty folder of its own. Every `sh` block is run, and a `text` block right after it
gets its standard output. A comment on the line before an `sh` block changes that:

    <!-- skip -->       the block is not run
    <!-- server -->     the block keeps running until the page ends. It starts on a free port
    <!-- lines: N -->   only the first N lines of the output are shown

`<!-- run: COMMAND -->` runs a command that the page does not show.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from schemas.files.atomic import write_file

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "docs" / "tutorial.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]

_STEP = re.compile(
    r"^<!-- run: (?P<hidden>[^\n]+) -->\n"
    r"|^(?P<shown>(?P<comments>(?:<!-- (?!run:)[^\n]+ -->\n)*)```sh\n(?P<commands>.*?)^```\n)"
    r"(?P<output>\n```text\n.*?^```\n)?",
    re.DOTALL | re.MULTILINE,
)
_ADDRESS = re.compile(r"127\.0\.0\.1:\d+")
_PASSWORD = re.compile(r"\b[0-9a-f]{4}(?:-[0-9a-f]{4}){3}\b")
_SETTINGS = ("COTGOLD_WORKSPACE", "COTGOLD_DATABASE_URL", "OPENAI_", "LABEL_STUDIO_", "FORCE_COLOR")


class Shell:
    """Runs one page's commands in order. Exported variables last from block to block."""

    def __init__(self, folder: Path, servers: ExitStack) -> None:
        self._folder, self._servers, self._exports = folder, servers, ""
        self._addresses: dict[str, str] = {}
        """Each server's real address, by the address that the page shows."""
        # The caller's own workspace, server or key must not be used.
        self._env = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
        self._env |= {"COLUMNS": "100", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run(self, commands: str) -> str:
        for shown, real in self._addresses.items():
            commands = commands.replace(shown, real)
        script = ["bash", "-ec", self._exports + commands]
        done = subprocess.run(script, cwd=self._folder, env=self._env, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{commands}exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        self._exports += "".join(re.findall(r"^export .*\n", commands, re.MULTILINE))
        output = done.stdout.replace(f"{self._folder}/", "")
        for shown, real in self._addresses.items():
            output = output.replace(real, shown)
        return _PASSWORD.sub("…", output)

    def serve(self, command: str) -> None:
        """Starts a command that has a `--port`, and waits until it prints its address."""
        (port,) = re.findall(r"--port (\d+)", command)
        server = self._servers.enter_context(
            subprocess.Popen(
                ["bash", "-c", "exec " + command.replace(f"--port {port}", "--port 0")],
                cwd=self._folder,
                env=self._env | {"PYTHONUNBUFFERED": "1"},
                stdout=subprocess.PIPE,
                text=True,
            )
        )
        self._servers.callback(server.send_signal, signal.SIGTERM)
        address = next(filter(None, map(_ADDRESS.search, server.stdout or ())), None)
        if address is None:
            raise SystemExit(f"{command}stopped before it printed its address.")
        self._addresses[f"127.0.0.1:{port}"] = address[0]


def _with_output(step: re.Match[str], shell: Shell) -> str:
    options = dict(re.findall(r"<!-- (\w+):? ?(\d*) -->", step["comments"] or ""))
    if step["hidden"]:
        shell.run(step["hidden"] + "\n")
    elif "server" in options:
        shell.serve(step["commands"])
    elif "skip" not in options:
        lines = shell.run(step["commands"]).strip("\n").splitlines()
        if len(lines) > (limit := int(options.get("lines", len(lines)))):
            lines = [*lines[:limit], "…"]
        if step["output"]:
            return "\n".join([step["shown"], "```text", *map(str.rstrip, lines), "```\n"])
    return step[0]


def render(page: Path) -> str:
    """The page's text, with the output that its commands give now."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as servers:
        folder = Path(name).resolve()
        for part in ("examples", "scripts"):
            (folder / part).symlink_to(ROOT / part)
        shell = Shell(folder, servers)
        return _STEP.sub(lambda step: _with_output(step, shell), page.read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, help="default: all of them")
    for page in parser.parse_args().pages:
        print(page, file=sys.stderr)
        write_file(page, render(page))


if __name__ == "__main__":
    main()
