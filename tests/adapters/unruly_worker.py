"""A worker that echoes its input, and misbehaves in the way that a text input names."""

import json
import os
import sys
import time


def say(line):
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


say(json.dumps({"protocol": 1, "name": "unruly", "version": "1", "sessions": "--sessions" in sys.argv}))
held = []
for count, line in enumerate(sys.stdin, 1):
    request = json.loads(line)
    order = request.get("input")
    if order == "die" or (order == "leak" and count == 3):
        print("last words", file=sys.stderr, flush=True)
        os._exit(0)
    if order == "hang":
        time.sleep(600)
    if isinstance(order, str) and order.startswith("say "):
        say(order[4:].replace("ID", str(request["id"])))
        continue
    held.append(json.dumps({"id": request["id"], "output": os.getpid() if order == "pid" else order}))
    while held and order != "hold":
        say(held.pop())
