"""The schemes, by name. Their parts load on first use, so Willie never imports a covert one."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from covertlink.shared.errors import InputError

if TYPE_CHECKING:
    from covertlink.shared.schemes.courier import Courier
    from covertlink.shared.schemes.roles import CovertReceiver, PublicReceiver, Sender


@dataclass(frozen=True)
class Scheme:
    """`package` has the modules `sender`, `public`, `covert` and `courier`."""

    name: str
    package: str
    codecs: tuple[str, ...] = ("grid",)
    """The best first."""
    uses_key: bool = False
    dithers: bool = False
    hides_files: bool = True
    """Otherwise it hides something about the cover itself, when `covert` is set."""

    @property
    def sender(self) -> "type[Sender]":
        return cast("type[Sender]", self._part("sender:Sender"))

    @property
    def public_receiver(self) -> "type[PublicReceiver]":
        return cast("type[PublicReceiver]", self._part("public:PublicReceiver"))

    @property
    def covert_receiver(self) -> "type[CovertReceiver]":
        return cast("type[CovertReceiver]", self._part("covert:CovertReceiver"))

    @property
    def courier(self) -> "type[Courier]":
        return cast("type[Courier]", self._part("courier:Courier"))

    def _part(self, name: str) -> Any:
        return resolve_name(f"{self.package}.{name}")


SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("semcovert", "covertlink.shared.schemes.semcovert"),
        Scheme("keyed", "covertlink.shared.schemes.keyed", uses_key=True, dithers=True),
        Scheme("dualpath", "covertlink.shared.schemes.dualpath", ("resnet34",), hides_files=False),
    )
}
DEFAULT_SCHEME = "keyed"


def scheme_named(name: str) -> Scheme:
    if name not in SCHEMES:
        raise InputError(f"There is no scheme '{name}': choose from {', '.join(SCHEMES)}.")
    return SCHEMES[name]
