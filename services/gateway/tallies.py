"""Compares Willie's scores with the truth, over the traffic seen."""

from typing import Any

import numpy as np
from pydantic import ConfigDict, field_validator

from covertlink.services.gateway.store import Tally
from covertlink.shared.detectors.cards import Null
from covertlink.shared.experiments.results import Documented, Result
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.metrics.detection import Detection, PooledError, detection, pooled_errors
from covertlink.shared.schemes.registry import SCHEMES


class TallyFilter(Documented):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    scheme: str | None = None
    detector: str | None = None
    snr_db: float | None = None
    """Willie's."""
    capacity_ratio: float | None = None
    codec: str | None = None
    channel: str | None = None
    null: Null | None = None
    """`plain` sets hidden chunks against those sent with `dither=false`. Figures are for `own`
    by default; a reset is for both."""

    @field_validator("scheme")
    @classmethod
    def _known(cls, scheme: str | None) -> str | None:
        return scheme and SCHEMES.checked(scheme)

    def columns(self) -> dict[str, Any]:
        """The conditions other than `null`."""
        return self.model_dump(exclude={"null"}, exclude_none=True)


class DetectionRate(Detection, Documented):
    transmissions: int
    detectors: list[str]
    invalid_chunks: int
    """Scored by a detector that was invalid for them. No figure here counts them."""
    pooled: list[PooledError]
    """P_E against the number of chunks that Willie has seen of a transmission."""


def tallies_of(id: str, clip: str, settings: Settings, result: Result) -> list[Tally]:
    """A transmission counts against each null hypothesis for which it is innocent or covert."""
    assert settings.codec and settings.willie_snr_db is not None
    hidden = np.isin(np.arange(result.metrics.chunks), result.hidden_chunks)
    opinions = {
        "own": result.willie if settings.dither else None,
        "plain": result.willie_plain if hidden.any() or not settings.dither else None,
    }
    tallies = []
    for null, opinion in opinions.items():
        if opinion:
            # Dithered chunks that hide nothing are neither plain nor covert.
            kept = hidden if null == "plain" and settings.dither else slice(None)
            tallies.append(
                Tally(
                    job=id,
                    null_kind=null,
                    scheme=settings.scheme,
                    codec=settings.codec,
                    channel=settings.channel,
                    detector=opinion.detector,
                    snr_db=settings.willie_snr_db,
                    capacity_ratio=settings.capacity_ratio,
                    clip=clip,
                    valid=opinion.verdict != "invalid",
                    scores=np.array(opinion.scores, "<f8")[kept].tobytes(),
                    hidden=hidden[kept].tobytes(),
                )
            )
    return tallies


def summarize(tallies: list[Tally]) -> DetectionRate:
    valid = [tally for tally in tallies if tally.valid]
    _, clips = np.unique([tally.clip for tally in valid], return_inverse=True)
    figures = detection(
        np.frombuffer(b"".join(tally.scores for tally in valid), "<f8"),
        np.frombuffer(b"".join(tally.hidden for tally in valid), bool),
        np.repeat(clips, [len(tally.hidden) for tally in valid]),
    )
    return DetectionRate(
        **dict(figures),
        transmissions=len(valid),
        detectors=sorted({tally.detector for tally in valid}),
        invalid_chunks=sum(len(tally.hidden) for tally in tallies if not tally.valid),
        pooled=pooled_errors(
            [(np.frombuffer(t.scores, "<f8").tolist(), any(t.hidden)) for t in valid], clips
        ),
    )
