"""Arrays of any size over gRPC, whose messages may not pass 4 MiB. See proto/v1/link.proto."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from covertlink.shared.errors import InputError
from covertlink.shared.rpc.v1 import alice_pb2, bob_pb2, channel_pb2, willie_pb2
from covertlink.shared.rpc.v1.link_pb2 import Tensor

PART_BYTES = 1 << 20
MAX_AXES = 8
MAX_BYTES = 320 << 20
"""A cover and a secret chunk at the largest frame size."""

_TYPES: dict[int, np.dtype[Any]] = {
    Tensor.TYPE_UINT8: np.dtype("u1"),
    Tensor.TYPE_FLOAT32: np.dtype("<f4"),
}
_CODES: dict[np.dtype[Any], Any] = {dtype: code for code, dtype in _TYPES.items()}

Message = TypeVar(
    "Message",
    alice_pb2.Order,
    alice_pb2.Dispatch,
    bob_pb2.Recovery,
    channel_pb2.Signal,
    willie_pb2.Sighting,
)
Array = NDArray[Any]


class Arrays:
    """One message's arrays, by name."""

    def __init__(self, named: Mapping[str, list[Array]]) -> None:
        self._named = named

    def all(self, name: str) -> list[Array]:
        return self._named.get(name, [])

    def optional(self, name: str) -> Array | None:
        return next(iter(self.all(name)), None)

    def one(self, name: str, dtype: type[np.generic], shape: tuple[int, ...] | None) -> Array:
        """The only array of this name, checked. A shape of None stands for any flat array."""
        found = self.all(name)
        if (
            len(found) != 1
            or found[0].dtype != dtype
            or found[0].shape != (shape or (found[0].size,))
        ):
            expected = f"{np.dtype(dtype).name} {shape or '(symbols,)'}"
            got = ", ".join(f"{array.dtype.name} {array.shape}" for array in found) or "none"
            raise InputError(f"Expected one '{name}' tensor, {expected}; got {got}.")
        return found[0]


def split(message: Message, **named: Array | Sequence[Array] | None) -> Iterator[Message]:
    """The parts that carry `message` and the arrays."""
    arrays = []
    for name, value in named.items():
        for array in [value] if isinstance(value, np.ndarray) else value or []:
            if array.dtype not in _CODES:
                raise InputError(f"'{name}' is {array.dtype}: send uint8 or float32.")
            message.tensors.add(name=name, type=_CODES[array.dtype], shape=array.shape)
            arrays.append(np.ascontiguousarray(array).data)
    data = b"".join(arrays)
    message.data = data[:PART_BYTES]
    yield message
    for start in range(PART_BYTES, len(data), PART_BYTES):
        yield type(message)(data=data[start : start + PART_BYTES])


def join(parts: Iterable[Message]) -> Iterator[tuple[Message, Arrays]]:
    """The inverse of `split`, over a stream of messages."""
    stream = iter(parts)
    for message in stream:
        if any(tensor.type not in _TYPES for tensor in message.tensors):
            raise InputError("Each tensor needs a type: uint8 or float32.")
        if any(
            len(t.shape) > MAX_AXES or math.prod(filter(None, t.shape)) > MAX_BYTES
            for t in message.tensors
        ):
            raise InputError(f"A tensor may have {MAX_AXES} axes and {MAX_BYTES:,} bytes at most.")
        sizes = [math.prod(t.shape) * _TYPES[t.type].itemsize for t in message.tensors]
        if sum(sizes) > MAX_BYTES:
            raise InputError(f"A message's tensors may hold {MAX_BYTES:,} bytes at most.")
        data = bytearray(message.data)
        while len(data) < sum(sizes):
            part = next(stream, None)
            if part is None or part.tensors:
                break
            data += part.data
        if len(data) != sum(sizes):
            raise InputError(f"The tensors need {sum(sizes):,} bytes, and {len(data):,} came.")
        named: dict[str, list[Array]] = {}
        start = 0
        for tensor, size in zip(message.tensors, sizes, strict=True):
            array = np.frombuffer(memoryview(data)[start : start + size], _TYPES[tensor.type])
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                raise InputError(f"'{tensor.name}' holds NaN or infinity.")
            named.setdefault(tensor.name, []).append(array.reshape(tuple(tensor.shape)))
            start += size
        yield message, Arrays(named)
