"""Connects to the Copernicus Climate Data Store, and puts its refusals in plain words."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tradewind import extras
from tradewind.data.remote.download import PermanentError


class TryLaterError(PermanentError):
    """The store is out of reach, or takes no more requests from this account for now."""


def has_key() -> bool:
    """Whether the user has set up a key where cdsapi looks for one."""
    settings = Path(os.environ.get("CDSAPI_RC", "~/.cdsapirc")).expanduser()
    return bool(os.environ.get("CDSAPI_KEY")) or settings.is_file()


def client(product: str, **options: Any) -> Any:
    """A quiet client. ``product`` is ERA5 or C3S."""
    extras.require(product.lower(), f"Downloading {product}")
    import cdsapi

    with refusals_explained(product):
        return cdsapi.Client(quiet=True, progress=False, **options)


@contextmanager
def refusals_explained(product: str) -> Iterator[None]:
    """A context that turns the client's errors into a `PermanentError` with the remedy."""
    import requests

    try:
        yield
    except (requests.ConnectionError, requests.Timeout) as error:
        raise TryLaterError(f"no answer came from the Climate Data Store ({type(error).__name__})") from error
    except Exception as error:  # cdsapi raises plain Exceptions
        if re.search(r"queue|too many|temporarily", str(error), re.IGNORECASE):
            raise TryLaterError(
                "the Climate Data Store's queue is full, which is routine. Run the same command again later"
            ) from error
        raise PermanentError(
            f"the Climate Data Store gave no file ({error}). Check the key in ~/.cdsapirc, and that you have "
            f"accepted {product}'s licence"
        ) from error
