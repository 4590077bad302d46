"""Which games a run has, in a few bytes a game or less."""

from array import array
from collections import defaultdict

from arena.runs.lines import Result

Seating = tuple[str, ...]
Places = tuple[int, ...]


class Ledger:
    """For deals that every pairing shares: one bit a game, and no places."""

    def __init__(self) -> None:
        self.sizes: defaultdict[str, int] = defaultdict(int)
        """By variant."""
        self._bits: defaultdict[tuple[str, Seating, int], bytearray] = defaultdict(bytearray)

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    def add(self, game: Result) -> bool:
        """Note `game`. False if it was there already."""
        bits = self._bits[game.variant, game.bots, game.rotation]
        byte, bit = game.deal >> 3, 1 << (game.deal & 7)
        if byte >= len(bits):
            bits.extend(bytes(byte + 64 - len(bits)))
        if bits[byte] & bit:
            return False
        bits[byte] |= bit
        self.sizes[game.variant] += 1
        return True

    def missing(self, variant: str, seating: Seating, rotation: int, deals: range) -> list[int]:
        bits = self._bits.get((variant, seating, rotation), b"")
        known = 8 * len(bits)
        return [deal for deal in deals if deal >= known or not bits[deal >> 3] >> (deal & 7) & 1]

    def places(self, variant: str, seating: Seating, rotation: int, deal: int) -> Places | None:
        raise LookupError("only a format with `adaptive = True` can read results")


class FreshLedger(Ledger):
    """For deals that are each played by one pairing: keeps the places too."""

    def __init__(self) -> None:
        super().__init__()
        self._codes: defaultdict[tuple[str, int], array[int]] = defaultdict(lambda: array("I"))
        self._endings: list[tuple[Seating, Places]] = [((), ())]
        self._code_of: dict[tuple[Seating, Places], int] = {}

    def add(self, game: Result) -> bool:
        codes = self._codes[game.variant, game.rotation]
        if game.deal >= len(codes):
            codes.frombytes(bytes(codes.itemsize * (game.deal + 64 - len(codes))))
        if codes[game.deal]:
            return False
        ending = game.bots, game.places
        if ending not in self._code_of:
            self._code_of[ending] = len(self._endings)
            self._endings.append(ending)
        codes[game.deal] = self._code_of[ending]
        self.sizes[game.variant] += 1
        return True

    def missing(self, variant: str, seating: Seating, rotation: int, deals: range) -> list[int]:
        return [deal for deal in deals if self.places(variant, seating, rotation, deal) is None]

    def places(self, variant: str, seating: Seating, rotation: int, deal: int) -> Places | None:
        codes = self._codes[variant, rotation]
        bots, places = self._endings[codes[deal] if deal < len(codes) else 0]
        return places if bots == seating else None


def empty_ledger(adaptive: bool) -> Ledger:
    return FreshLedger() if adaptive else Ledger()
