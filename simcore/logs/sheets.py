"""A table file as a frame of cells: the header is found, and each row keeps its line number."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from simcore.inputs.errors import InputError

HEAD_LINES = 50  # in which the header must lie
SEPARATORS = ",;\t|"
Score = Callable[[Sequence[str]], int]  # how much a row looks like a header


def plain_name(name: object) -> str:
    """ "Input (w/ Cache)" and "inputWCache" are both "input_w_cache"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", str(name))
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _text_of(path: Path) -> str:
    from charset_normalizer import from_bytes

    raw = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    text = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    return str(text or "").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def _without_blanks(frame: pd.DataFrame) -> pd.DataFrame:
    maybe = frame[frame.iloc[:, 0].isna() | frame.iloc[:, -1].isna()]
    cells = maybe.astype("str").fillna("").apply(lambda column: column.str.strip(" \t`"))
    return frame.drop(maybe.index[(cells == "").all(axis=1)]) if len(maybe) else frame


def _read_csv(path: Path, score: Score) -> pd.DataFrame:
    text = _text_of(path)
    head = [line[:20_000] for line in text[:2_000_000].split("\n")[:HEAD_LINES]]
    rows = [
        (next(csv.reader([line], delimiter=separator, skipinitialspace=True), []), separator, number)
        for number, line in enumerate(head)
        for separator in SEPARATORS
    ]
    header, separator, number = max(
        rows, key=lambda row: (score(row[0]), len(row[0]) > 1, -row[2], len(row[0]))
    )
    if not header:
        raise InputError(f"{path}: the file is empty. Export it again.")
    body = "".join(text.split("\n", number + 1)[number + 1 :])
    # A first row of the right width, with one spare cell, makes any longer row an error.
    frame = pd.read_csv(
        io.StringIO(f"{separator * len(header)}\n{body}"),
        sep=separator,
        header=None,
        dtype="str",
        skipinitialspace=separator != "\t",
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=[""],
    ).iloc[1:]
    frame.index += number + 1
    if (spilt := frame.pop(len(header)).str.strip().fillna("") != "").any():
        raise InputError(
            f"{path}, row {spilt.idxmax()}: more cells than columns. Quote text that has {separator!r}."
        )
    return frame.set_axis(header, axis=1)


def read_sheets(path: Path, score: Score) -> list[pd.DataFrame]:
    try:
        if suffix_of(path) in (".parquet", ".pq"):
            frame = pd.read_parquet(path)
            frame = frame.reset_index(drop=frame.index.names == [None])
            return [frame.set_axis(frame.index + 1)]
        return [_without_blanks(_read_csv(path, score))]
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise InputError(f"{path}: cannot be read as a table ({cause}). Check the file.") from None
