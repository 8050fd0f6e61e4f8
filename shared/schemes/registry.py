"""The schemes, by name. Their parts load on first use, so Willie never imports a covert one."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from covertlink.shared.codecs.registry import CODECS
from covertlink.shared.errors import InputError
from covertlink.shared.plugins import Registry

if TYPE_CHECKING:
    from covertlink.shared.schemes.courier import Courier
    from covertlink.shared.schemes.roles import CovertReceiver, PublicReceiver, Sender

ADAPTIVE_FROM_DB = 15.0
"""Where `adaptive` has overtaken `grid` on the validation clips, and its plan arrives safely."""


@dataclass(frozen=True)
class Scheme:
    """`module` has the four classes, or submodules `sender`, `public`, `covert` and `courier`."""

    module: str
    own_codecs: tuple[str, ...] = ("grid",)
    """The default first. A scheme with none takes any registered codec."""
    uses_key: bool = False
    dithers: bool = False
    hides_files: bool = True
    """Otherwise it hides something about the cover itself, when `covert` is set."""
    announces: bool = False
    """Bob cannot find the chunks that hide, and is told of them out of band."""
    assumes: str = ""
    """What its figures rest on. The console and the reports show it beside them."""
    least_side: int = 1
    """In pixels. In a smaller cover, Bob could not tell a secret from none."""

    @property
    def codecs(self) -> tuple[str, ...]:
        return self.own_codecs or tuple(CODECS)

    def codec_for(self, snr_db: float, wanted: str | None = None) -> str:
        """The one that is wanted, or else the best for the SNR."""
        if wanted and wanted not in self.codecs:
            there = ", ".join(self.codecs)
            raise InputError(f"This scheme has no codec '{wanted}': choose from {there}.")
        if wanted or self.own_codecs:
            return wanted or self.own_codecs[0]
        return "adaptive" if snr_db >= ADAPTIVE_FROM_DB else "grid"

    def check_room(self, width: int, height: int) -> None:
        if min(width, height) < self.least_side:
            raise InputError(
                f"Bob could not find a secret in a cover of {width}×{height}: send one of at least "
                f"{self.least_side} pixels a side, or use scheme=keyed."
            )

    @property
    def sender(self) -> "type[Sender]":
        return cast("type[Sender]", self._part("sender", "Sender"))

    @property
    def public_receiver(self) -> "type[PublicReceiver]":
        return cast("type[PublicReceiver]", self._part("public", "PublicReceiver"))

    @property
    def covert_receiver(self) -> "type[CovertReceiver]":
        return cast("type[CovertReceiver]", self._part("covert", "CovertReceiver"))

    @property
    def courier(self) -> "type[Courier]":
        return cast("type[Courier]", self._part("courier", "Courier"))

    def _part(self, submodule: str, name: str) -> Any:
        found = getattr(import_module(self.module), name, None)
        return found or getattr(import_module(f"{self.module}.{submodule}"), name)


SCHEMES = Registry[Scheme](
    "scheme",
    {
        "semcovert": Scheme(
            "covertlink.shared.schemes.semcovert",
            ("grid", "wan"),
            assumes="There is no key: anyone with the weights can read the secret.",
            least_side=48,
        ),
        "keyed": Scheme(
            "covertlink.shared.schemes.keyed",
            (),
            uses_key=True,
            dithers=True,
            assumes="It assumes a shared key, a known SNR and a link on which everyone dithers. "
            "Willie can see the dither, but not whether it carries anything.",
        ),
        "dualpath": Scheme(
            "covertlink.shared.schemes.dualpath",
            ("resnet34",),
            hides_files=False,
            announces=True,
            assumes="There is no key, and Bob must be told which frames hide. The public signal "
            "gives the depth away as well as the covert one does.",
        ),
    },
)
DEFAULT_SCHEME = "keyed"
