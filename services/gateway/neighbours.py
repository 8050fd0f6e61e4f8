"""In a container, tells the machine that runs it from everyone else who reaches its port."""

import socket
import sys
from contextlib import suppress
from pathlib import Path

ROUTES = Path("/proc/net/route")
DESKTOP_HOST = "gateway.docker.internal"


def hosts_addresses() -> set[str]:
    """Where a connection to a port published on the host's loopback seems to come from.

    That is the container's router, or under Docker Desktop its virtual machine's. Other containers
    keep their own addresses, and so do the neighbours that Engines before 28 let in.
    """
    rows = (line.split() for line in ROUTES.read_text().splitlines()[1:])
    routers = (int(router, 16) for _, to, router, *_ in rows if not int(to, 16))
    found = {socket.inet_ntoa(router.to_bytes(4, sys.byteorder)) for router in routers}
    with suppress(OSError):
        found.add(socket.gethostbyname(DESKTOP_HOST))
    return found
