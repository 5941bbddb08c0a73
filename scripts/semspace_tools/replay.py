"""Estimates a build's time on more cores, by replaying the trace of a build on one thread.

    semspace build pipeline.toml --threads 1 --trace trace.json --cut-for 64
    PYTHONPATH=scripts python -m semspace_tools.replay trace.json 64

An event starts when its inputs have ended and a core is free, and takes as long as it did. So the estimate knows
nothing of the bandwidth of memory and disks, which real cores share. An event with threads of its own, such as LDA's
sampling, counts as serial, so the estimate says nothing of those stages.
"""

import argparse
import heapq
import json
from collections import defaultdict, deque
from pathlib import Path
from typing import Any


def load(trace: Path) -> list[dict[str, Any]]:
    return [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]


def seconds_on(cores: int, events: list[dict[str, Any]]) -> float:
    duration = {event["args"]["id"]: event["dur"] / 1e6 for event in events}
    waiting = {event["args"]["id"]: len(event["args"]["inputs"]) for event in events}
    followers = defaultdict(list)
    for event in sorted(events, key=lambda event: event["ts"]):
        for earlier in event["args"]["inputs"]:
            followers[earlier].append(event["args"]["id"])
    ready = deque(event for event, inputs in waiting.items() if not inputs)
    running: list[tuple[float, int]] = []
    now = 0.0
    while ready or running:
        while ready and len(running) < cores:
            started = ready.popleft()
            heapq.heappush(running, (now + duration[started], started))
        now, ended = heapq.heappop(running)
        for follower in followers[ended]:
            waiting[follower] -= 1
            if not waiting[follower]:
                ready.append(follower)
    return now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trace", type=Path)
    parser.add_argument("cores", type=int, nargs="*", default=[8, 64, 800])
    arguments = parser.parse_args()
    events = load(arguments.trace)
    for cores in [1, *arguments.cores]:
        print(f"{cores:4} cores: an estimated {seconds_on(cores, events):.2f} s")


if __name__ == "__main__":
    main()
