"""Failures that a user can act on. Each message names the cause and the remedy."""


class CausalError(Exception):
    exit_code = 1


class UsageError(CausalError):
    """The flags are wrong, or wrong together."""

    exit_code = 2


class DataError(CausalError):
    """The table cannot be read, or cannot support what was asked."""

    exit_code = 3


class ModelError(CausalError):
    """The model file is foreign, damaged or too new."""

    exit_code = 3


class RequirementError(CausalError):
    """A check or a --require failed."""

    exit_code = 4


class CausalWarning(UserWarning):
    """Why a result may mislead. The command line prints these as warnings."""
