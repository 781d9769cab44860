"""Tables of results read as people save them."""

import pandas as pd
import pytest
import yaml

from simcore.inputs.errors import InputError
from simcore.logs.results import read_results

PLAIN = pd.DataFrame(
    {"task": ["1", "2", "1"], "model": ["a", "a", "b"], "passed": [True, False, True], "cost_usd": [0.25, 0.5, 1.5]}
)
HEADER = "task,model,passed,cost_usd"


def read(tmp_path, text, name="results.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_results(tmp_path / name)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl", "json", "yml"])
def test_every_format_gives_the_same_table(tmp_path, suffix):
    {
        "csv": lambda path: PLAIN.to_csv(path, index=False),
        "xlsx": lambda path: PLAIN.to_excel(path, startrow=2, index=False),
        "parquet": PLAIN.to_parquet,
        "jsonl": lambda path: PLAIN.to_json(path, orient="records", lines=True),
        "json": lambda path: PLAIN.to_json(path, orient="records"),
        "yml": lambda path: path.write_text(yaml.dump(PLAIN.to_dict("records"))),
    }[suffix](tmp_path / f"results.{suffix}")
    pd.testing.assert_frame_equal(read_results(tmp_path / f"results.{suffix}"), read_results(PLAIN))


def test_a_spreadsheet_with_a_title_words_and_a_total(tmp_path):
    table = read(
        tmp_path,
        "\ufeffMarch evaluation\n\nTask ID;Model;Result;Cost (USD);Latency (ms)\n1;Light; PASS ;$0,25;1500\n"
        "2;light ;Failed;0,5;250\n3;LIGHT;;0,1;\n4;light;✓;n/a;20\nTotal;;;0,85;\nRun on Monday\n",
    )
    assert table.model.tolist() == ["Light"] * 3
    assert table.passed.tolist() == [1, 0, 1]
    assert table.cost_usd.fillna(-1).tolist() == [0.25, 0.5, -1]
    assert table.latency_s.tolist() == [1.5, 0.25, 0.02]
    assert "neither pass nor fail are left out (1)" in table.attrs["notes"][0]


def test_token_counts_are_kept_and_text_is_not(tmp_path):
    table = read(
        tmp_path, "task,model,passed,prompt_tokens,cached_tokens,completion_tokens,output\n1,a,1,100,60,7,hi\n"
    )
    assert table.loc[0, ["fresh_input_tokens", "cache_read_tokens", "output_tokens"]].tolist() == [40, 60, 7]
    assert "output" not in table


def test_a_leaderboard_s_zero_is_no_price(tmp_path):
    run = {"model": "a", "test_cases": 4, "pass_num_2": 3}
    runs = [run | {"edit_format": "diff", "total_cost": 2}, run | {"edit_format": "whole", "total_cost": 0}, run]
    table = read(tmp_path, yaml.dump(runs), "board.yml").groupby("model", sort=False)
    assert table.passed.mean().to_dict() == {"a (diff)": 0.75, "a (whole)": 0.75, "a (?)": 0.75}
    assert table.cost_usd.mean().fillna(-1).tolist() == [0.5, -1, -1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.csv", "task,model,cost_usd\n1,a,1\n", "no column 'passed'"),
        ("r.csv", "task,model,passed\n1,a,1\n", "Add cost_usd"),
        ("r.csv", f"{HEADER}\n", "no row says"),
        ("r.csv", "", "empty"),
        ("r.csv", f"{HEADER}\n1,a,1,1\n2,a,0.7,1\n", "row 3, column 'passed': '0.7' is neither"),
        ("r.csv", f"{HEADER}\n1,a,1,-1\n", "row 2, column 'cost_usd'"),
        ("r.csv", f"{HEADER}\n1,,1,1\n", "row 2: the model is blank"),
        ("r.csv", f"{HEADER},latency\n1,a,1,1,2s\n2,a,1,1,1:30\n", "row 3.*not a duration"),
        ("r.csv", f"{HEADER},attempt\n1,a,1,1,1\n1,a,0,1,1\n", "row 3: this attempt is listed twice"),
        ("r.jsonl", "[1, 2]", "holds no results"),
        ("r.yml", "a: [", "YAML"),
        ("r.yml", "", "no 'model'"),
        ("r.yml", "- {model: a, test_cases: 2, pass_num_2: 3}", "above test_cases"),
    ],
)
def test_bad_input_names_the_file_and_the_fault(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, text, name)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_results(tmp_path / "absent.csv")


def test_passes_and_blanks_alone_are_ambiguous(tmp_path):
    (tmp_path / "r.csv").write_text("task,model,passed,cost_usd\n1,a,1,0.1\n2,a,,0.1\n")
    with pytest.raises(InputError, match=r"row 3.*only passes and blanks"):
        read_results(tmp_path / "r.csv")
