"""The scenarios by name. To add one, subclass Scenario in a module of its own and list it here."""

import dataclasses
import inspect

from causalcli.errors import UsageError
from causalcli.simulation import campaign, churn, confounded, doses, egs, nie_wager, offer, pricing
from causalcli.simulation.scenario import Scenario

SCENARIOS: dict[str, type[Scenario]] = {
    "campaign": campaign.Campaign,
    "churn": churn.Churn,
    "confounded": confounded.Confounded,
    "egs": egs.Geothermal,
    "hazard": doses.Hazard,
    "linear": doses.LinearDose,
    "nie-wager-a": nie_wager.A,
    "nie-wager-b": nie_wager.B,
    "nie-wager-c": nie_wager.C,
    "nie-wager-d": nie_wager.D,
    "offer": offer.Offer,
    "pricing": pricing.Pricing,
}


def find(name: str) -> type[Scenario]:
    if name not in SCENARIOS:
        raise UsageError(
            f"There is no scenario {name!r}. Choose one of {', '.join(SCENARIOS)}, or imitate a table with --from."
        )
    return SCENARIOS[name]


def summary(kind: type) -> str:
    return (inspect.getdoc(kind) or "").partition("\n")[0]


def knobs_of(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]
