"""Each feature through Python and as a whole process, on an input and on one ten times its size."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import simcore
from simcore.analysis.examples import example_results

ROUNDS = 3
CACHES, VARY = ["workloads.chat.cache=5m", "workloads.chat.cache=1h"], "workloads.chat.prefix_tokens"
TURNS = ("workloads.chat.turns.mean", 2, 20)
# By feature: its input, its Python call on that input once loaded, and its command.
FEATURES = {
    "forecast, scenario": ("bot.toml", simcore.forecast, ["forecast"]),
    "forecast, exact": (
        "bot.toml",
        lambda bot: simcore.forecast(bot, runs=100, exact=True),
        ["forecast", "--exact", "--runs=100"],
    ),
    "break-even": (
        "bot.toml",
        lambda bot: simcore.break_even(bot, *CACHES, VARY),
        ["break-even", "-a", CACHES[0], "-b", CACHES[1], "--vary", VARY],
    ),
    "compare": ("bot.toml", lambda bot: simcore.compare(bot, CACHES), ["compare", "-o", CACHES[0], "-o", CACHES[1]]),
    "map": (
        "bot.toml",
        lambda bot: simcore.winner_map(bot, CACHES, VARY, TURNS),
        ["compare", "-o", CACHES[0], "-o", CACHES[1], "--x", VARY, "--y", f"{TURNS[0]}:2:20"],
    ),
    "guardrails": (
        "bot.toml",
        lambda bot: simcore.guardrails(bot.with_changes({"caps.all.usd": 900})),
        ["guardrails", "--set", "caps.all.usd=900"],
    ),
    "sensitivity": ("bot.toml", simcore.sensitivity, ["sensitivity"]),
    "savings, scenario": ("bot.toml", simcore.savings, ["savings"]),
    "report, scenario": ("bot.toml", simcore.report, ["report", "-o", "memo.html"]),
    "usage": ("team.parquet", simcore.usage, ["usage"]),
    "forecast, ledger": ("team.parquet", simcore.forecast, ["forecast"]),
    "backtest": ("team.parquet", lambda team: simcore.backtest(team, days=7), ["backtest", "--days=7"]),
    "fit": ("team.parquet", simcore.fit, ["fit"]),
    "savings, ledger": ("team.parquet", simcore.savings, ["savings"]),
    "plans": ("team.parquet", simcore.plans, ["plans"]),
    "team, 50 seats": ("team.parquet", lambda team: simcore.team(team, seats=50), ["plans", "--seats=50"]),
    "report, ledger": ("team.parquet", simcore.report, ["report", "-o", "memo.html"]),
    "models": ("results.csv", simcore.models, ["models"]),
}


def write_inputs(folder, size):
    chat = {"model": "claude-sonnet-5", "conversations": f"{20 * size}k to {30 * size}k", "cache": "5m"}
    chat |= {"turns": {"dist": "geometric", "mean": 9}, "prefix_tokens": 5000, "input_tokens": "200 to 300"}
    chat |= {"output_tokens": {"dist": "gamma", "mean": 450, "shape": 2}, "weekly_shape": [4, 4, 4, 4, 3, 1, 1]}
    simcore.save_scenario(simcore.Scenario.parse({"workloads": {"chat": chat}}), folder / "bot.toml")
    agent = simcore.load_scenario("coding-agent").with_changes({"start": "2026-10-05", "days": 70})
    people = [
        simcore.sample_ledger(agent, seed=100 + seat, at_median=True).assign(user=f"seat-{seat}")
        for seat in range(size)
    ]
    people = [rows.assign(conversation=rows.user + rows.conversation.astype(str), request_id=None) for rows in people]
    pd.concat(people).to_parquet(folder / "team.parquet")
    results = example_results()
    copies = [results.assign(task=results.task.astype(str) + f"-{copy}") for copy in range(size)]
    pd.concat(copies).to_csv(folder / "results.csv", index=False)
    print(f"{size}×: {sum(map(len, people)):,} requests in the ledger, {size * len(results):,} rows of results")


def seconds(work, *given):
    laps = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        work(*given)
        laps.append(time.perf_counter() - began)
    return statistics.median(laps)


def run(folder, *words):
    subprocess.run([sys.executable, "-m", "simcore", *words], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def main(root):
    folders = {size: root / str(size) for size in (1, 10)}
    for size, folder in folders.items():
        folder.mkdir()
        write_inputs(folder, size)
    print(f"--help takes {seconds(run, root, '--help'):.2f} s\n")
    print("| Seconds | Python | Python, 10× | CLI | CLI, 10× |\n|---|---|---|---|---|")
    for name, (file, call, words) in FEATURES.items():
        load = simcore.read_results if name == "models" else simcore.load_source
        times = [seconds(call, load(folder / file)) for folder in folders.values()]
        times += [seconds(run, folder, *words, file) for folder in folders.values()]
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in times)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
