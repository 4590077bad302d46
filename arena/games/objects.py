"""Operations on small objects that every move needs. objects.pxd has a quicker form of each."""

from collections.abc import Callable, Container, Iterable, Sequence
from operator import add, contains, indexOf
from typing import Any

joined: Callable[[str, str], str] = add
holds: Callable[[Container[Any], object], bool] = contains
index_in: Callable[[Sequence[Any], object], int] = indexOf
all_true: Callable[[Iterable[object]], bool] = all
empty: Callable[[list[Any]], None] = list.clear
bit_length: Callable[[int], int] = int.bit_length
