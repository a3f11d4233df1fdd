"""The layout of `--help`: commands are grouped by job, and Python's type names are not shown."""

from typing import Any

import typer
from typer.core import TyperGroup

COMMANDS_BY_JOB = {
    "Start here": ("run",),
    "Add traces": ("import", "collect"),
    "Judge traces": ("judge", "prompts", "train"),
    "See the results": ("leaderboard", "compare", "report", "show", "status", "export"),
    "Check a judge against people": ("studio", "annotate", "import-labels", "agree", "validate", "families"),
    "Release a dataset": ("release", "verify", "import-release"),
}
COMMON_PANEL = "Common options"
_COMMON_OPTIONS = ("as_json", "workspace", "help")


class RootCommand(TyperGroup):
    """`cotgold` itself. Every command must be listed in `COMMANDS_BY_JOB`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        jobs = {name: job for job, names in COMMANDS_BY_JOB.items() for name in names}
        order = list(jobs)
        self.commands = dict(sorted(self.commands.items(), key=lambda item: order.index(item[0])))
        for name, command in self.commands.items():
            vars(command)["rich_help_panel"] = jobs[name]
        _tidy(self)


def _tidy(command: Any) -> None:
    parameters = command.get_params(typer.Context(command))
    # In older versions of Typer, `--help` is a plain Click option, which has no panel.
    has_panels = any(getattr(parameter, "rich_help_panel", None) for parameter in parameters)
    for parameter in parameters:
        if parameter.param_type_name == "argument":
            if parameter.metavar:  # Typer has no setting to hide `<list[str]>` beside an argument.
                parameter.display_type_rich = lambda ctx: None
        elif parameter.is_flag:
            parameter.metavar = ""  # Otherwise Typer shows `<bool>`, as if the flag took a value.
        if has_panels and parameter.name in _COMMON_OPTIONS:
            parameter.rich_help_panel = COMMON_PANEL
    for child in getattr(command, "commands", {}).values():
        _tidy(child)
