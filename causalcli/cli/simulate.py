"""The flags of `simulate`."""

from typing import Annotated

from causalcli.cli.command import command
from causalcli.cli.output import Output, finish
from causalcli.declaration import Flag
from causalcli.errors import UsageError
from causalcli.options import (
    ReadOptions,
    SimulateOptions,
    SimulationSeed,
    StudyOptions,
    output_flag,
    scenario_flag,
)
lazy from causalcli.report.simulate import listing_page, page
lazy from causalcli.simulation.lookalike.realism import Realism
lazy from causalcli.workflows.imitate import lookalike_world
lazy from causalcli.workflows.simulate import Simulation, destinations, list_scenarios, scenario_world, write_simulation


@command(
    "causalcli simulate pricing --rows 3000 -o past.csv --holdout new.csv",
    "causalcli simulate --from past.csv -x all --replications 10 -o like.csv",
    main="listing source rows seed output holdout replications",
    prints_table=True,
)
def simulate(
    scenario: Annotated[str | None, Flag("", "One of those in --list.", "SCENARIO", positional=True)] = None,
    *,
    listing: Annotated[bool, scenario_flag("Show the scenarios, and the options of each.", long="--list")] = False,
    source: Annotated[str | None, scenario_flag("Imitate this table instead.", "TABLE", long="--from")] = None,
    settings: SimulateOptions,
    output: Annotated[str, output_flag("CSV or Parquet; - is standard output.", "FILE", short="-o")] = "-",
    holdout: Annotated[str | None, output_flag("Also write fresh rows of the same scenario.", "FILE")] = None,
    replications: Annotated[
        int | None, output_flag("Write N draws: like.csv becomes like-1.csv, ...", "N", least=1, most=10_000)
    ] = None,
    seed: SimulationSeed = 0,
    study: StudyOptions,
    read: ReadOptions,
    show: Output,
) -> None:
    """Write data with known effects. It comes from a scenario, or imitates a table."""
    if [scenario is not None, source is not None, listing].count(True) != 1:
        raise UsageError("Give one of: a scenario's name, --from TABLE, or --list to see the scenarios.")
    if listing:
        scenarios = list_scenarios()
        return finish(scenarios, listing_page(scenarios), show, "Scenarios")
    if show.require:
        show.expect(Simulation, Realism=Realism)
    if output == "-":
        show.give_up_stdout()
    places = destinations(output, holdout, replications, [source, settings.fracture_table, *show.report])
    if source is not None:
        if holdout:
            raise UsageError("--from has no fresh covariates for a --holdout. Use --replications for more draws.")
        world = lookalike_world(source, study, seed, read, **settings.given)
    else:
        if study != StudyOptions(dose=settings.dose) or (read != ReadOptions() and not settings.fracture_table):
            raise UsageError("A scenario reads no table, so the flags that describe one (such as -x) need --from.")
        world = scenario_world(str(scenario), seed, read, **settings.given)
    result = write_simulation(world, places)
    return finish(result, page(result), show, "Simulated data", stdout_taken=output == "-")
