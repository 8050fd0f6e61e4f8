from covertlink.shared.rpc.v1 import link_pb2 as _link_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ReceiveRequest(_message.Message):
    __slots__ = ("ticket", "scheme", "key_id", "record", "announced_chunks")
    TICKET_FIELD_NUMBER: _ClassVar[int]
    SCHEME_FIELD_NUMBER: _ClassVar[int]
    KEY_ID_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    ANNOUNCED_CHUNKS_FIELD_NUMBER: _ClassVar[int]
    ticket: str
    scheme: str
    key_id: str
    record: bool
    announced_chunks: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, ticket: _Optional[str] = ..., scheme: _Optional[str] = ..., key_id: _Optional[str] = ..., record: _Optional[bool] = ..., announced_chunks: _Optional[_Iterable[int]] = ...) -> None: ...

class Recovery(_message.Message):
    __slots__ = ("chunk", "busy_s", "tensors", "data")
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    BUSY_S_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    chunk: int
    busy_s: float
    tensors: _containers.RepeatedCompositeFieldContainer[_link_pb2.Tensor]
    data: bytes
    def __init__(self, chunk: _Optional[int] = ..., busy_s: _Optional[float] = ..., tensors: _Optional[_Iterable[_Union[_link_pb2.Tensor, _Mapping]]] = ..., data: _Optional[bytes] = ...) -> None: ...
