"""Subscription plans: a fee, a meter, and limits over windows of time."""

from datetime import date, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, PlainValidator, model_validator

from simcore.inputs.errors import InputError, suggest
from simcore.inputs.ranges import Amount, Number, Positive, bounded
from simcore.inputs.schema import DATA, KeyedError, Table, one_of, read_toml

PAY_AS_YOU_GO = "pay-as-you-go"
WINDOWS = ("sliding", "anchored", "fixed", "monthly")


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Patterns = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


def is_match(model: str, pattern: str) -> bool:
    return fnmatchcase(model.lower(), pattern.lower())


class Meter(Table):
    """Units for each token or request. A cache rate that is left out counts as input."""

    input: Amount = 0.0
    cache_write: Amount | None = None
    cache_read: Amount | None = None
    output: Amount = 0.0
    request: Amount = 0.0


def _parse_meter(given: Any) -> Meter | None:
    if isinstance(given, str):
        named = {"api_usd": None, "requests": Meter(request=1), "tokens": Meter(input=1, output=1)}
        if given.lower() not in named:
            raise InputError(f"{given!r} is not known. {suggest(given, named)} Or give a table of weights.")
        return named[given.lower()]
    return None if given is None else Meter.model_validate(given)


class Limit(Table):
    hours: Annotated[Number, bounded(least=1 / 3600, most=24 * 366)] | None = None
    window: Annotated[str, one_of(*WINDOWS)]
    units: Positive
    resets_at: datetime | None = None  # any one reset of a fixed window; a Monday midnight UTC unless given
    models: Patterns = ("*",)  # that this limit counts and stops

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if (self.hours is None) != (self.window == "monthly"):
            raise KeyedError("hours", 'give it for every window but "monthly", which follows the calendar.')
        return self


class Plan(Table):
    title: str = ""
    fee_usd: Amount  # a month
    meter: Annotated[Meter | None, PlainValidator(_parse_meter)] = None  # None: dollars at API prices
    model_weights: dict[str, Amount] = {}  # noqa: RUF012 (pydantic copies defaults)
    limits: tuple[Limit, ...] = ()
    models: Patterns = ("*",)
    excludes: Patterns = ()
    personal: bool = False  # for one person's own work only
    source: str = ""
    as_of: date | None = None

    def serves(self, model: str) -> bool:
        is_listed = any(is_match(model, pattern) for pattern in self.models)
        return is_listed and not any(is_match(model, pattern) for pattern in self.excludes)


class _PlanFile(Table):
    plans: dict[str, Plan]


def load_plans(path: str | Path | None = None) -> dict[str, Plan]:
    """The plans in a TOML file, or the vendors' plans that come with the package."""
    path = DATA / "plans.toml" if path is None else Path(path).expanduser()
    plans = _PlanFile.parse(read_toml(path), path).plans
    if PAY_AS_YOU_GO in plans:
        raise InputError(f"{path}: plans.{PAY_AS_YOU_GO}: this name is taken. Choose another.")
    return plans
