"""Asks a service on this machine whether it can work."""

import httpx

from covertlink.shared.rpc.calls import PeerError, blaming, connect
from covertlink.shared.rpc.tls import Tls
from covertlink.shared.rpc.v1 import link_pb2, link_pb2_grpc

TIMEOUT_S = 8


def fault_of(role: str, port: int, tls: Tls | None = None) -> str | None:
    address = f"127.0.0.1:{port}"
    try:
        if role == "gateway":
            response = httpx.get(f"http://{address}/healthz", timeout=TIMEOUT_S, trust_env=False)
            return None if response.is_success else response.text
        with connect(address, tls) as wire, blaming(role):
            link_pb2_grpc.NodeStub(wire).Describe(link_pb2.DescribeRequest(), timeout=TIMEOUT_S)
    except (PeerError, httpx.TransportError) as error:
        return str(error)
    return None
