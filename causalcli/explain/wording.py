"""Features and rules, in the words of the user's table."""

from causalcli.explain.features import Feature
from causalcli.explain.segments import Condition, Rule
from causalcli.study.encoding import Encoding


def feature_words(encoding: Encoding, feature: Feature) -> str:
    covariate = encoding.covariates[feature.column]
    if feature.missing:
        return f"{covariate.name} is missing"
    return covariate.name if feature.category is None else f"{covariate.name} = {covariate.values[feature.category]}"


def rule_words(encoding: Encoding, rule: Rule) -> str:
    ordered = sorted(rule, key=lambda condition: (condition.feature.column, not condition.above))
    return " and ".join(_condition_words(encoding, condition) for condition in ordered)


def _condition_words(encoding: Encoding, condition: Condition) -> str:
    feature, above = condition.feature, condition.above
    covariate = encoding.covariates[feature.column]
    if feature.missing:
        return f"{covariate.name} is {'missing' if above else 'known'}"
    if feature.category is not None:
        return f"{covariate.name} {'=' if above else 'is not'} {covariate.values[feature.category]}"
    if covariate.kind in ("flag", "category"):  # Its two values are coded 0 and 1.
        test = f"= {covariate.describe((above - covariate.centre) / covariate.scale)}"
    else:
        test = f"{'>' if above else '<='} {covariate.describe(condition.threshold)}"
    return f"{covariate.name} {test}{' (or missing)' if condition.with_missing else ''}"
