"""Scanning many files on several cores."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE

from tqdm import tqdm

from simcore.inputs.machine import cores
from simcore.logs.records.scan import Scan, scan

MIN_WORKER_BYTES = 50_000_000  # less is read sooner than a worker starts
BATCH_BYTES = 12_000_000  # small, so that all processes finish together
MAX_PROCESSES = 8


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _batches(paths: Sequence[Path], sizes: list[int], count: int) -> tuple[list[list[Path]], list[int]]:
    """Runs of about equal size, and the bytes of each. Order is kept, so that every machine agrees."""
    runs: dict[int, list[int]] = {}
    total, done = sum(sizes) + 1, 0
    for place, size in enumerate(sizes):
        runs.setdefault((done + size // 2) * count // total, []).append(place)
        done += size
    return [[paths[i] for i in run] for run in runs.values()], [sum(sizes[i] for i in run) for run in runs.values()]


@contextmanager
def _worker() -> Iterator[subprocess.Popen]:
    """`multiprocessing` would run the caller's script again, or fork a process that has threads."""
    command = [sys.executable, "-S", "-P", "-c", "from simcore.logs.records.scan import serve; serve()"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[3]), *map(str, sys.path)])}
    worker = subprocess.Popen(command, env=env, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        yield worker
    finally:
        worker.kill()
        with suppress(OSError):  # a request that was never taken cannot be flushed
            worker.__exit__(None, None, None)
        worker.wait()


def _scan_apart(idle: SimpleQueue, paths: list[Path]) -> Scan | None:
    """None if the worker has died, as it does on an error that the caller should see."""
    worker = idle.get()
    try:
        pickle.dump(paths, worker.stdin)
        worker.stdin.flush()
        return pickle.load(worker.stdout)
    except (OSError, ValueError, EOFError, pickle.UnpicklingError):
        return None
    finally:
        idle.put(worker)


def _shared(batches: list[list[Path]], workers: int) -> Iterator[Scan]:
    """Each batch's scan, in order. Rather than wait for a worker, this process takes the next free batch."""
    idle: SimpleQueue = SimpleQueue()
    with ExitStack() as stack:
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        with suppress(OSError):  # some systems allow no new process
            for _ in range(workers):
                idle.put(stack.enter_context(_worker()))
        if idle.empty():
            yield from map(scan, batches)
            return
        futures = {place: pool.submit(_scan_apart, idle, batch) for place, batch in enumerate(batches)}
        own: dict[int, Scan] = {}
        ahead = 0
        for place, batch in enumerate(batches):
            while not futures[place].done() and (ahead := max(ahead, place) + 1) < len(batches):
                if futures[ahead].cancel():
                    own[ahead] = scan(batches[ahead])
            future = futures.pop(place)
            yield own.pop(place) if future.cancelled() else future.result() or scan(batch)


def scans(paths: Sequence[Path], executor: Executor | None = None) -> Iterator[Scan]:
    sizes = [_size(path) for path in paths]
    total = sum(sizes)
    batches, weights = _batches(paths, sizes, total // BATCH_BYTES)
    workers = min(cores(), MAX_PROCESSES, len(batches), total // MIN_WORKER_BYTES) - 1
    is_shared = workers > 0 and bool(sys.executable) and not getattr(sys, "frozen", False)
    with tqdm(desc="Reading", total=total, unit="B", unit_scale=True, delay=1, disable=None, leave=False) as bar:
        if executor:
            results = executor.map(scan, batches)
        else:
            results = _shared(batches, workers) if is_shared else map(scan, batches)
        for result, size in zip(results, weights, strict=True):
            bar.update(size)
            yield result
