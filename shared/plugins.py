"""Parts by name: the built-in ones, and those that installed packages offer by entry point."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar, cast

from covertlink.shared.errors import InputError
from covertlink.shared.provenance import plugin_code

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """A part may be given as "module:attribute". It is imported only when it is first used."""

    def __init__(self, kind: str, built_in: Mapping[str, Part | str]) -> None:
        self.kind, self.group, self.built_in = kind, f"covertlink.{kind}s", built_in

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __getitem__(self, name: str) -> Part:
        part = self._parts[self.checked(name)]
        if not isinstance(part, EntryPoint):
            return part
        try:
            return cast(Part, part.load())
        except (ImportError, AttributeError, SyntaxError) as error:
            raise InputError(f"The {self.kind} '{name}' does not load: {error}.") from error

    def code(self, name: str) -> str:
        """A hash of a plug-in's source. It is empty for a built-in part."""
        part = None if name in self.built_in else self._parts.get(name)
        return plugin_code(part.module) if isinstance(part, EntryPoint) else ""

    def checked(self, name: str) -> str:
        if name not in self._parts:
            raise InputError(f"There is no {self.kind} '{name}': choose from {', '.join(self)}.")
        return name

    @cached_property
    def _parts(self) -> dict[str, Part | EntryPoint]:
        parts: dict[str, Part | EntryPoint] = {
            name: EntryPoint(name, part, self.group) if isinstance(part, str) else part
            for name, part in self.built_in.items()
        }
        for offered in entry_points(group=self.group):
            if offered.name in parts:
                raise InputError(
                    f"Two {self.kind}s are called '{offered.name}': rename {offered.value}."
                )
            parts[offered.name] = offered
        return parts
