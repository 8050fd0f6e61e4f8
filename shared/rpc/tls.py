"""Mutual TLS, for services on separate machines."""

from dataclasses import dataclass, field

import grpc


@dataclass(frozen=True)
class Tls:
    """In PEM. Each side shows its certificate, and takes only those that the authority signed."""

    authority: bytes
    certificate: bytes
    key: bytes = field(repr=False)

    def for_client(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(self.authority, self.key, self.certificate)

    def for_server(self) -> grpc.ServerCredentials:
        pairs = [(self.key, self.certificate)]
        return grpc.ssl_server_credentials(pairs, self.authority, require_client_auth=True)
