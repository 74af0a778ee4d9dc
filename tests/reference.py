"""Prints docs/commands.md from the commands' own declarations."""

import typer

from causalcli.cli.main import COMMANDS, application

INTRODUCTION = """\
# Command reference

`causalcli COMMAND --help` shows the same text. A flag that takes several names takes them comma-separated or repeated,
and one that takes one value refuses a second. Every switch has an opposite, which overrides `--config`: `--no-trim` for
`--trim`, and `--summary` for `--no-summary`.
[files.md](files.md) has the rules for reading tables, and [automation.md](automation.md) the exit codes and JSON.
"""


def row(flag):
    names = ", ".join(flag.opts) if flag.param_type_name == "option" else ""
    value = "" if getattr(flag, "is_flag", False) else flag.metavar or "N"
    default = f" Default: `{flag.default}`." if flag.default not in (None, False) else " Required." * flag.required
    return (
        "| "
        + " | ".join(cell.replace("|", r"\|") for cell in (f"`{f'{names} {value}'.strip()}`", flag.help + default))
        + " |"
    )


def table(rows):
    return "\n".join(["| flag | meaning |", "| --- | --- |", *rows]) + "\n"


def reference():
    commands = typer.main.get_command(application(COMMANDS)).commands
    panels = {}
    for name, command in commands.items():
        for flag in command.params:
            panels.setdefault(name, {}).setdefault(flag.rich_help_panel, []).append(row(flag))
    users = {}
    for name, own in panels.items():
        for panel, rows in own.items():
            for each in rows:
                users.setdefault((panel, each), []).append(name)
    shared = {}
    for (panel, each), names in users.items():
        if panel and len(names) > 2:
            shared.setdefault((panel, ", ".join(f"`{name}`" for name in names)), []).append(each)

    parts = [INTRODUCTION]
    for name, command in commands.items():
        summary, _, examples = command.help.partition("\n\n\b\nExamples:\n")
        own = [
            each for panel, rows in panels[name].items() for each in rows if not panel or len(users[panel, each]) <= 2
        ]
        lines = "\n".join(line.strip() for line in examples.splitlines())
        parts += [f"## {name}\n", summary + "\n", f"```bash\n{lines}\n```\n", table(own)]
    parts.append("## Shared flags\n")
    for (panel, names), rows in shared.items():
        parts += [f"**{panel}**, on {names}:\n", table(rows)]
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
