"""simulate: rows with known effects, as a DataFrame or written to files."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
lazy import pandas as pd

from causalcli.errors import DataError, UsageError
from causalcli.notices import Notice, stage
from causalcli.options import ReadOptions
from causalcli.simulation import catalogue
from causalcli.simulation.fractures import COVARIATES, HEAT, Fractures
from causalcli.simulation.scenario import Columns, Label, batches
from causalcli.simulation.world import World, check_knobs, flag
from causalcli.tables.atomic import Location, check_outputs
from causalcli.tables.column_cache import ColumnCache
from causalcli.tables.sources import Source, open_table
from causalcli.tables.writers import check_table_path, table_of, table_writer

if TYPE_CHECKING:
    from causalcli.simulation.lookalike.realism import Realism

DEFAULT_ROWS = 10_000


@dataclass(frozen=True)
class TrueEffect:
    level: str
    rows: int | None
    """None for a dose."""
    ate: float
    cate_sd: float


@dataclass(frozen=True)
class Simulation:
    """The figures are those of the first file."""

    source: str
    files: list[str]
    rows: int
    control: str
    levels: list[TrueEffect]
    realism: "Realism | None"  # noqa: UP037  (--require reads the hints, and supplies this name)
    notices: list[Notice]


@dataclass(frozen=True)
class Listed:
    name: str
    description: str
    knobs: list[str]


@dataclass(frozen=True)
class Listing:
    scenarios: list[Listed]
    notices: Sequence[Notice] = ()


def simulate(scenario: str, rows: int = DEFAULT_ROWS, seed: int = 0, **knobs: Any) -> pd.DataFrame:
    """The rows that `causalcli simulate` writes. The knobs are its flags: `levels=5, effect_scale=0`."""
    return scenario_world(scenario, seed, rows=rows, **knobs).frame()


def scenario_world(name: str, seed: int, read: ReadOptions | None = None, **knobs: Any) -> World:
    kind = catalogue.find(name)
    check_knobs(f"The scenario {name}", knobs, ["rows", *catalogue.knobs_of(kind)])
    rows = knobs.pop("rows", DEFAULT_ROWS)
    if "fracture_table" in knobs:
        knobs["fracture_table"] = _read_fractures(knobs["fracture_table"], read)
    scenario = kind(**knobs)
    return World(name, scenario.labels, seed, lambda rng, holdout: batches(scenario, rows, rng, 1 + holdout * rows))


def list_scenarios() -> Listing:
    kinds = catalogue.SCENARIOS.items()
    return Listing(
        [Listed(name, catalogue.summary(kind), [*map(flag, catalogue.knobs_of(kind))]) for name, kind in kinds]
    )


@dataclass(frozen=True)
class Destination:
    path: Location
    replication: int
    holdout: bool


def destinations(
    output: Location, holdout: Location | None, replications: int | None, inputs: Iterable[object]
) -> list[Destination]:
    """The files to write, checked before any work."""
    if replications and "-" in (output, holdout):
        raise UsageError("--replications writes a file each. Name them with -o, and draws.csv becomes draws-1.csv, ...")
    if holdout == "-":
        raise UsageError("--holdout needs the name of a file.")
    places = [
        Destination(_numbered(Path(path), number + 1, replications) if replications else path, number, is_holdout)
        for number in range(replications or 1)
        for path, is_holdout in ((output, False), (holdout, True))
        if path is not None
    ]
    for place in places:
        check_table_path(place.path)
    check_outputs([place.path for place in places], inputs)
    return places


def write_simulation(world: World, places: Sequence[Destination]) -> Simulation:
    tallies = []
    with stage("Writing rows", len(places)) as advance:
        for place in places:
            with table_writer(place.path) as write:
                for batch in world.batches(place.replication, place.holdout):
                    write(table_of(batch))
                    if place is places[0]:
                        tallies.append([_tally(batch, label) for label in world.labels[1:]])
            advance()
    levels, dosed = [], batch["treatment"].dtype.kind == "f"
    for label, (rows, given, total, squares) in zip(world.labels[1:], np.sum(tallies, axis=0).tolist(), strict=True):
        variance = squares / rows - (total / rows) ** 2
        spread = math.sqrt(variance) if variance > 1e-12 * squares / rows else 0.0  # Less is only rounding.
        levels.append(TrueEffect(str(label), None if dosed else int(given), total / rows, spread))
    files = [str(place.path) for place in places]
    return Simulation(world.name, files, int(rows), str(world.labels[0]), levels, world.realism, [*world.notices])


def _tally(batch: Columns, label: Label) -> tuple[int, int, float, float]:
    effect = batch[f"true_cate_{label}"]
    return len(effect), (batch["treatment"] == label).sum(), effect.sum(), effect @ effect


def _numbered(path: Path, number: int, count: int) -> Path:
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file in it, and draws.csv becomes draws-1.csv, ...")
    suffix = "".join(path.suffixes[-2:]) if path.suffix in (".gz", ".zst") else path.suffix
    return path.with_name(f"{path.name.removesuffix(suffix)}-{number:0{len(str(count))}}{suffix}")


def _read_fractures(source: Source, read: ReadOptions | None) -> Fractures:
    names = [*COVARIATES, HEAT]
    table = open_table(source, read, names)
    cache = ColumnCache(table, map(table.require, names))
    values = np.array([cache.column(table.require(name)).numbers() for name in names])
    fractures = dict(zip(names, values[:, ~np.isnan(values).any(axis=0)], strict=True))  # Some runs have no result.
    if (fractures[HEAT] <= 0).any() or len(np.unique(fractures["Fracture_length_ft"])) < 2:
        raise DataError(f"{table.name} needs a positive {HEAT} in each row, and fractures of several lengths.")
    return fractures
