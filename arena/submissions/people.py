"""Who handed an entry in."""

from msgspec import Struct


class Person(Struct, frozen=True):
    """As much as a course system's download says."""

    name: str = ""
    ids: dict[str, str] = {}
    """Any of `canvas`, `moodle`, `blackboard`, `sid`, `email` and `github`."""
