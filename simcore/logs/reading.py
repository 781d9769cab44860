"""What a reader hands back."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from simcore.inputs.errors import InputError


class UnknownFormatError(InputError):
    """Not a usage log at all. In a folder, such a file is passed over with a note."""


@dataclass(frozen=True)
class Reading:
    frames: list[pd.DataFrame] = field(default_factory=list)  # ledger columns; a request may be in them twice
    formats: dict[Path, str] = field(default_factory=dict)  # of each file that was recognised
    skipped: list[str] = field(default_factory=list)  # "file:line: why", for each line that could not be read
