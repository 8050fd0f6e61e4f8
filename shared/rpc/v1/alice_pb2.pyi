from covertlink.shared.rpc.v1 import link_pb2 as _link_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Order(_message.Message):
    __slots__ = ("ticket", "key_id", "header", "record", "decoy", "tensors", "data")
    TICKET_FIELD_NUMBER: _ClassVar[int]
    KEY_ID_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    DECOY_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    ticket: str
    key_id: str
    header: _link_pb2.Header
    record: bool
    decoy: bool
    tensors: _containers.RepeatedCompositeFieldContainer[_link_pb2.Tensor]
    data: bytes
    def __init__(self, ticket: _Optional[str] = ..., key_id: _Optional[str] = ..., header: _Optional[_Union[_link_pb2.Header, _Mapping]] = ..., record: _Optional[bool] = ..., decoy: _Optional[bool] = ..., tensors: _Optional[_Iterable[_Union[_link_pb2.Tensor, _Mapping]]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Dispatch(_message.Message):
    __slots__ = ("header", "cosine", "power", "dropped", "busy_s", "channel_busy_s", "tensors", "data")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    COSINE_FIELD_NUMBER: _ClassVar[int]
    POWER_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    BUSY_S_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_BUSY_S_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    header: _link_pb2.Header
    cosine: float
    power: float
    dropped: bool
    busy_s: float
    channel_busy_s: float
    tensors: _containers.RepeatedCompositeFieldContainer[_link_pb2.Tensor]
    data: bytes
    def __init__(self, header: _Optional[_Union[_link_pb2.Header, _Mapping]] = ..., cosine: _Optional[float] = ..., power: _Optional[float] = ..., dropped: _Optional[bool] = ..., busy_s: _Optional[float] = ..., channel_busy_s: _Optional[float] = ..., tensors: _Optional[_Iterable[_Union[_link_pb2.Tensor, _Mapping]]] = ..., data: _Optional[bytes] = ...) -> None: ...
