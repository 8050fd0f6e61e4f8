from covertlink.shared.rpc.v1 import link_pb2 as _link_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ObserveRequest(_message.Message):
    __slots__ = ("ticket", "scheme", "detectors", "record", "live")
    TICKET_FIELD_NUMBER: _ClassVar[int]
    SCHEME_FIELD_NUMBER: _ClassVar[int]
    DETECTORS_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    ticket: str
    scheme: str
    detectors: _containers.RepeatedScalarFieldContainer[str]
    record: bool
    live: bool
    def __init__(self, ticket: _Optional[str] = ..., scheme: _Optional[str] = ..., detectors: _Optional[_Iterable[str]] = ..., record: _Optional[bool] = ..., live: _Optional[bool] = ...) -> None: ...

class Sighting(_message.Message):
    __slots__ = ("chunk", "scores", "pooled_scores", "busy_s", "tensors", "data")
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    POOLED_SCORES_FIELD_NUMBER: _ClassVar[int]
    BUSY_S_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    chunk: int
    scores: _containers.RepeatedScalarFieldContainer[float]
    pooled_scores: _containers.RepeatedScalarFieldContainer[float]
    busy_s: float
    tensors: _containers.RepeatedCompositeFieldContainer[_link_pb2.Tensor]
    data: bytes
    def __init__(self, chunk: _Optional[int] = ..., scores: _Optional[_Iterable[float]] = ..., pooled_scores: _Optional[_Iterable[float]] = ..., busy_s: _Optional[float] = ..., tensors: _Optional[_Iterable[_Union[_link_pb2.Tensor, _Mapping]]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Label(_message.Message):
    __slots__ = ("hidden", "covert", "transmission", "source", "split")
    HIDDEN_FIELD_NUMBER: _ClassVar[int]
    COVERT_FIELD_NUMBER: _ClassVar[int]
    TRANSMISSION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    hidden: bool
    covert: bool
    transmission: int
    source: int
    split: str
    def __init__(self, hidden: _Optional[bool] = ..., covert: _Optional[bool] = ..., transmission: _Optional[int] = ..., source: _Optional[int] = ..., split: _Optional[str] = ...) -> None: ...

class TrainRequest(_message.Message):
    __slots__ = ("ticket", "brief", "labels")
    TICKET_FIELD_NUMBER: _ClassVar[int]
    BRIEF_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    ticket: str
    brief: str
    labels: _containers.RepeatedCompositeFieldContainer[Label]
    def __init__(self, ticket: _Optional[str] = ..., brief: _Optional[str] = ..., labels: _Optional[_Iterable[_Union[Label, _Mapping]]] = ...) -> None: ...

class TrainProgress(_message.Message):
    __slots__ = ("fraction",)
    FRACTION_FIELD_NUMBER: _ClassVar[int]
    fraction: float
    def __init__(self, fraction: _Optional[float] = ...) -> None: ...

class ListDetectorsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DetectorList(_message.Message):
    __slots__ = ("cards",)
    CARDS_FIELD_NUMBER: _ClassVar[int]
    cards: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, cards: _Optional[_Iterable[str]] = ...) -> None: ...
