"""Runs in a container, and prints what it can reach. Its argument maps names to [host, port]."""

import http.client
import json
import os
import socket
import sys
from pathlib import Path

import covertlink.shared


def answers(host, port, web):
    try:
        socket.create_connection((host, port), 3).close()
    except OSError:
        return None
    if not web:
        return "connected"
    statuses = set()
    for path in ("/", "/healthz", "/metrics", "/v1/transmissions", "/v1/sessions"):
        link = http.client.HTTPConnection(host, port, timeout=10)
        link.request("GET", path, headers={"Host": "localhost", "X-Forwarded-For": "127.0.0.1"})
        statuses.add(link.getresponse().status)
    return sorted(statuses)


def readable():
    roots = Path(covertlink.shared.__file__).parent, "/data", "/keys", "/weights", "/src", "/run"
    files = (path for root in roots for path in Path(root).rglob("*") if path.is_file())
    return sorted({path.name for path in files if os.access(path, os.R_OK)})


peers = {n: answers(*at, n.startswith("gateway")) for n, at in json.loads(sys.argv[1]).items()}
print(json.dumps({"peers": peers, "files": readable(), "environment": dict(os.environ)}))
