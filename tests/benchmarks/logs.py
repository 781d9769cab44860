"""Reading and pricing Claude Code logs, beside ccusage if it is on the PATH. Takes a size in MB."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.helpers import ROOT

ROUNDS = 5
MODELS = ("claude-opus-4-6", "claude-sonnet-4-6", "claude-haiku-4-5-20251001")
SOURCE = "".join(path.read_text(encoding="utf-8") for path in sorted((ROOT / "simcore").rglob("*.py")))
OURS = """
import json, os, sys, time, simcore
read, price, calls = simcore.read_usage, simcore.price, []
for _ in range(int(sys.argv[2])):
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    ledger = price(read(sys.argv[1]))
    calls.append([time.perf_counter() - start, sum(os.times()[:4]) - cpu])
names = ["fresh_input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"]
print(json.dumps({"tokens": [int(ledger[name].sum()) for name in names], "calls": calls}))
"""
# What no reader that decodes each response can skip, on one core: reading the lines, and decoding those with usage.
FLOOR = """
import json, pathlib, sys, time, msgspec
decode, start = msgspec.json.Decoder(msgspec.defstruct("Nothing", [])).decode, time.process_time()
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    with path.open("rb", 2**18) as lines:
        for line in lines:
            if line.find(b'"tool_use_id"', 0, 800) < 0:
                decode(line)
print(json.dumps(time.process_time() - start))
"""
THEIR_TOKENS = ("inputTokens", "cacheReadTokens", "cacheCreationTokens", "outputTokens")


def text(rng, median):
    size = min(int(rng.lognormvariate(0, 1.2) * median), 60_000)
    start = rng.randrange(len(SOURCE) - size)
    return SOURCE[start : start + size]


def transcript(rng, session, totals):
    """A conversation's lines: one for each content block, and each tool result twice, as in real logs."""
    now = datetime(2026, 9, 1, tzinfo=UTC) + timedelta(days=rng.uniform(0, 30))
    model, context, parent = rng.choice(MODELS), 15_000, None
    head = {"isSidechain": False, "userType": "external", "cwd": "/demo/app", "sessionId": session}
    head |= {"version": "2.1.200", "gitBranch": "main"}

    def line(kind, message, **rest):
        nonlocal now, parent
        now += timedelta(seconds=rng.expovariate(1 / 5))
        before, parent = parent, str(uuid.UUID(int=rng.getrandbits(128)))
        tail = {"uuid": parent, "timestamp": now.isoformat(timespec="milliseconds").replace("+00:00", "Z")}
        return {"parentUuid": before, **head, "type": kind, "message": message, **tail, **rest}

    for step in range(1 + int(rng.lognormvariate(3.55, 1))):
        if step % 10 == 0:
            yield line("user", {"role": "user", "content": text(rng, 200)})
        key, written, output = f"{rng.getrandbits(96):024x}", rng.randrange(3000), rng.randrange(20, 900)
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": context,
            "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": written},
            "output_tokens": output,
            "service_tier": "standard",
        }
        totals[:] = map(sum, zip(totals, (3, context, written, output), strict=True))
        context = context + written if context < 165_000 else 52_000
        blocks = [
            {"type": "thinking", "thinking": text(rng, 300), "signature": rng.randbytes(300).hex()},
            {"type": "text", "text": text(rng, 150)},
            {"type": "tool_use", "id": f"toolu_{key}", "name": "Bash", "input": {"command": text(rng, 200)}},
        ][rng.randrange(3) :]
        for block in blocks:
            message = {"model": model, "id": f"msg_{key}", "type": "message", "role": "assistant"}
            message |= {"content": [block], "stop_reason": "tool_use", "stop_sequence": None, "usage": usage}
            if block is not blocks[-1]:
                message |= {"stop_reason": None, "usage": usage | {"output_tokens": 4}}
            yield line("assistant", message, requestId=f"req_{key}")
        result = text(rng, 1500)
        content = [{"tool_use_id": f"toolu_{key}", "type": "tool_result", "content": result}]
        yield line("user", {"role": "user", "content": content}, toolUseResult={"stdout": result})


def generate(folder, megabytes):
    """Write the logs, and return their true token totals."""
    rng, totals, size = random.Random(0), [0] * 4, 0
    while size < megabytes * 1e6:
        session = str(uuid.UUID(int=rng.getrandbits(128)))
        path = folder / "projects" / f"-demo-{rng.randrange(12)}" / f"{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps(line, separators=(",", ":")) for line in transcript(rng, session, totals))
        size += path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return totals


def run(command, folder):
    """What a command prints as JSON, its seconds, its CPU seconds, and its peak memory in MB."""
    env = os.environ | {"HOME": str(folder), "CLAUDE_CONFIG_DIR": str(folder)}
    start = time.perf_counter()
    with subprocess.Popen(command, env=env, cwd=ROOT, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        used = os.wait4(process.pid, 0)[2]
    peak = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return json.loads(printed), time.perf_counter() - start, used.ru_utime + used.ru_stime, peak


def main(megabytes=600):
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        totals = generate(Path(folder), megabytes)
        for _ in range(ROUNDS):
            printed, *seconds, peak = run([sys.executable, "-c", OURS, folder, "1"], folder)
            assert printed["tokens"] == totals
            times["whole process"].append(seconds)
            first, second = run([sys.executable, "-c", OURS, folder, "2"], folder)[0]["calls"]
            times["first call, after imports"].append(first)
            times["second call, prices loaded"].append(second)
            if shutil.which("ccusage"):
                printed, *seconds, _ = run(["ccusage", "claude", "daily", "--offline", "--json"], folder)
                assert [printed["totals"][name] for name in THEIR_TOKENS] == totals
                times["ccusage"].append(seconds)
        floor = run([sys.executable, "-c", FLOOR, folder], folder)[0]
    medians = {name: [*map(statistics.median, zip(*each, strict=True))] for name, each in times.items()}
    for name, (wall, cpu) in medians.items():
        ratio = f", ratio {wall / medians['ccusage'][0]:.2f}" if "ccusage" in medians else ""
        print(f"{name}: {wall:.2f} s, {cpu:.2f} CPU s{ratio}")
    print(f"reading lines, and decoding responses into nothing: {floor:.2f} CPU s")
    print(f"{peak:.0f} MB in simcore's largest process")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
