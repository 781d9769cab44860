"""Folders, several people, and the saved ledger."""

import os

import pandas as pd
import pytest

from simcore import InputError, read_usage, save_ledger
from tests.helpers import ROOT, ledger

CASES = ROOT / "tests" / "logs" / "cases"
TIMES = pd.date_range("2027-01-04 09:00", periods=4, freq="h", tz="UTC")


def test_overlapping_files_count_once_and_twins_within_a_file_twice(tmp_path):
    rows = ledger(time=TIMES[[0, 1, 1, 2, 3]], output_tokens=[1, 2, 2, 4, 8])
    rows[:4].to_csv(tmp_path / "a.csv", index=False)
    rows[1:].to_parquet(tmp_path / "b.parquet")
    assert read_usage(tmp_path, tmp_path / "a.csv").output_tokens.tolist() == [1, 2, 2, 4, 8]


def test_people_are_named_by_their_paths(cli):
    ana, ivo = CASES / "claude-cache-1h" / "input", CASES / "codex-model-names" / "input"
    answer = cli("usage", f"ana={ana}", f"ivo={ivo}", "--json")
    assert {row["user"]: row["requests"] for row in answer["by_user"]} == {"ana": 4, "ivo": 3}
    assert answer["unpriced_models"] == ["gpt-5-madeup-zebra"]


def test_with_no_path_it_looks_in_the_usual_places(cli, monkeypatch):
    assert "usual places" in cli("usage", code=2)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(CASES / "claude-cache-1h" / "input"))
    assert cli("usage", "--json")["totals"]["requests"] == 4


def test_an_empty_folder_and_an_unknown_format_are_errors(cli, tmp_path):
    assert "holds no usage logs" in cli("usage", tmp_path, code=2)
    (tmp_path / "settings.json").write_text('{"theme": "dark"}')
    assert "settings.json" in cli("usage", tmp_path / "settings.json", code=2)
    ledger(output_tokens=5).to_csv(tmp_path / "usage.csv")
    assert "left out (1): settings.json" in cli("usage", tmp_path)


@pytest.mark.parametrize(
    "case",
    ["claude-resumed-session", "codex-fork-replay", "anthropic-batch-results", "cursor-disjoint-columns"],
)
def test_a_saved_ledger_merges_with_a_later_read(case, tmp_path):
    first, path = read_usage(CASES / case / "input"), tmp_path / "ledger.parquet"
    save_ledger(first[:1], path)
    save_ledger(first, path)
    save_ledger(first, path)
    for again in (read_usage(path), read_usage(path, CASES / case / "input")):
        pd.testing.assert_frame_equal(
            *(rows.sort_values(["time", "request_id"], ignore_index=True) for rows in (again, first))
        )


def test_saving_keeps_no_text_and_spares_other_files(tmp_path):
    rows = ledger(output_tokens=5, prompt="a secret")
    assert "prompt" not in save_ledger(rows, tmp_path / "ledger.parquet")
    rows.to_parquet(tmp_path / "theirs.parquet")
    with pytest.raises(InputError, match="left alone"):
        save_ledger(rows, tmp_path / "theirs.parquet")


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_file):
        raise OSError(28, "No space left on device")

    path = tmp_path / "ledger.parquet"
    save_ledger(ledger(output_tokens=5), path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        save_ledger(ledger(output_tokens=6), path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])
