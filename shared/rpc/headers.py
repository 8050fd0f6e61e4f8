"""The public header, to and from its message."""

from fractions import Fraction

from covertlink.shared.errors import InputError
from covertlink.shared.link.geometry import Geometry, layout_of
from covertlink.shared.link.signal import Header
from covertlink.shared.link.snr import MAX_SNR_DB, MIN_SNR_DB
from covertlink.shared.rpc.v1 import link_pb2


def header_message(header: Header) -> link_pb2.Header:
    return link_pb2.Header(
        transmission_id=header.transmission_id,
        chunk=header.chunk,
        width=header.geometry.width,
        height=header.geometry.height,
        frames=header.geometry.frames,
        fps_numerator=header.geometry.fps.numerator,
        fps_denominator=header.geometry.fps.denominator,
        scheme=header.scheme,
        codec=header.codec,
        scale=header.scale,
        design_snr_db=header.design_snr_db,
        salt=header.salt,
    )


def read_header(message: link_pb2.Header) -> Header:
    size = message.width, message.height, message.frames
    if not all([*size, message.fps_numerator, message.fps_denominator]):
        raise InputError("The header needs the cover's width, height, frames and frame rate.")
    if not 0 <= message.scale < 1e9:
        raise InputError("The header's scale must be from 0 to 1e9.")
    if not MIN_SNR_DB <= message.design_snr_db <= MAX_SNR_DB:
        raise InputError(f"The design SNR must be from {MIN_SNR_DB:g} to {MAX_SNR_DB:g} dB.")
    fps = Fraction(message.fps_numerator, message.fps_denominator)
    return Header(
        message.transmission_id,
        message.chunk,
        Geometry(*size, fps, layout_of(message.codec)),
        message.scheme,
        message.codec,
        message.scale,
        message.design_snr_db if message.HasField("design_snr_db") else None,
        message.salt,
    )
