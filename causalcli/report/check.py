"""The page of `causalcli check`."""

from causalcli.report import plots
from causalcli.report.page import Details, Grid, Heading, Page, Paragraph
from causalcli.tables.names import counted, listed
from causalcli.workflows.check import CheckResult, LevelOverlap

TITLE = "Data checks"
SHOWN = 30
ROLES = {"both": "both: confounders", "outcome": "the outcome", "treatment": "the treatment", "neither": "neither"}


def page(result: CheckResult) -> Page:
    checks = sorted(result.checks, key=lambda check: ("fail", "warn", "pass").index(check.status))
    rows = [(check.name, check.status, f"{check.finding} {check.remedy or ''}".strip()) for check in checks]
    blocks: Page = [Paragraph(conclusion(result), strong=True), Grid(("check", "result", "finding"), rows, (0, 1, 2))]
    if result.control_level and result.levels and result.design:
        blocks += [
            Heading("Overlap"),
            _overlap([result.control_level, *result.levels]),
            *plots.design_plots(result.design),
        ]
    return [*blocks, *_roles(result), *_covariates(result)]


def conclusion(result: CheckResult) -> str:
    def named(status: str) -> str:
        return listed(check.name for check in result.checks if check.status == status)

    warned = f" Warnings: {named('warn')}." if result.warned else ""
    if result.failed:
        return f"Failed {result.failed} of {counted(len(result.checks), 'check')}: {named('fail')}.{warned}"
    return f"Passed {counted(len(result.checks), 'check')} on {counted(result.rows)}.{warned}"


def _overlap(levels: list[LevelOverlap]) -> Grid:
    rows = [
        (
            each.level,
            f"{each.rows:,}",
            f"{each.effective_rows:,.0f}",
            f"{each.propensity_low:.3f} to {each.propensity_high:.3f}",
            f"{each.near_zero_share:.1%}",
            f"{each.unsupported_share:.1%}",
        )
        for each in levels
    ]
    return Grid(("level", "rows", "effective", "propensity", "under 0.01", "unsupported"), rows)


def _roles(result: CheckResult) -> Page:
    def named(role: str) -> list[str]:
        found = sorted((each for each in result.covariates if each.role == role), key=lambda c: -(c.overlap_cost or 0))
        return [each.name + " (costs overlap)" * bool(each.needless) for each in found]

    rows = [(words, listed(names, 12)) for role, words in ROLES.items() if (names := named(role))]
    return (
        [Heading("What each covariate predicts, beyond the others"), Grid(("predicts", "covariates"), rows, (0, 1))]
        if rows
        else []
    )


def _covariates(result: CheckResult) -> Page:
    if result.drift is None:
        return []
    covariates = sorted(result.covariates, key=lambda each: -(each.drift or 0))[:SHOWN]
    rows = [
        (each.name, f"{each.drift:.3f}", f"{each.gap_share:.1%}", f"{each.unseen_share:.1%}") for each in covariates
    ]
    return [Details([Heading("Covariates that moved most"), Grid(("covariate", "drift", "missing", "unseen"), rows)])]
