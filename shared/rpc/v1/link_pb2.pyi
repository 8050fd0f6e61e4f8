from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Tensor(_message.Message):
    __slots__ = ("name", "type", "shape")
    class Type(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        TYPE_UNSPECIFIED: _ClassVar[Tensor.Type]
        TYPE_UINT8: _ClassVar[Tensor.Type]
        TYPE_FLOAT32: _ClassVar[Tensor.Type]
    TYPE_UNSPECIFIED: Tensor.Type
    TYPE_UINT8: Tensor.Type
    TYPE_FLOAT32: Tensor.Type
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: Tensor.Type
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., type: _Optional[_Union[Tensor.Type, str]] = ..., shape: _Optional[_Iterable[int]] = ...) -> None: ...

class Header(_message.Message):
    __slots__ = ("transmission_id", "chunk", "width", "height", "frames", "fps_numerator", "fps_denominator", "scheme", "codec", "scale", "design_snr_db", "salt")
    TRANSMISSION_ID_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    FPS_NUMERATOR_FIELD_NUMBER: _ClassVar[int]
    FPS_DENOMINATOR_FIELD_NUMBER: _ClassVar[int]
    SCHEME_FIELD_NUMBER: _ClassVar[int]
    CODEC_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    DESIGN_SNR_DB_FIELD_NUMBER: _ClassVar[int]
    SALT_FIELD_NUMBER: _ClassVar[int]
    transmission_id: str
    chunk: int
    width: int
    height: int
    frames: int
    fps_numerator: int
    fps_denominator: int
    scheme: str
    codec: str
    scale: float
    design_snr_db: float
    salt: bytes
    def __init__(self, transmission_id: _Optional[str] = ..., chunk: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., frames: _Optional[int] = ..., fps_numerator: _Optional[int] = ..., fps_denominator: _Optional[int] = ..., scheme: _Optional[str] = ..., codec: _Optional[str] = ..., scale: _Optional[float] = ..., design_snr_db: _Optional[float] = ..., salt: _Optional[bytes] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("scheme", "codec")
    SCHEME_FIELD_NUMBER: _ClassVar[int]
    CODEC_FIELD_NUMBER: _ClassVar[int]
    scheme: str
    codec: str
    def __init__(self, scheme: _Optional[str] = ..., codec: _Optional[str] = ...) -> None: ...

class Description(_message.Message):
    __slots__ = ("device", "key_id", "models", "classes")
    class ModelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ClassesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Classes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Classes, _Mapping]] = ...) -> None: ...
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    KEY_ID_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    device: str
    key_id: str
    models: _containers.ScalarMap[str, str]
    classes: _containers.MessageMap[str, Classes]
    def __init__(self, device: _Optional[str] = ..., key_id: _Optional[str] = ..., models: _Optional[_Mapping[str, str]] = ..., classes: _Optional[_Mapping[str, Classes]] = ...) -> None: ...

class Classes(_message.Message):
    __slots__ = ("names",)
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[str]] = ...) -> None: ...
