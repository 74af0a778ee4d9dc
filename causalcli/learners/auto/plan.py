"""A fit as independent jobs, so that those of several fits can share the cores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from causalcli import workers


@dataclass(frozen=True)
class Plan[Result]:
    jobs: Sequence[Callable[[], Any]]
    finish: Callable[[list[Any]], Result]


def single[Result](job: Callable[[], Result]) -> Plan[Result]:
    return Plan([job], lambda pieces: pieces[0])


def by_fold[Piece, Result](
    job: Callable[[int], Piece], folds: Iterable[int], finish: Callable[[list[Piece]], Result]
) -> Plan[Result]:
    return Plan([partial(job, fold) for fold in folds], finish)


def carry_out(*plans: Plan[Any]) -> list[Any]:
    """Each plan's result. Put the longest jobs first."""
    pieces = iter(workers.compute([job for plan in plans for job in plan.jobs]))
    return [plan.finish(list(islice(pieces, len(plan.jobs)))) for plan in plans]
