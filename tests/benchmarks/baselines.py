"""The launch scenario written by hand, in vectorised NumPy and in SimPy, to time the engine against.

Both know only this scenario, so they skip all that it does not use. Each returns one month's bill and its
number of requests.
"""

import math
import random

import numpy as np
import simpy

MONTH_SECONDS = 30 * 86400
LIFETIME = 300
PREFIX = 8000
REDO = 0.03
READ, WRITE, OUTPUT = 0.1e-6, 1.25e-6, 5e-6
BLOCK = 2048  # conversations; the fastest size tried, since its arrays stay in the CPU's cache


def _lognormal(rng, size, log_median, sigma):
    values = rng.standard_normal(size, dtype=np.float32)
    values *= sigma
    values += log_median
    return np.exp(values, out=values)


def _outputs(rng, size):
    return np.rint(_lognormal(rng, size, math.log(300) - 0.18, 0.6))


def _earlier_in_conversation(values, firsts, turns):
    """For each request, the sum of the values of its conversation's earlier requests."""
    before = np.cumsum(values, dtype=np.float64)
    before -= values
    before -= np.repeat(before[firsts], turns)
    return before


def numpy_month(rng, expected_conversations):
    conversations = rng.poisson(expected_conversations)
    first_in_bin = np.full(2 * MONTH_SECONDS // LIFETIME, np.inf)
    last_in_bin = np.full(len(first_in_bin), -np.inf)
    sent = read = output = requests = 0.0
    for done in range(0, conversations, BLOCK):
        turns = rng.geometric(1 / 6, min(BLOCK, conversations - done))
        ends = np.cumsum(turns)
        firsts, size = ends - turns, ends[-1]
        inputs = np.rint(_lognormal(rng, size, math.log(100) - 0.32, 0.8))
        outputs = _outputs(rng, size)
        gaps = _lognormal(rng, size, math.log(60), 1.2)
        context = _earlier_in_conversation(inputs + outputs, firsts, turns) + (inputs + PREFIX)
        times = _earlier_in_conversation(gaps, firsts, turns)
        times += np.repeat(rng.random(len(turns)) * MONTH_SECONDS, turns)

        # The next request reads this one's context if it comes in time, and any other reads the prefix.
        is_followed = gaps <= LIFETIME
        is_followed[ends - 1] = False
        read += (context * is_followed).sum() + PREFIX * (size - np.count_nonzero(is_followed))
        bins = (times * (1 / LIFETIME)).astype(np.intp)
        np.minimum.at(first_in_bin, bins, times)
        np.maximum.at(last_in_bin, bins, times)

        redone = context[rng.random(size, dtype=np.float32) < REDO]
        again = np.minimum(rng.geometric(1 - REDO, len(redone)), 9)
        resent = (redone * again).sum()  # not `@`, whose idle threads would count as CPU time
        read += resent
        sent += context.sum() + resent
        output += outputs.sum(dtype=np.float64) + _outputs(rng, again.sum()).sum(dtype=np.float64)
        requests += size + again.sum()
    is_cold = np.isfinite(first_in_bin) & (first_in_bin > np.r_[-np.inf, last_in_bin[:-1]] + LIFETIME)
    read -= PREFIX * np.count_nonzero(is_cold)
    return read * READ + (sent - read) * WRITE + output * OUTPUT, requests


def simpy_month(rng, expected_conversations):
    draws = random.Random(int(rng.integers(2**32)))
    clock = simpy.Environment()
    cost = requests = 0
    prefix_expiry = -math.inf

    def conversation():
        nonlocal cost, requests, prefix_expiry
        context, held, expiry = PREFIX, 0, -math.inf
        while True:
            context += round(draws.lognormvariate(math.log(100) - 0.32, 0.8))
            for _ in range(10):
                reply = round(draws.lognormvariate(math.log(300) - 0.18, 0.6))
                read = held if clock.now <= expiry else PREFIX if clock.now <= prefix_expiry else 0
                cost += read * READ + (context - read) * WRITE + reply * OUTPUT
                requests += 1
                held, expiry = context, clock.now + LIFETIME
                prefix_expiry = expiry
                if draws.random() >= REDO:
                    break
            context += reply
            if draws.random() < 1 / 6:
                return
            yield clock.timeout(draws.lognormvariate(math.log(60), 1.2))

    def arrivals():
        while (wait := draws.expovariate(expected_conversations / MONTH_SECONDS)) < MONTH_SECONDS - clock.now:
            yield clock.timeout(wait)
            clock.process(conversation())

    clock.process(arrivals())
    clock.run()
    return cost, requests
