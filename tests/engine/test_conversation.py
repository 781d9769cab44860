"""Each conversation, cache and retry rule, on a case small enough to work by hand."""

import numpy as np
import pytest

from simcore import forecast, sample_ledger
from tests.helpers import SMALL, assert_share, bill, prompts, scenario


def rows(**keys):
    return sample_ledger(scenario(**{"turns": 3, "prefix_tokens": 5000, "cache": "5m"} | keys))


def reads(**keys):
    return rows(**keys).cache_read_tokens.tolist()


def test_a_reply_is_written_by_the_next_request():
    chat = rows()
    assert prompts(chat) == [5100, 5500, 5900]
    assert chat.cache_write_tokens.tolist() == [5100, 400, 400]


@pytest.mark.parametrize(("gap", "expected"), [(300, [0, 5100, 5500]), (300.01, [0, 0, 0])])
def test_an_entry_lives_from_start_to_start(gap, expected):
    assert reads(gap_seconds=gap) == expected


def test_tool_loops_have_their_own_sizes_and_gaps():
    agent = rows(turns=2, gap_seconds=600, tools={"calls": 2, "result_tokens": 50, "gap_seconds": 2})
    assert np.diff(prompts(agent)).tolist() == [350, 350, 400, 350, 350]
    assert agent.time.diff().dt.total_seconds().tolist()[1:] == [2, 2, 600, 2, 2]
    assert agent.after.tolist() == ["user", "tool", "tool"] * 2


@pytest.mark.parametrize(
    ("keep", "sizes", "read"),
    [
        ("never", [5100, 5450, 5850, 6200], [0, 5100, 5450, 5850]),
        ("always", [5100, 6450, 7850, 9200], [0, 5100, 6450, 7850]),
        ("turn", [5100, 6450, 5850, 7200], [0, 5100, 5100, 5850]),
    ],
)
def test_reasoning_is_billed_once_and_may_be_kept(keep, sizes, read):
    agent = rows(turns=2, tools={"calls": 1, "result_tokens": 50}, reasoning_tokens=1000, keep_reasoning=keep)
    assert (prompts(agent), agent.cache_read_tokens.tolist()) == (sizes, read)
    assert set(agent.output_tokens) == {1300}


def test_retrieved_text_is_neither_cached_nor_kept():
    chat = rows(retrieved_tokens=2000)
    assert prompts(chat) == [7100, 7500, 7900]
    assert set(chat.fresh_input_tokens) == {2000}


def test_the_output_cap_covers_reasoning_first():
    chat = rows(reasoning_tokens=150, max_output_tokens=200)
    assert (chat.output_tokens.tolist(), prompts(chat)) == ([200] * 3, [5100, 5250, 5400])


def test_truncation_breaks_the_cache_after_the_prefix():
    chat = rows(turns=4, truncation={"at_tokens": 5600})
    assert (prompts(chat), chat.cache_read_tokens.tolist()) == (
        [5100, 5500, 5600, 5600],
        [0, 5100, 5000, 5000],
    )


def test_the_context_window_truncates():
    assert prompts(rows(rates=SMALL | {"context_window": 5700})) == [5100, 5500, 5700]
    assert max(prompts(rows(model="claude-haiku-4-5", turns=9, input_tokens=40_000))) == 200_000


def test_compaction_is_a_billed_request():
    chat = rows(turns=4, compaction={"at_tokens": 6000, "to_tokens": 5300, "summary_tokens": 180})
    assert prompts(chat) == [5100, 5500, 5900, 6200, 5300]
    assert chat.output_tokens.tolist() == [300, 300, 300, 180, 300]
    assert chat.cache_read_tokens.tolist()[-2:] == [5900, 5000]


def test_a_volatile_field_spoils_all_that_follows_it():
    assert reads(volatile_at_token=2000) == [0, 2000, 2000]
    assert bill(scenario(turns=3, prefix_tokens=5000, cache="5m", volatile_at_token=0)) > bill(
        scenario(turns=3, prefix_tokens=5000, cache="off")
    )


def test_anthropic_needs_opting_in_and_a_minimum():
    assert reads(model="claude-haiku-4-5", cache="default") == [0, 0, 0]
    short = rows(model="claude-haiku-4-5", turns=4, prefix_tokens=3500)
    assert short.fresh_input_tokens.tolist() == [3600, 4000, 0, 0]
    assert short.cache_read_tokens.tolist() == [0, 0, 0, 4400]


def test_openai_reads_in_blocks_and_writes_free():
    chat = rows(model="gpt-5.4", cache="default", miss_chance=0)
    assert (chat.cache_read_tokens.tolist(), chat.cache_write_tokens.sum()) == ([0, 4992, 5376], 0)


def test_deepseek_reads_the_reply_too():
    assert reads(model="deepseek-v4-pro", cache="default") == [0, 5400, 5800]


def test_a_read_does_not_restart_the_twelve_hours():
    # Five hours apart: a write serves the next two, and the fourth comes after fifteen hours.
    keys = {"model": "gpt-6.2-sol", "turns": 1, "conversations": 144}
    assert reads(cache="12h", **keys)[:7] == [0, 5000, 5000, 0, 5000, 5000, 0]
    assert rows(cache="12h", **keys).cost_usd[0] == pytest.approx((5100 * 5 + 300 * 10) / 1e6)


def test_an_explicit_cache_pays_for_creation_and_storage():
    # Every 25 minutes, so that each hour-long entry serves three requests.
    stated = scenario(model="gemini-3.8-flash", cache="explicit", prefix_tokens=100_000, conversations=1728)
    result, entries = forecast(stated, runs=1, exact=True), 1728 / 3
    assert result.usd_by_kind["cache_storage"] == pytest.approx(entries * 0.1 * 1.0)
    tokens = entries * 100_000 * 1.5 + 1728 * (100_000 * 0.15 + 100 * 1.5 + 300 * 7.5)
    assert result.cost_usd[0] == pytest.approx(tokens / 1e6 + entries * 0.1)


def test_each_tenant_warms_only_its_own_prefix():
    chat = rows(turns=1, conversations=40_000, traffic="poisson", tenants=10)
    assert_share((chat.cache_read_tokens > 0).sum(), len(chat), 1 - np.exp(-4000 / 8640))


def test_misses_inside_the_lifetime():
    chat = rows(turns=1, conversations=20_000, miss_chance=0.2)
    assert_share((chat.cache_read_tokens == 0).sum(), len(chat), 0.2)


@pytest.mark.parametrize(("kind", "billed"), [("rejected", 1 - 0.4**3), ("timeout", 1.56), ("redo", 1.56)])
def test_attempts_are_capped_and_rejections_are_free(kind, billed):
    chat = rows(turns=1, conversations=20_000, retries={kind: 0.4, "max_attempts": 3})
    assert len(chat) / 20_000 == pytest.approx(billed, abs=4 * 0.76 / np.sqrt(20_000))


def test_timeouts_wait_and_back_off():
    chat = rows(turns=1, retries={"timeout": 1, "max_attempts": 5, "backoff_seconds": 2, "timeout_seconds": 100})
    assert chat.time.diff().dt.total_seconds().tolist()[1:] == [102, 104, 108, 108]


def test_failures_cluster_in_outages():
    outages = {"per_month": 72, "minutes": 60, "rejected": 1}
    chat = rows(turns=1, conversations=7200, retries={"max_attempts": 1, "outages": outages})
    assert set(chat.time.dt.floor("h").value_counts()) == {10}  # an hour loses all its requests or none
    assert_share(720 - len(chat) / 10, 720, 0.1)
