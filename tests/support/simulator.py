"""A simulator written from docs/socket.md alone. Its options say what it offers, and how it fails at step `at`.

Each step shows a red or a green fruit; biting a red one pays. It notes its pid, and every frame, in the folder `log`.
"""

import json
import os
import socket
import struct
import sys
import time
from pathlib import Path

import msgpack

host, port = os.environ["ICARUS_ADDRESS"].rsplit(":", 1)
link = socket.create_connection((host, int(port)))
stream = link.makefile("rb")


def send(**frame):
    body = msgpack.packb(frame)
    link.sendall(struct.pack(">I", len(body)) + body)


def receive():
    header = stream.read(4)
    return msgpack.unpackb(stream.read(struct.unpack(">I", header)[0])) if header else sys.exit()


FAULTS = {
    "crash": lambda state: os._exit(3),
    "hang": lambda state: time.sleep(60),
    "disconnect": lambda state: (link.shutdown(socket.SHUT_RDWR), time.sleep(60)),
    "half": lambda state: link.sendall(b"\0\0\0\x09abc"),
    "malformed": lambda state: link.sendall(b"\0\0\0\x02\xc1\xc1"),
    "deep": lambda state: link.sendall(struct.pack(">I", 100_000) + b"\x91" * 100_000),
    "oversized": lambda state: link.sendall(b"\x7f\0\0\0"),
    "list": lambda state: link.sendall(b"\0\0\0\x01\x90"),
    "error": lambda state: send(type="error", message="the belt \x1b has torn"),
    "shape": lambda state: send(**state | {"observation": [[1, 2, 3]]}),
    "ragged": lambda state: send(**state | {"observation": [[1], [1, 2]]}),
    "text": lambda state: send(**state | {"reward": ["1", "2"]}),
    "infinite": lambda state: send(**state | {"reward": [float("inf")] * 2}),
    "nan": lambda state: send(**state | {"observation": [[float("nan"), 0]] * 2}),
    "twice": lambda state: link.sendall((struct.pack(">I", len(body := msgpack.packb(state))) + body) * 2),
    "empty fact": lambda state: send(**state | {"scenes": [{"facts": [[]]}] * 2}),
    "arity": lambda state: send(**state | {"scenes": [{"facts": [["shown"]], "goal": "(eaten red)"}] * 2}),
    "goal": lambda state: send(**state | {"scenes": [{"facts": [], "goal": "(eaten"}] * 2}),
    "objects": lambda state: send(**state | {"objects": [[{"colour": "red"}], [{"colour": 1}]]}),
}

send(type="hello", **{"version": 1, "token": os.environ["ICARUS_TOKEN"]} | json.loads((sys.argv[1:] or ["{}"])[0]))
opening = receive()
if opening["type"] != "open":
    sys.exit(4)
options, count, steps = opening["options"], opening["worlds"], 0
ages = [0] * count
ready = {"observation": ["age", "colour"], "actions": [{"low": 0, "high": 1, "whole": True}], "measures": ["age"]}
send(type="ready", **ready | {"objects": True, "scenes": True} | options.get("ready", {}))
log = Path(options["log"]) / str(os.getpid())
while (frame := receive())["type"] != "close":
    with log.open("a") as file:
        print(json.dumps(frame), file=file)
    state = {"type": "state"}
    if frame["type"] == "read":
        if steps == options.get("at"):
            FAULTS[options["fault"]](state)
        send(
            type="readings",
            values=[
                (ages[row], ages[row] % 2)[at] for row, at in zip(frame["agents"], frame["positions"], strict=True)
            ],
        )
        continue
    if frame["type"] == "reset":
        ages = [0 if flag else age for flag, age in zip(frame["worlds"], ages, strict=True)]
    else:
        steps += 1
        state["reward"] = [bite * (1 if age % 2 else -1) for (bite,), age in zip(frame["actions"], ages, strict=True)]
        ages = [age + (flag or options.get("restless", False)) for flag, age in zip(frame["active"], ages, strict=True)]
        state |= {
            "terminated": [False] * count,
            "truncated": [age == 10 for age in ages],
            "measures": [[age] for age in ages],
        }
    colours = [("green", "red")[age % 2] for age in ages]
    state["observation"] = struct.pack(f"<{2 * count}d", *(each for age in ages for each in (age, age % 2)))
    state["objects"] = [[{"colour": colour, "parts": [{"stalk": 1.5}]}] for colour in colours]
    state["scenes"] = [
        {"facts": [["shown", colour]], "goal": "(eaten red)", "objects": {"red": "object"}} for colour in colours
    ]
    if frame["type"] == "step" and steps == options.get("at") and "read" not in options.get("ready", {}):
        FAULTS[options["fault"]](state)
    else:
        send(**state)
