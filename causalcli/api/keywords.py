"""The options as keywords: a public function's signature and docstring, and the values that it takes."""

import difflib
import functools
import inspect
import numbers
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from causalcli.api.messages import in_keywords, naming_keywords
from causalcli.declaration import Option, arguments_for, options_of
from causalcli.errors import UsageError

_SYNONYMS = {"covariates": "features", "confounders": "features", "x": "features", "y": "outcome", "t": "treatment"}
_SYNONYMS |= {"random_state": "seed", "n_jobs": "jobs", "sample_weight": "weight"}


def public[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Spreads the function's options into keywords, and words its errors in those."""
    options = {each.name: each for each in options_of(function)}
    declared = inspect.signature(function)
    leading = [each for each in declared.parameters.values() if each.kind is each.POSITIONAL_OR_KEYWORD]
    leading = [
        parameter_of(options[each.name]).replace(kind=each.kind) if each.name in options else each for each in leading
    ]
    names = [each.name for each in leading]
    keywords = [parameter_of(each) for each in options.values() if each.name not in names]
    signature = declared.replace(parameters=[*leading, *keywords])

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Result:
        refuse_unknown(function.__name__, kwargs, list(signature.parameters))
        if len(args) > len(leading):
            raise UsageError(f"{function.__name__} takes its options as keywords, which its help lists.")
        passed = signature.bind(*args, **kwargs).arguments
        with naming_keywords():
            given = {
                name: _value(options[name], each)
                for name, each in passed.items()
                if name in options and each is not None
            }
            own = {name: each for name, each in passed.items() if name not in options}
            return function(**own, **arguments_for(function, given))

    vars(call)["__signature__"] = signature
    call.__annotations__ = {name: each.annotation for name, each in signature.parameters.items() if name != "self"}
    call.__doc__ = documented(function, options.values())
    return call


def parameter_of(option: Option) -> inspect.Parameter:
    kind = option.flag.takes or ("str | Sequence[str]" if option.takes_list else _scalar(option).__name__)
    annotation = _Written(kind + " | None" * (option.default is None))
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation)


class _Written(str):
    """A type that a signature shows without quotes."""

    __repr__ = str.__str__


def documented(owner: Any, options: Iterable[Option]) -> str:
    """Its own docstring, then the keywords in NumPy's layout."""
    lines = [str(inspect.getdoc(owner)), "", "Other Parameters", "----------------"]
    for option in options:
        default = f", default {option.default!r}" * (option.default is not None)
        meaning = textwrap.fill(in_keywords(option.flag.help), 100, initial_indent="    ", subsequent_indent="    ")
        lines += [f"{option.name} : {parameter_of(option).annotation.removesuffix(' | None')}{default}", meaning]
    return "\n".join(lines)


def refuse_unknown(owner: str, given: Iterable[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(_SYNONYMS.get(name.lower(), name), known, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"help({owner}) lists them."
            raise UsageError(f"{owner} has no keyword {name!r}. {remedy}")


def _value(option: Option, given: Any) -> Any:
    """As the command line would have parsed it."""
    if option.name == "report":
        return tuple(map(Path, [given] if isinstance(given, str | os.PathLike) else given))
    if option.takes_pairs:
        return _checked(option, given, Mapping, "a dict")
    if option.takes_list:
        names = (name.strip() for name in given.split(",")) if isinstance(given, str) else _items(given)
        return tuple(filter(None, names))
    if (kind := _scalar(option)) is str:
        if option.flag.metavar == "COLUMN" and not isinstance(given, list | tuple) and np.ndim(given):
            raise UsageError(f"{option.long} takes the name of a column, and not its values. Add them to the table.")
        return ",".join(_items(given))
    if kind is bool:
        return bool(_checked(option, given, numbers.Integral | np.bool_, "True or False"))
    number = kind(
        _checked(option, given, *((numbers.Integral, "a whole number") if kind is int else (numbers.Real, "a number")))
    )
    least, most = option.flag.least, option.flag.most
    if (least is not None and number < least) or (most is not None and number > most):
        raise UsageError(f"{option.long} must be {f'{least} or more' if most is None else f'from {least} to {most}'}.")
    return number


def _items(given: Any) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{key}={item}" for key, item in given.items()]
    return list(map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))


def _scalar(option: Option) -> type:
    return next(iter(get_args(option.kind)), option.kind)


def _checked(option: Option, given: Any, kind: Any, words: str) -> Any:
    if not isinstance(given, kind):
        raise UsageError(f"`{option.name}` takes {words}, and not {type(given).__name__}.")
    return given
