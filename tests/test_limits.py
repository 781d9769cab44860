"""Input past a stated limit is refused before it can use much memory or time."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
CAPPED = (
    "import resource, simcore.cli; resource.setrlimit(resource.RLIMIT_DATA, (2**31,) * 2);"
    "resource.setrlimit(resource.RLIMIT_CPU, (60, 60)); simcore.cli.main()"
)


def packed(path, head, filler):
    path.write_bytes(gzip.compress(head) + 3000 * gzip.compress(filler * (2**22 // len(filler))))


def workbook(path):
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", "")
        book.filelist[0].file_size = 2**31 - 1


def parquet(path):
    table = pa.table({"output_tokens": np.ones(10**7, np.int8)})
    with pq.ParquetWriter(path, table.schema) as writer:
        for _ in range(6):
            writer.write_table(table)


FILES = {
    "huge.csv.gz": lambda path: packed(path, b"input_tokens,output_tokens\n", b"1,2\n"),
    "huge.jsonl.gz": lambda path: packed(path, b'{"usage": {"prompt_tokens": 1}}\n', b" "),
    "huge.xlsx": workbook,
    "huge.parquet": parquet,
    "deep.toml": lambda path: path.write_text("a = " + "{a = " * 5000 + "1" + "}" * 5000),
    "long.csv": lambda path: path.write_text(
        "time,model,input_tokens,output_tokens\n2026-01-01,gpt-4o,1,1\n2126-01-01,gpt-4o,1,1\n"
    ),
}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("forecast support-bot --set workloads.chat.turns=1e9", "10,000 requests"),
        ("forecast support-bot --runs 100000 --days 3660", "the limit for 3660 days"),
        ("forecast support-bot --exact --set workloads.chat.conversations=1e11", "the limit is 1e+11"),
        ("plans coding-agent --runs 100000 --set days=3660", "the limit for 3660 days"),
        ("forecast deep.toml", "nested too deeply"),
        ("forecast long.csv", "mistyped year"),
        ("usage huge.csv.gz", "1,024 MB"),
        ("usage huge.jsonl.gz", "500 times its size"),
        ("usage huge.xlsx", "1,024 MB"),
        ("usage huge.parquet", "50,000,000 rows"),
    ],
)
def test_refused_under_a_cap(command, cause, tmp_path):
    words = command.split()
    if make := FILES.get(words[1]):
        make(tmp_path / words[1])
    done = subprocess.run([sys.executable, "-c", CAPPED, *words], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
