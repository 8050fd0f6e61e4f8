"""The server side: health, reflection, error codes and a graceful stop."""

import functools
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from covertlink.shared.errors import InputError, is_out_of_space
from covertlink.shared.rpc import tracing
from covertlink.shared.rpc.calls import PeerError, PeerRefusal
from covertlink.shared.rpc.tls import Tls
from covertlink.shared.rpc.v1 import link_pb2, link_pb2_grpc

GRACE_S = 5
WORKERS = 64

Reply = TypeVar("Reply")
log = logging.getLogger(__name__)


@contextmanager
def status_codes(context: grpc.ServicerContext) -> Iterator[None]:
    """Ends the call with the status that fits an error."""
    try:
        yield
    except (InputError, PeerRefusal) as error:
        log.info("A call was refused: %s", error)
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
    except PeerError as error:
        log.info("A call was cut short: %s", error)
        context.abort(grpc.StatusCode.ABORTED, str(error))
    except grpc.RpcError:
        return  # Reading the requests failed: the caller has gone.
    except Exception as error:
        log.exception("A call failed")
        if is_out_of_space(error):
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "Its disk is full: free some space.")
        context.abort(grpc.StatusCode.INTERNAL, f"{type(error).__name__}: {error}")


def streaming(
    handler: Callable[[Any, Any, grpc.ServicerContext], Iterator[Reply]],
) -> Callable[[Any, Any, grpc.ServicerContext], Iterator[Reply]]:
    """`status_codes` for a method that yields its replies."""

    @functools.wraps(handler)
    def guarded(self: Any, request: Any, context: grpc.ServicerContext) -> Iterator[Reply]:
        tracing.adopt(context)
        log.info("%s began", handler.__name__)
        try:
            with status_codes(context):
                yield from handler(self, request, context)
        finally:
            log.info("%s ended", handler.__name__)

    return guarded


class Service(Protocol):
    def describe(self, request: link_pb2.DescribeRequest) -> link_pb2.Description:
        """Raises if the service cannot work."""


class _Node(link_pb2_grpc.NodeServicer):
    def __init__(self, service: Service) -> None:
        self.service = service

    def Describe(
        self, request: link_pb2.DescribeRequest, context: grpc.ServicerContext
    ) -> link_pb2.Description:
        with status_codes(context):
            return self.service.describe(request)


def serve(
    name: str,
    address: str,
    service: Service,
    register: Callable[[Any, grpc.Server], None],
    tls: Tls | None,
) -> None:
    """Serves covertlink.v1.NAME until SIGTERM or SIGINT, then lets running calls finish."""
    options = {
        # Two servers would otherwise share a port without a word.
        "grpc.so_reuseport": 0,
        # Clients ping every ten seconds, also during quiet calls.
        "grpc.http2.min_ping_interval_without_data_ms": 5000,
        # A caller that vanishes must not hold a link or a thread until its deadline.
        "grpc.keepalive_time_ms": 30_000,
    }
    server = grpc.server(
        ThreadPoolExecutor(WORKERS), options=list(options.items()), maximum_concurrent_rpcs=WORKERS
    )
    register(service, server)
    link_pb2_grpc.add_NodeServicer_to_server(_Node(service), server)
    checks = health.HealthServicer()
    checks.set(f"covertlink.v1.{name}", health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = [f"covertlink.v1.{name}", "covertlink.v1.Node", health.SERVICE_NAME]
    reflection.enable_server_reflection([*names, reflection.SERVICE_NAME], server)
    try:
        if tls:
            server.add_secure_port(address, tls.for_server())
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        hint = ", and check the TLS files" if tls else ""
        raise InputError(f"{name} cannot listen on {address}: choose a free port{hint}.") from None

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    server.start()
    log.info("%s is serving on %s", name, address)
    while not stop.wait(0.2):  # Wakes up, since a signal may land on one of gRPC's threads.
        pass
    checks.enter_graceful_shutdown()
    server.stop(GRACE_S).wait()
