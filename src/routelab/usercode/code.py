"""What a scenario holds of a user's own class, wherever that came from."""

import abc
from pathlib import Path
from typing import Any

from routelab.usercode.data_files import DataFile

ABSENT = "absent"
"""Stands for code that a scenario names, and that is not to be run or was never stored."""


class OwnCode(abc.ABC):
    """It can be pickled, and then needs nothing on the other side but installed libraries."""

    name: str
    """What the tables call it."""
    class_name: str

    @property
    @abc.abstractmethod
    def digest(self) -> str:
        """Differs if the code does."""

    @abc.abstractmethod
    def files(self) -> list[Path]:
        """The class's file, and the local modules that it imports."""

    @abc.abstractmethod
    def data_files(self) -> list[DataFile]:
        """The other files that it seems to read."""

    @abc.abstractmethod
    def load(self) -> Any:
        """The class, and the same one each time. Raises `InputError`."""

    def load_for_a_run(self) -> Any:
        """If it can be, a class that no earlier run has left anything in."""
        return self.load()

    def written_out(self) -> Any:
        """As plain data, for a manifest."""
        return ABSENT

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OwnCode) and (self.name, self.digest) == (other.name, other.digest)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<the code of {self.name}>"
