#!/usr/bin/env python3
"""Times one inference step of a sparse recurrent population in settle, SciPy and PyTorch, in turn.

    python tools/peers/sparse.py PATH/TO/settle

A step is a product with the weights and one with their transpose, and the element-wise work around them. The peers get
their best case: the transpose is stored, and the batch lies along the last axis. settle is timed from outside, as a long
phase less a short one. Each figure is the least of several rounds, since other load only ever adds time. On one
core it is CPU time.
"""
import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
import warnings

import numpy as np
import scipy.sparse
import torch

RATE = 0.1
SHORT, LONG = 5, 105  # steps


def cpu_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(run, clock):
    began = clock()
    run()
    return clock() - began


def random_weights(units, degree, random):
    sources = np.sort([random.choice(units, degree, replace=False) for _ in range(units)]).astype(np.int32)
    weights = (0.01 * random.standard_normal(units * degree)).astype(np.float32)
    return scipy.sparse.csr_matrix((weights, sources.ravel(), np.arange(units + 1, dtype=np.int32) * degree), (units, units))


def to_torch(matrix):
    return torch.sparse_csr_tensor(*map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data)), matrix.shape)


def peer(forward, back, fixed, tanh, clock):
    """Returns the timers of a step's two products alone, and of the whole step."""
    value = 0 * fixed + 0.1

    def products():
        back @ (forward @ value)

    def step():
        nonlocal value
        prediction = tanh(forward @ value + fixed)
        error = value - prediction
        value -= RATE * (error - back @ (error * (1 - prediction * prediction)))

    def mean_of(run):
        return lambda: seconds(lambda: [run() for _ in range(10)], clock) / 10

    return mean_of(products), mean_of(step)


def experiment(options, random):
    population = {"name": "h", "size": options.units, "parents": ["x", "h"], "activation": "tanh",
                  "connect": {"h": {"rule": "random", "degree": options.degree}}}
    rows = {name: random.standard_normal((options.batch, width)).tolist() for name, width in (("x", 8), ("y", 1))}
    return {"data": {"inline": rows}, "network": {"nodes": [{"name": "x"}, population, {"name": "y", "parents": ["h"]}]},
            "inference": {"schedule": "sync", "rate": RATE, "tolerance": 0}, "learning": {"batch": options.batch}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settle")
    for name, default in ("units", 10_000), ("degree", 100), ("batch", 32), ("cores", os.cpu_count()), ("rounds", 5):
        parser.add_argument("--" + name, type=int, default=default)
    options, random = parser.parse_args(), np.random.default_rng(0)
    warnings.filterwarnings("ignore", "Sparse CSR")
    torch.set_num_threads(options.cores)
    clock = cpu_time if options.cores == 1 else time.perf_counter

    forward = random_weights(options.units, options.degree, random)
    back, fixed = forward.T.tocsr(), random.standard_normal((options.units, options.batch)).astype(np.float32)
    timers = {}
    timers["SciPy, products alone"], timers["SciPy, step"] = peer(forward, back, fixed, np.tanh, clock)
    timers["PyTorch, products alone"], timers["PyTorch, step"] = peer(to_torch(forward), to_torch(back), torch.from_numpy(fixed), torch.tanh, clock)

    with tempfile.TemporaryDirectory() as folder:
        file = os.path.join(folder, "sparse.json")
        with open(file, "w") as out:
            json.dump(experiment(options, random), out)

        def phase_of(steps):
            command = [options.settle, "step", file, f"inference.steps={steps}"]
            environment = os.environ | {"GOMAXPROCS": str(options.cores)}
            return seconds(lambda: subprocess.run(command, env=environment, capture_output=True, check=True), clock)

        timers["short"], timers["long"] = lambda: phase_of(SHORT), lambda: phase_of(LONG)
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(options.rounds)]

    least = {name: min(times[name] for times in rounds) for name in timers}
    own = (least.pop("long") - least.pop("short")) / (LONG - SHORT)
    print(f"{'settle, step':24} {1e3 * own:6.2f} ms")
    for name, took in least.items():
        print(f"{name:24} {1e3 * took:6.2f} ms, {took / own:.1f} times as long")


if __name__ == "__main__":
    main()
