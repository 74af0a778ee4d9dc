"""causalcli simulate"""

from typing import Annotated

from typer import Argument, Option

from causalcli.cli.command import command
from causalcli.cli.output import Output, finish
from causalcli.errors import UsageError
from causalcli.options import ReadOptions, SimulateOptions, StudyOptions


@command(
    "causalcli simulate egs --rows 10000 --seed 1 -o wells.csv",
    "causalcli simulate --from past.csv -x all --replications 10 -o like.csv",
    prints_table=True,
)
def simulate(
    scenario: Annotated[str | None, Argument(metavar="SCENARIO", help="One of those in --list.")] = None,
    *,
    listing: Annotated[bool, Option("--list", help="Show the scenarios.")] = False,
    source: Annotated[str | None, Option("--from", metavar="TABLE", help="Imitate this table instead.")] = None,
    output: Annotated[
        str, Option("-o", "--output", metavar="FILE", help="CSV or Parquet; - is standard output.")
    ] = "-",
    holdout: Annotated[str | None, Option(metavar="FILE", help="Also write fresh rows of the same world.")] = None,
    replications: Annotated[
        int | None, Option(metavar="N", min=1, max=10_000, help="Write N draws: like.csv becomes like-1.csv, ...")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds every random choice.")] = 0,
    settings: SimulateOptions,
    study: StudyOptions,
    read: ReadOptions,
    show: Output,
) -> None:
    """Write data with known effects, from a scenario or in imitation of a table."""
    from causalcli.report.simulate import listing_page, page
    from causalcli.workflows.simulate import Simulation, destinations, list_scenarios, scenario_world, write_simulation

    if [scenario is not None, source is not None, listing].count(True) != 1:
        raise UsageError("Give one of: a scenario's name, --from TABLE, or --list to see the scenarios.")
    if listing:
        scenarios = list_scenarios()
        return finish(scenarios, listing_page(scenarios), show, "Scenarios")
    if show.require:
        from causalcli.simulation.lookalike.realism import Realism

        show.expect(Simulation, Realism=Realism)
    if output == "-":
        show.give_up_stdout()
    knobs = {name: value for name, value in vars(settings).items() if value is not None and value is not False}
    places = destinations(output, holdout, replications, [source, settings.fracture_table, *show.report])
    if source is not None:
        from causalcli.workflows.imitate import lookalike_world

        if holdout:
            raise UsageError("--from has no fresh covariates for a --holdout. Use --replications for more draws.")
        world = lookalike_world(source, study, seed, read, **knobs)
    else:
        if study != StudyOptions(dose=settings.dose) or (read != ReadOptions() and not settings.fracture_table):
            raise UsageError("A scenario reads no table, so the flags that describe one (such as -x) need --from.")
        world = scenario_world(str(scenario), seed, read, **knobs)
    result = write_simulation(world, places)
    return finish(result, page(result), show, "Simulated data", stdout_taken=output == "-")
