"""The exceptions that Tradewind raises on purpose."""


class InputError(ValueError):
    """Data or settings that cannot be used.

    The message gives the place, the cause and the remedy. The command prints it and exits with status 2.

    Examples
    --------
    >>> import tradewind as tw
    >>> try:
    ...     tw.read("sample", years="recent")
    ... except tw.InputError as error:
    ...     print(error)
    'recent' is not a period of years. Write it as 1991-2020.
    """


class ShortRecordError(InputError):
    """An `InputError` for a record with too few years to train on or to test on."""


class UnavailableError(InputError):
    """An `InputError` for a catalogue source that can neither be downloaded nor found in the cache."""


class MissingExtraError(InputError, ImportError):
    """An `InputError` for a format or feature whose optional library is not installed."""


class ContractError(RuntimeError):
    """A model that breaks the rules of evaluation.

    It used data from after a start, gave two results for one seed, or returned a malformed forecast.
    """
