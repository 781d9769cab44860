"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
import shutil
import tempfile
from pathlib import Path

from simcore.inputs.errors import InputError


def write_atomically(path: str | Path, content: bytes) -> None:
    target = Path(path).expanduser().resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".saving-") as folder:
            draft = Path(folder) / "draft"
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be saved ({error.strerror}). Nothing there was changed.") from None
