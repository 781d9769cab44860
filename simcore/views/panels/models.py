"""The question about a table of results."""

from typing import Any

import simcore
from simcore.views import controls
from simcore.views.panel import Question


def models_question(source: Any) -> Question:
    def answer(failure_cost: str, min_pass: int, tries: int) -> Any:
        usd = failure_cost.strip().removeprefix("$") or 0
        return simcore.models(source, failure_cost_usd=usd, min_pass_rate=min_pass / 100, tries=tries)

    return answer, {
        "failure_cost": controls.typed("Cost of a failure (USD)", hint="0: only its tokens"),
        "min_pass": controls.whole("Must pass at least (%)", 0, 0, 100),
        "tries": controls.whole("Tries at a task, at most", 3, 1, 10),
    }
