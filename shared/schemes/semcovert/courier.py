"""SemCovert hides pictures."""

from covertlink.shared.schemes.pictures import Courier

__all__ = ["Courier"]
