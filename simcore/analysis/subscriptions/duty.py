"""The back-of-the-envelope arithmetic of a plan, which takes use to be steady."""

from simcore.inputs.plans import Plan
from simcore.inputs.ranges import median

OFFICE_DUTY = 40 / 168  # every 5-hour allowance of a working week is used up, and no other


def units(input_tokens: float, output_tokens: float, weight: float = 1, hit_rate: float = 0) -> float:
    """On a meter that counts output five times over, and cache reads not at all."""
    return (input_tokens * (1 - hit_rate) + 5 * output_tokens) * weight


def weekly_units(plan: Plan, duty: float = OFFICE_DUTY) -> float:
    """What can be reached in a week, where `duty` is the share of each short allowance that is really used."""
    general = [limit for limit in plan.limits if limit.models == ("*",)]
    reach = [
        median(limit.units) * 168 / limit.typical_hours * (duty if limit.typical_hours < 24 else 1) for limit in general
    ]
    return min(reach, default=float("inf"))


def effective_price(plan: Plan, duty: float = OFFICE_DUTY) -> float:
    """USD for each unit that can be reached."""
    return median(plan.fee_usd) * 7 / 30 / weekly_units(plan, duty)


def tasks(allowance: float, units_a_task: float) -> int:
    return int(allowance // units_a_task)
