"""The one adapter to genai-prices. It works offline, and mends the faults listed in data/prices.toml."""

import re
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from simcore.inputs.ranges import Floats
from simcore.inputs.schema import shipped

# What a request is billed for. A rate is USD per million of each.
BILLED = (
    "fresh_input",
    "cache_read",
    "cache_write",
    "cache_write_long",
    "output",
    "requests",
    "web_searches",
)
FRESH, READ, WRITE, WRITE_LONG, OUTPUT, REQUESTS, SEARCHES = range(len(BILLED))

_CONTEXTS = {
    "batch": {"processing": "batch"},
    "fast": {"speed": "fast", "service_tier": "fast"},
    "priority": {"service_tier": "priority"},
}
_STANDARD = ("", "standard", "default", "auto", "on_demand")


@dataclass(frozen=True)
class Listing:
    """A model as one provider sells it."""

    provider: str  # as the user gave it, where that says more: Vertex is not the Gemini API
    seller: str
    is_resold: bool  # at its maker's standard prices; a reseller's other tiers are its own
    model: Any

    @property
    def name(self) -> str:
        return str(self.model.id)

    def matches(self, entry: dict[str, Any]) -> bool:
        """Whether an entry of the shipped data applies to this model."""
        sold_by = entry.get("providers")
        is_sold = sold_by is None or self.seller in sold_by or any(part in self.provider for part in sold_by)
        name = self.name.lower().replace(".", "-")
        return is_sold and any(fnmatchcase(name, pattern) for pattern in entry.get("models", ["*"]))


@cache
def source() -> str:
    """The catalogue does not date itself, so the date is that on which its version was known to be the newest."""
    installed, known = version("genai-prices"), shipped("prices")["catalogue"]
    later = "" if installed == known["version"] else " or later"
    return f"genai-prices {installed}, as of {known['as_of']}{later}"


def _snapshot() -> Any:
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


def model_names() -> list[str]:
    """Names that need no provider."""
    return [model.id for seller in _snapshot().providers if seller.model_match for model in seller.models]


def provider_names() -> list[str]:
    return [seller.id for seller in _snapshot().providers]


# While a report is made, this holds every model that is looked up. One that it has already is not looked up again.
pinned: ContextVar[dict[str, Listing | None] | None] = ContextVar("pinned", default=None)


def find(name: str, provider: str = "") -> Listing | None:
    if (known := pinned.get()) is None:
        return _find(name, provider)
    if (key := f"{name}|{provider}") not in known:
        known[key] = _find(name, provider)
    return known[key]


_STORED = (
    "ModelPrice",
    "TieredPrices",
    "Tier",
    "ConditionalPrice",
    "PriceVariant",
    "StartDateConstraint",
    "TimeOfDateConstraint",
)
_SCALARS: dict[str, Any] = {"Decimal": Decimal, "date": date.fromisoformat, "time": time.fromisoformat}


def to_record(value: Any) -> Any:
    """A listing, or a part of one, as JSON."""
    kind = type(value).__name__
    if isinstance(value, Listing):
        model = {
            key: to_record(getattr(value.model, key)) for key in ("id", "context_window", "prices", "price_variants")
        }
        return {
            "Listing": {
                "provider": value.provider,
                "seller": value.seller,
                "is_resold": value.is_resold,
                "model": model,
            }
        }
    if kind in _STORED:
        return {kind: {key: to_record(item) for key, item in vars(value).items()}}
    return {kind: str(value)} if kind in _SCALARS else list(map(to_record, value)) if kind == "list" else value


def from_record(stored: Any) -> Any:
    from genai_prices import types

    if not isinstance(stored, dict):
        return list(map(from_record, stored)) if isinstance(stored, list) else stored
    ((kind, fields),) = stored.items()
    if kind == "Listing":
        model = {key: from_record(item) for key, item in fields["model"].items()}
        return Listing(**fields | {"model": types.ModelInfo(match=types.ClauseEquals(model["id"]), **model)})
    if kind in _STORED:
        return getattr(types, kind)(**{key: from_record(item) for key, item in fields.items()})
    return _SCALARS[kind](fields) if kind in _SCALARS else stored


@cache
def _find(name: str, provider: str) -> Listing | None:
    name = name.strip().lower().removeprefix("models/").removesuffix("[1m]")  # as Gemini and Claude Code write it
    provider = provider.strip().lower()
    guesses = [(name, provider)]
    if "/" in name:  # "anthropic/claude-haiku-4-5"
        guesses.append((name.split("/", 1)[1], provider or name.split("/", 1)[0]))
    if not provider and "anthropic." in name:
        guesses.append((name, "aws"))
    if provider == "cursor":  # it adds the effort and the tier, and writes claude-4.5-sonnet
        plain = re.sub(r"-(?:thinking|none|minimal|low|medium|x?high|fast)\b", "", name)
        guesses += [(plain, ""), (re.sub(r"^claude-([\d.]+)-([a-z]+)", r"claude-\2-\1", plain).replace(".", "-"), "")]
    for model_name, seller_name in guesses:
        try:
            seller, model = _snapshot().find_provider_model(model_name, None, seller_name or None, None)
        except LookupError:
            continue
        listing = Listing(seller_name, seller.id, not any(model is own for own in seller.models), model)
        return None if _has_only_other_units(model) else listing
    return None


def _price_sets(model: Any) -> list[Any]:
    standard = [entry.prices for entry in model.prices] if isinstance(model.prices, list) else [model.prices]
    return standard + [variant.prices for variant in model.price_variants or ()]


def _has_only_other_units(model: Any) -> bool:
    """Speech and OCR models are sold by the hour or page, and tokens would make them look free."""
    keys = {key for prices in _price_sets(model) for key, rate in vars(prices).items() if rate is not None}
    return bool(keys) and not keys & {"input_mtok", "output_mtok", "requests_kcount"}


def tier_starts(listing: Listing) -> list[int]:
    """The prompt sizes above which the whole request is repriced."""
    rates = [rate for prices in _price_sets(listing.model) for rate in vars(prices).values()]
    return sorted({tier.start for rate in rates for tier in getattr(rate, "tiers", ())})


def _constraints(listing: Listing) -> list[Any]:
    dated = listing.model.prices if isinstance(listing.model.prices, list) else []
    return [entry.constraint for entry in [*dated, *(listing.model.price_variants or ())]]


def _corrections(listing: Listing, kind: str) -> list[dict[str, Any]]:
    return [entry for entry in shipped("prices")[kind] if listing.matches(entry)]


def change_dates(listing: Listing) -> list[date]:
    """The UTC dates on which any of the model's prices may change."""
    ours = [entry for kind in ("write_rates", "peak_hours") for entry in _corrections(listing, kind)]
    return sorted(
        {rule.start_date for rule in _constraints(listing) if hasattr(rule, "start_date")}
        | {value for entry in ours for value in entry.values() if isinstance(value, date)}
    )


def varies_by_hour(listing: Listing) -> bool:
    return any(hasattr(rule, "start_time") for rule in _constraints(listing))


def _to_rates(prices: Any, starts: list[int]) -> Floats:
    """Rates by tier and kind. NaN marks one that the catalogue does not give."""

    def rate(key: str, above: int) -> float:
        value = getattr(prices, key)
        reached = [tier.price for tier in getattr(value, "tiers", ()) if tier.start <= above]
        value = reached[-1] if reached else getattr(value, "base", value)
        return np.nan if value is None else float(value)

    keys = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok")
    return np.array(
        [
            [
                *(rate(key, above) for key in keys),
                *(rate(key, above) * 1e3 for key in ("requests_kcount", "web_searches_kcount")),
            ]
            for above in [-1, *starts]
        ]
    )


def _listed_rates(listing: Listing, when: datetime, context: dict[str, str] | None = None) -> Floats:
    for peak in _corrections(listing, "peak_hours"):
        if when.date() < peak["since"] or (when.date() >= peak["weekdays_only_since"] and when.weekday() >= 5):
            when = datetime.combine(when.date(), time(peak["off_peak_utc_hour"]), UTC)
    rates = _to_rates(listing.model.get_prices(when, context), tier_starts(listing))
    fresh, read, write, write_long = (rates[:, kind] for kind in (FRESH, READ, WRITE, WRITE_LONG))
    for entry in _corrections(listing, "write_rates"):
        if when.date() >= entry.get("since", date.min):
            if "write_times_input" in entry:
                write[:] = fresh * entry["write_times_input"]
            if "long_times_write" in entry:
                np.copyto(write_long, write * entry["long_times_write"], where=np.isnan(write_long))
    for missing, fallback in ((read, fresh), (write, fresh), (write_long, write)):
        np.copyto(missing, fallback, where=np.isnan(missing))
    return np.nan_to_num(rates)


def rates_at(listing: Listing, when: datetime, service_tier: str = "standard") -> Floats | None:
    """USD per million by tier and kind, or None if the model is not sold at that service tier."""
    standard = _listed_rates(listing, when)
    if service_tier in _STANDARD:
        return standard
    context = _CONTEXTS.get(service_tier, {"service_tier": service_tier})
    variants = [
        v for v in listing.model.price_variants or () if not listing.is_resold and v.when.items() <= context.items()
    ]
    if not variants:
        factors = [entry.get(service_tier) for entry in _corrections(listing, "service_tiers")]
        return next((standard * factor for factor in factors if factor), None)
    first = min(getattr(variant.constraint, "start_date", date.min) for variant in variants)
    if when.date() >= first:
        return _listed_rates(listing, when, context)
    # The catalogue dates a tier from when it was checked, and silently gives full price before that.
    checked = datetime.combine(first, when.timetz())
    then = _listed_rates(listing, checked)
    return standard * _listed_rates(listing, checked, context) / np.where(then > 0, then, 1)


def token_ratio(old: Listing | None, new: Listing | None) -> float | None:
    """The new model's tokens for each of the old one's, or None where no vendor says."""
    if old is None or new is None:
        return None
    before, after = (next(iter(_corrections(listing, "tokenizers")), None) for listing in (old, new))
    if before and after and before["family"] == after["family"]:
        return float(after["tokens"] / before["tokens"])
    return 1.0 if old.name == new.name else None


def lighter_than(listing: Listing | None) -> str | None:
    return next((str(entry["model"]) for entry in _corrections(listing, "lighter")), None) if listing else None


def off_peak_hour(listing: Listing | None) -> int | None:
    """A UTC hour from which several are off-peak, for a model that has peak hours."""
    return (
        next((entry["off_peak_utc_hour"] for entry in _corrections(listing, "peak_hours")), None) if listing else None
    )
