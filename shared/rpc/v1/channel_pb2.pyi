from covertlink.shared.rpc.v1 import link_pb2 as _link_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Tap(_message.Message):
    __slots__ = ("snr_db", "seed", "hold", "channel")
    SNR_DB_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    HOLD_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    snr_db: float
    seed: int
    hold: bool
    channel: str
    def __init__(self, snr_db: _Optional[float] = ..., seed: _Optional[int] = ..., hold: _Optional[bool] = ..., channel: _Optional[str] = ...) -> None: ...

class OpenRequest(_message.Message):
    __slots__ = ("taps", "live")
    TAPS_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    taps: _containers.RepeatedCompositeFieldContainer[Tap]
    live: bool
    def __init__(self, taps: _Optional[_Iterable[_Union[Tap, _Mapping]]] = ..., live: _Optional[bool] = ...) -> None: ...

class Tickets(_message.Message):
    __slots__ = ("sender", "listeners", "tuner")
    SENDER_FIELD_NUMBER: _ClassVar[int]
    LISTENERS_FIELD_NUMBER: _ClassVar[int]
    TUNER_FIELD_NUMBER: _ClassVar[int]
    sender: str
    listeners: _containers.RepeatedScalarFieldContainer[str]
    tuner: str
    def __init__(self, sender: _Optional[str] = ..., listeners: _Optional[_Iterable[str]] = ..., tuner: _Optional[str] = ...) -> None: ...

class TuneRequest(_message.Message):
    __slots__ = ("ticket", "from_chunk", "snrs_db")
    TICKET_FIELD_NUMBER: _ClassVar[int]
    FROM_CHUNK_FIELD_NUMBER: _ClassVar[int]
    SNRS_DB_FIELD_NUMBER: _ClassVar[int]
    ticket: str
    from_chunk: int
    snrs_db: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, ticket: _Optional[str] = ..., from_chunk: _Optional[int] = ..., snrs_db: _Optional[_Iterable[float]] = ...) -> None: ...

class ListenRequest(_message.Message):
    __slots__ = ("ticket",)
    TICKET_FIELD_NUMBER: _ClassVar[int]
    ticket: str
    def __init__(self, ticket: _Optional[str] = ...) -> None: ...

class Signal(_message.Message):
    __slots__ = ("ticket", "header", "noise_variance", "tensors", "data")
    TICKET_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    NOISE_VARIANCE_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    ticket: str
    header: _link_pb2.Header
    noise_variance: float
    tensors: _containers.RepeatedCompositeFieldContainer[_link_pb2.Tensor]
    data: bytes
    def __init__(self, ticket: _Optional[str] = ..., header: _Optional[_Union[_link_pb2.Header, _Mapping]] = ..., noise_variance: _Optional[float] = ..., tensors: _Optional[_Iterable[_Union[_link_pb2.Tensor, _Mapping]]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Acknowledgement(_message.Message):
    __slots__ = ("busy_s",)
    BUSY_S_FIELD_NUMBER: _ClassVar[int]
    busy_s: float
    def __init__(self, busy_s: _Optional[float] = ...) -> None: ...
