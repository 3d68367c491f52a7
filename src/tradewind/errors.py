"""The exceptions that Tradewind raises on purpose."""


class InputError(ValueError):
    """Data or settings that cannot be used. The message gives the place, the cause and the remedy."""


class ShortRecordError(InputError):
    """A record with too few years for the job."""


class UnavailableError(InputError):
    """A catalogue source that is neither downloadable nor cached."""


class ContractError(RuntimeError):
    """A model that looks ahead, cannot repeat itself or returns a malformed forecast."""
