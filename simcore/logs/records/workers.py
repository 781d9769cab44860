"""Scanning many files on several cores."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from pathlib import Path

from tqdm import tqdm

from simcore.logs.records.scan import Scan, scan

MIN_WORKER_BYTES = 50_000_000  # less is read sooner than a worker starts
MAX_WORKER_BYTES = 400_000_000  # bounds a worker's memory, and keeps the bar moving
MAX_WORKERS = 8


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _batches(paths: Sequence[Path], sizes: list[int], count: int) -> list[tuple[list[Path], int]]:
    """Runs of about equal size, each with its bytes. Order is kept, so that every machine agrees."""
    runs: dict[int, list[int]] = {}
    total, done = sum(sizes) + 1, 0
    for place, size in enumerate(sizes):
        runs.setdefault((done + size // 2) * count // total, []).append(place)
        done += size
    return [([paths[i] for i in run], sum(sizes[i] for i in run)) for run in runs.values()]


def _scan_apart(paths: list[Path]) -> Scan:
    """`multiprocessing` would run the caller's script again, or fork a process that has threads."""
    command = [sys.executable, "-S", "-P", "-c", "from simcore.logs.records.scan import serve; serve()"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[3]), *map(str, sys.path)])}
    try:
        done = subprocess.run(command, input=pickle.dumps(paths), env=env, capture_output=True, check=True)
        return pickle.loads(done.stdout)
    except (OSError, subprocess.CalledProcessError, pickle.UnpicklingError, EOFError) as error:
        if b"KeyboardInterrupt" in (getattr(error, "stderr", None) or b""):
            raise KeyboardInterrupt from None
        return scan(paths)  # no worker can start here, or it met an error that the caller should see


def scans(paths: Sequence[Path]) -> Iterator[Scan]:
    sizes = [_size(path) for path in paths]
    total = sum(sizes)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, MAX_WORKERS, len(paths), total // MIN_WORKER_BYTES)
    is_shared = workers > 1 and bool(sys.executable) and not getattr(sys, "frozen", False)
    count = workers * ceil(total / workers / MAX_WORKER_BYTES) if is_shared else total // MIN_WORKER_BYTES
    batches = _batches(paths, sizes, count)
    with (
        tqdm(desc="Reading", total=total, unit="B", unit_scale=True, delay=1, disable=None, leave=False) as bar,
        ThreadPoolExecutor(max(workers, 1)) as pool,
    ):
        runs = [run for run, _ in batches]
        try:
            for result, (_, size) in zip(
                pool.map(_scan_apart, runs) if is_shared else map(scan, runs), batches, strict=True
            ):
                bar.update(size)
                yield result
        finally:
            pool.shutdown(cancel_futures=True)
