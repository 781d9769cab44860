"""Users' text, made safe to show."""

import re

from simcore.inputs import catalogue

KIND_NAMES = {
    "fresh_input": "fresh input",
    "cache_read": "cache reads",
    "cache_write": "cache writes",
    "cache_write_long": "long cache writes",
    "output": "output",
    "requests": "request fees",
    "web_searches": "web searches",
    "cache_storage": "cache storage",
    "stated": "stated by the source",
}


def printable(text: str) -> str:
    """Control characters could move a terminal's cursor or recolour it."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def shortened(text: str, most: int = 32) -> str:
    text = printable(str(text))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def price_date() -> str:
    return f"List prices, where used, are from {catalogue.source()}."
