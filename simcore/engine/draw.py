"""The conversation rule: draw a run's requests, a block of whole conversations at a time."""

import numpy as np

from simcore.engine.compiled import Ints, Record, Records, kernel, step
from simcore.engine.records import REQUEST
from simcore.engine.streams import STRIDE, bits_at, scramble, uniform
from simcore.engine.tables import Tables, draw, draw_count, draw_tokens
from simcore.inputs.ranges import Floats
from simcore.inputs.schema import KeyedError
from simcore.inputs.workload import MOST_REQUESTS

TOO_LONG = -1  # a conversation did not fit in the rows


def new_rows() -> Records:
    """Room for the longest conversation. Pages that are never touched cost no memory."""
    return np.empty(MOST_REQUESTS, REQUEST)


def refuse_too_long(count: int, path: str) -> None:
    if count == TOO_LONG:
        raise KeyedError(
            f"{path}.turns",
            f"a conversation was drawn with about {MOST_REQUESTS:,} requests, which is the limit. "
            "Give `turns` and `tools.calls` lighter tails.",
        )


@step
def rewind(run: Record, tables: Tables, cursor: Record) -> None:
    """Exponential spacings, divided by their sum, are Poisson arrivals that are already in order."""
    cursor.conversation = cursor.slot = 0
    if run.is_even:
        cursor.position, cursor.span = run.phase - 1.0, float(run.conversations)
        return
    span = 0.0
    for conversation in range(run.conversations + 1):
        span += draw(tables, run.spacing, bits_at(run.key, conversation), 0)
    cursor.position, cursor.span = 0.0, span


@step
def _arrive(spacing: float, edges: Floats, cumulative: Floats, cursor: Record) -> float:
    cursor.position += spacing
    share, slot = cursor.position / cursor.span, cursor.slot
    while share >= cumulative[slot + 1] and cumulative[slot + 1] < 1.0:
        slot += 1
    into_slot = (share - cumulative[slot]) / (cumulative[slot + 1] - cumulative[slot])
    cursor.slot, cursor.time = slot, edges[slot] + into_slot * (edges[slot + 1] - edges[slot])
    return cursor.time


@step
def _failures_at(run: Record, time: float) -> Record:
    if run.outage_share > 0:
        spell = int(time / run.outage_seconds)
        if uniform(bits_at(run.outage_key, spell)) < run.outage_share:
            return run.outage_failures
    return run.failures


@step
def _bill(
    row: Record,
    time: float,
    conversation: int,
    day: int,
    context: int,
    transient: int,
    unchanged: int,
    output: int,
    is_missed: bool,
) -> None:
    row.time, row.conversation, row.day = time, conversation, day
    row.context, row.transient, row.unchanged = context, transient, unchanged
    row.output, row.is_missed = output, is_missed


@step
def _converse(
    run: Record, tables: Tables, key: np.uint64, time: float, who: int, day: int, rows: Records, count: int
) -> int:
    """Add one conversation's billed requests to `rows[:count]`, and return the new count."""
    turns = max(draw_count(tables, run.turns, key, 1), 1)
    context = run.prefix + draw_tokens(tables, run.opening, key, 2)
    unchanged = calls = thoughts = before_thoughts = 0
    room = len(rows) - run.max_attempts - 1
    while turns | calls:
        if count > room:
            return TOO_LONG
        key += STRIDE
        bits = scramble(key)
        is_person = calls == 0
        if is_person:
            turns -= 1
            added = draw_tokens(tables, run.input, bits, 0)
            if run.has_tools:
                calls = draw_count(tables, run.tool_calls, bits_at(bits, 1), 0)
        else:
            calls -= 1
            added = draw_tokens(tables, run.tool_result, bits, 0)

        transient = reasoning = 0
        is_missed = False
        if run.has_extras:
            more = bits_at(bits, 2)
            reasoning = min(draw_tokens(tables, run.reasoning, more, 0), run.max_output)
            is_missed = uniform(more) < run.miss_chance
            if is_person:
                transient = min(draw_tokens(tables, run.retrieved, more, 1), run.window)
                if thoughts:
                    context, unchanged = context - thoughts, min(unchanged, before_thoughts)
                    thoughts = 0
            if unchanged:
                context += int(context * run.growth + 1e-6)

        if context + added + transient > run.shrink_at:
            if run.summary and context > run.shrink_to and unchanged:
                sent = min(context, run.window)
                _bill(rows[np.uint64(count)], time, who, day, sent, 0, unchanged, run.summary, False)
                count += 1
            whole = context + added
            context = min(whole, max(run.shrink_to - transient, run.prefix + added), run.window - transient)
            if context < whole:
                unchanged, thoughts = min(unchanged, run.prefix), 0
        else:
            context += added

        attempt, tried = 1, bits
        while True:
            reply = min(draw_tokens(tables, run.output, tried, 1), run.max_output - reasoning)
            fate, chances = uniform(tried), _failures_at(run, time)
            if fate >= chances.rejected:
                row = rows[np.uint64(count)]
                _bill(row, time, who, day, context, transient, unchanged, reply + reasoning, is_missed)
                count += 1
                unchanged = context
            if fate >= chances.redo:
                break
            is_answered = fate >= chances.timeout
            if attempt >= run.max_attempts:
                if not is_answered:
                    reply = reasoning = 0
                break
            if not is_answered:
                time += min(run.backoff * (1 << min(attempt - 1, 60)), run.max_backoff)
                time += run.timeout_seconds if fate >= chances.rejected else 0.0
            attempt, is_missed = attempt + 1, False
            tried = bits_at(tried, 3)

        is_in_place = unchanged == context and transient == 0  # the reply follows what was just sent
        if reasoning:
            if run.drops_reasoning:
                before_thoughts = before_thoughts if thoughts else context
                thoughts += reasoning
            if run.keeps_reasoning:
                reply += reasoning
            else:
                is_in_place = False
        context += reply
        unchanged = context if is_in_place else unchanged
        time += draw(tables, run.tool_gap, bits, 2) if calls else draw(tables, run.gap, bits, 2)
    return count


@kernel
def draw_block(
    run: Record,
    tables: Tables,
    edges: Floats,
    day_of: Ints,
    cumulative: Floats,
    cursor: Record,
    rows: Records,
    enough: int,
    started: Ints,
) -> int:
    """Fill `rows` with the next conversations until there are `enough`, and return how many rows.

    `started` counts the conversations by day.
    """
    if cursor.conversation == 0:
        rewind(run, tables, cursor)
    count = 0
    while 0 <= count < enough and cursor.conversation < run.conversations:
        key = bits_at(run.key, cursor.conversation)
        time = _arrive(draw(tables, run.spacing, key, 0), edges, cumulative, cursor)
        day = day_of[np.uint64(cursor.slot)]
        count = _converse(run, tables, key, time, cursor.conversation, day, rows, count)
        started[np.uint64(day)] += 1
        cursor.conversation += 1
    return count
