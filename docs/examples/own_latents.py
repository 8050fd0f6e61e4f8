"""Sends your own latents through the channel service.

covertlink serve channel &
python docs/examples/own_latents.py 127.0.0.1:50052
"""

import sys

import numpy as np

from covertlink.shared.rpc.calls import connect
from covertlink.shared.rpc.parts import join, split
from covertlink.shared.rpc.v1 import channel_pb2 as pb
from covertlink.shared.rpc.v1.channel_pb2_grpc import ChannelStub
from covertlink.shared.rpc.v1.link_pb2 import Header

latents = np.random.default_rng(0).laplace(size=(3, 50_000)).astype(np.float32)
scales = np.sqrt(np.mean(latents**2, axis=1, keepdims=True))
signals = latents / scales  # The noise is absolute, so an SNR is true only at unit power.

channel = ChannelStub(connect(sys.argv[1]))
link = channel.Open(pb.OpenRequest(taps=[pb.Tap(snr_db=10, hold=True)]), timeout=60)
tickets = next(link)


def parts():
    for chunk, signal in enumerate(signals):
        header = Header(chunk=chunk, scale=float(scales[chunk, 0]))
        yield from split(pb.Signal(ticket=tickets.sender, header=header), signal=signal)


list(channel.Transmit(parts(), timeout=60))
listener = channel.Listen(pb.ListenRequest(ticket=tickets.listeners[0]), timeout=60)
for message, arrays in join(listener):
    noise = arrays.all("signal")[0] - signals[message.header.chunk]
    print(f"chunk {message.header.chunk}: {-10 * np.log10(np.mean(noise**2)):.2f} dB")
link.cancel()
