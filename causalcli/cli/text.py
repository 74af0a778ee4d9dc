"""Lines for standard error. Labels and column names come from files, so they may hold anything."""

import sys
from collections.abc import Iterable

from causalcli.notices import Notice
from causalcli.tables.names import printable


def say(message: str) -> None:
    sys.stderr.write("\n  ".join(printable(line) for line in message.split("\n")) + "\n")
    sys.stderr.flush()


def tell(notices: Iterable[Notice], quiet: bool) -> None:
    for notice in notices:
        if notice.severity == "warning" or not quiet:
            say(f"{notice.severity}: {notice.message}")
