"""Checks the title and the paragraph that a user adds to an outlook's page."""

from tradewind.errors import InputError

LIMITS = {"title": 200, "text": 5000}  # characters


def own_words(title: str | None, text: str | None) -> dict[str, str]:
    """The ``title`` and ``text`` for the summary. Each is empty if it is not given."""
    words = {"title": (title or "").strip(), "text": (text or "").strip()}
    for name, given in words.items():
        if len(given) > LIMITS[name]:
            raise InputError(f"--{name} has {len(given)} characters. Shorten it to {LIMITS[name]}.")
        try:
            given.encode()
        except UnicodeEncodeError:
            raise InputError(f"--{name} is not in the terminal's encoding. Give it as UTF-8.") from None
    return words
