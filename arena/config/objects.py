"""Bots and rules that a program passes as classes and objects, where a config would have names."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from types import CodeType
from typing import Any

import msgspec
from msgspec import NODEFAULT, structs

from arena.bot import Bot, Limits
from arena.config.catalog import Catalog, Listing, NamedVariant
from arena.config.keys import MAX_NAME
from arena.config.plugins import Entrant, Origin, Packaged, bot_name, kebab_case, options_of
from arena.errors import InputError
from arena.games.core import GameRules
from arena.text import keyword, shorten


class _ClassListing(Listing, frozen=True):
    in_process: bool = False

    def enter(self, *arguments: Any, **keywords: Any) -> Entrant:
        entrant = super().enter(*arguments, **keywords)
        return structs.replace(entrant, use="", in_process=self.in_process)


class Objects:
    """Puts each into a catalog under a key of its own, for the config to be read as usual."""

    def __init__(self, catalog: Catalog, isolation: str | None, *, copied: bool) -> None:
        """`copied`: whether any process but this one may need them."""
        self._catalog, self._copied = catalog, copied
        self._in_process = isolation is None

    def config(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A config with a name in the place of each object."""
        swaps = {"bots": self.bot, "variants": self.variant, "format": self.format}
        swaps |= {"limits": self.limits, "milestones": self.milestone}
        named = dict(given)
        for key, value in given.items():
            if swap := swaps.get(keyword(str(key))):
                is_list = isinstance(value, list | tuple | Iterator)
                named[key] = list(map(swap, value)) if is_list else swap(value)
        return named

    def milestone(self, given: Any) -> Any:
        if isinstance(given, Mapping) and "beat" in given:
            return {**given, "beat": self.bot(given["beat"])}
        return given

    def bot(self, given: Any) -> Any:
        if isinstance(given, Mapping) and "use" in given:
            return {**given, "use": self.bot(given["use"])}
        if isinstance(given, Bot):
            name = type(given).__name__
            raise InputError(
                f"pass the class {name}, not an instance, as each game makes its own. "
                f'For arguments, pass {{"use": {name}, "params": {{...}}}}'
            )
        if not callable(given):
            return given
        if not (isinstance(given, type) and issubclass(given, Bot)):
            name = getattr(given, "__name__", repr(given))
            raise InputError(f"{name} is not a subclass of arena.Bot")
        copied = self._copied and not self._in_process
        origin = Origin.of_class(given, _fingerprint(given), copied=copied)
        key, name = f"{origin.label} {origin.token}", bot_name(given)
        self._catalog.bots[key] = _ClassListing(
            name, origin.label, Packaged(origin, name), trusted=True, in_process=self._in_process
        )
        return key

    def variant(self, given: Any) -> Any:
        if isinstance(given, Mapping) and "game" in given:
            if not isinstance(spec := self.variant(given["game"]), dict):
                return given
            rules = spec["rules"] | dict(given.get("rules") or {})
            return spec | {**given, "game": spec["game"], "rules": rules}
        rules = given() if isinstance(given, type) and issubclass(given, GameRules) else given
        if not isinstance(rules, GameRules):
            return given
        kind = type(rules)
        if not hasattr(kind, "game"):
            raise InputError(f'{kind.__name__} needs a name, as in: game = "my-game"')
        known = {n: v for n, v in self._catalog.variants.items() if v.game is kind}
        for name, named in known.items():
            if msgspec.convert(named.options, kind) == rules:
                return {"game": name, "rules": {}}
        key = name = kind.game
        if not known:
            origin = Origin.of_class(kind, copied=self._copied)
            key = f"{origin.label} {origin.token}"
            self._catalog.variants[key] = NamedVariant(kind, {}, origin)
            name = name if "game" in vars(kind) else kebab_case(kind.__name__)
        changed = [
            f"{field.encode_name}={msgspec.json.encode(value).decode()}".replace('"', "")
            for field in structs.fields(kind)
            if (value := getattr(rules, field.name)) != field.default
            if field.default_factory is NODEFAULT or value != field.default_factory()
        ]
        return {
            "game": key,
            "name": shorten(" ".join([name, *changed]), MAX_NAME),
            "rules": options_of(rules),
        }

    def format(self, given: Any) -> Any:
        """Name the bots among a format's options, such as a gauntlet's `challengers`."""
        if isinstance(given, Mapping):
            return {key: self.format(value) for key, value in given.items()}
        if isinstance(given, list | tuple):
            return list(map(self.format, given))
        return bot_name(given) if isinstance(given, type) and issubclass(given, Bot) else given

    def limits(self, given: Any) -> Any:
        return structs.asdict(given) if isinstance(given, Limits) else given


def _fingerprint(bot: type[Bot]) -> str:
    """A digest of its methods and plain values, as a class in a notebook has no file to hash."""

    def parts(value: object) -> Iterator[object]:
        if isinstance(value, property | cached_property):
            value = value.fget if isinstance(value, property) else value.func
        if callable(value) or isinstance(value, classmethod):
            value = inspect.unwrap(value)  # type: ignore[arg-type]
        if isinstance(value, CodeType):
            yield value.co_code, value.co_names
            yield from (part for constant in value.co_consts for part in parts(constant))
        elif inspect.isfunction(value):
            yield from parts(value.__code__)
            yield from parts(value.__defaults__)
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # a variable that has no value yet
                    yield from filter(_is_plain, [cell.cell_contents])
        elif isinstance(value, frozenset):
            yield sorted(map(repr, value))
        elif _is_plain(value):
            yield value

    members = [
        (name, *parts(value))
        for kind in bot.__mro__[: bot.__mro__.index(Bot)]
        for name, value in vars(kind).items()
        if inspect.isfunction(value) or not name.startswith("__")
    ]
    return blake2b(repr(members).encode(errors="replace")).hexdigest()


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | bytes | int | float | None)
