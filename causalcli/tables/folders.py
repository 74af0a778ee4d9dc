"""The files that make up a folder's table: each of them once, or a refusal."""

from collections.abc import Iterator
from pathlib import Path

from causalcli.errors import DataError
from causalcli.tables.streams import reading

_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.metadata.json*": "an Iceberg"}


def files_in(folder: Path) -> list[Path]:
    """In the order of their paths, and through links."""
    for above in folder.resolve().parents:
        _refuse_logged(above)
    return list(_walk(folder, {}))


def _walk(path: Path, seen: dict[Path, Path]) -> Iterator[Path]:
    with reading(str(path)):
        path.stat()  # A link may lead nowhere.
        if (first := seen.setdefault(path.resolve(), path)) != path:
            raise DataError(f"{path} and {first} are the same, so its rows would count twice. Remove the link.")
        if path.is_file():
            yield path
            return
        _refuse_logged(path)
        for inner in sorted(path.iterdir()):
            if not _is_bookkeeping(inner):
                yield from _walk(inner, seen)


def _is_bookkeeping(path: Path) -> bool:
    """What the writer keeps for itself. A folder such as _year=2024 is a partition."""
    return path.name[0] == "." or (path.name[0] == "_" and not ("=" in path.name and path.is_dir()))


def _refuse_logged(folder: Path) -> None:
    for pattern, kind in _LOGS.items():
        if any(folder.glob(pattern)):
            raise DataError(
                f"{folder} is {kind} table, whose files also hold rows that were removed or replaced."
                " Export its current rows as Parquet, to a folder outside it."
            )
