"""An option, as the user states it: changes to a scenario, a plan to be on, or both."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from simcore.analysis.runs import total_usd
from simcore.engine.streams import Streams
from simcore.inputs.errors import InputError, named, suggest
from simcore.inputs.plans import PAY_AS_YOU_GO, Plan
from simcore.inputs.ranges import Floats, Range, median, parse_fixed
from simcore.inputs.scenario import Scenario

if TYPE_CHECKING:
    from simcore.analysis.plans import Source

Stated = Mapping[str, Any] | str | Sequence[str]
USAGE = "usage"  # a factor on the size of every request
REACH = 20  # how far a sweep goes each way from the present value, as a factor


def parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    """`key=value` texts. A value is read as TOML where it is valid, and is text otherwise."""
    changes = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals or not key:
            raise InputError(f"{setting!r} sets nothing. Write key=value, such as workloads.chat.cache=1h.")
        try:
            changes[key] = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            changes[key] = text or None
    return changes


@dataclass(frozen=True)
class Choice:
    changes: Mapping[str, Any]
    plan: str
    label: str

    @classmethod
    def parse(cls, stated: Stated, plans: Mapping[str, Plan]) -> "Choice":
        """From a mapping, from `key=value` texts, or from a plan's name."""
        if not isinstance(stated, Mapping):
            texts = [stated] if isinstance(stated, str) else stated
            stated = parse_settings([text if "=" in text else f"plan={text}" for text in texts])
        changes = {key: value for key, value in stated.items() if key != "plan"}
        plan = str(stated.get("plan", PAY_AS_YOU_GO)).lower()
        plan = {name.lower(): name for name in plans}.get(plan, PAY_AS_YOU_GO if plan == "api" else plan)
        if plan not in (*plans, PAY_AS_YOU_GO):
            raise InputError(f"plan: {plan!r} is not known. {suggest(plan, [*plans, PAY_AS_YOU_GO])}")
        parts = [plans[plan].title or plan if plan in plans else plan] * ("plan" in stated)
        parts += [f"{key.rpartition('.')[2]} = {value}" for key, value in changes.items()]
        return cls(changes, plan, ", ".join(parts) or "the scenario as it is")


def span_of(source: "Source", choice: Choice, vary: str, low: Any, high: Any) -> tuple[float, float]:
    """The checked ends of a sweep."""
    present: Any = 1.0
    if vary != USAGE:
        if not isinstance(source, Scenario):
            raise InputError(f"vary: a ledger has no input {vary!r}. Did you mean {USAGE!r}?")
        present = source.with_changes(choice.changes).value_of(vary)
    if low is None or high is None:
        if not isinstance(present, float | Range) or median(present) <= 0:
            source.with_changes({**choice.changes, vary: 1})  # a mistyped key is the likelier fault
            raise InputError(f"vary: {vary} has no one value to start from. Give both ends of the span.")
        low = median(present) / REACH if low is None else low
        high = median(present) * REACH if high is None else high
    least = 0 if vary == USAGE else -1
    low, high = named("low", parse_fixed, low, least=least), named("high", parse_fixed, high, least=least)
    if low >= high:
        raise InputError(f"low: {low:g} is not below the high end, {high:g}. Swap them, or widen the span.")
    for end in (low, high) if vary != USAGE else ():
        try:
            source.with_changes({**choice.changes, vary: end})
        except InputError as error:
            raise InputError(f"{error} (The span is {low:g} to {high:g}.)") from None
    return low, high


def costs(source: "Source", choice: Choice, plans: Mapping[str, Plan], streams: Streams, usage: Floats) -> Floats:
    """The option's cost in each run. `usage` multiplies the size of every request."""
    if isinstance(source, Scenario):
        source = source.with_changes(choice.changes)
        if choice.plan == PAY_AS_YOU_GO:
            return total_usd(source, streams) * usage
    elif choice.changes:
        key = next(iter(choice.changes))
        raise InputError(f"{key}: a ledger has no such key. Compare two plans, or a plan and {PAY_AS_YOU_GO}.")
    from simcore.analysis.plans import weigh

    result = weigh(source, {name: plans[name] for name in plans if name == choice.plan}, streams, usage)
    if result.not_offered:
        raise InputError(f"plan: {choice.plan} cannot carry this work, as {result.not_offered[choice.plan]}.")
    return np.asarray(result[choice.plan].cost_usd)
