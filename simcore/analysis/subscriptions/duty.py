"""The back-of-the-envelope arithmetic of a plan, which takes use to be steady."""

from simcore.inputs.plans import Plan
from simcore.inputs.ranges import median

OFFICE_DUTY = 40 / 168  # every 5-hour allowance of a working week is used up, and no other


def weekly_units(plan: Plan, duty: float = OFFICE_DUTY) -> float:
    """What can be reached in a week, where `duty` is the share of each short allowance that is really used."""
    general = [limit for limit in plan.limits if limit.models == ("*",)]
    reach = [
        median(limit.units) * 168 / limit.typical_hours * (duty if limit.typical_hours < 24 else 1) for limit in general
    ]
    return min(reach, default=float("inf"))
