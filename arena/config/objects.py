"""Bots and rules that a program passes as classes, and copying those to other processes."""

import inspect
import io
import marshal
import site
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import _lru_cache_wrapper, cached_property, lru_cache, partial
from hashlib import blake2b
from pathlib import Path
from types import CodeType, MemberDescriptorType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import msgspec
from msgspec import NODEFAULT, Struct, structs

from arena.bot import Bot, Limits
from arena.config.catalog import Catalog, Listing, NamedVariant
from arena.config.keys import MAX_NAME
from arena.config.plugins import Origin, Packaged, bot_name, kebab_case, options_of
from arena.errors import InputError
from arena.games.core import GameRules
from arena.text import keyword, shorten

_STRUCT_OPTIONS = (
    *("frozen", "eq", "order", "array_like", "gc", "omit_defaults", "forbid_unknown_fields"),
    *("tag", "tag_field", "dict", "weakref"),
)
_registering = threading.Lock()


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
        copy = _pickled(given) if self._copied and not self._in_process else b""
        origin = Origin.of_class(given, _fingerprint(given), copy)
        key, name = f"{origin.label} {origin.token}", bot_name(given)
        self._catalog.bots[key] = Listing(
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
            origin = Origin.of_class(kind, copy=_pickled(kind) if self._copied else b"")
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


def _pickled(kind: type) -> bytes:
    """`kind` and all that it uses of the user's own modules. What is installed goes by name."""
    stream = io.BytesIO()
    with _registering:
        already = cloudpickle.list_registry_pickle_by_value()
        own = {m.__name__: m for m in _own_modules() if m.__name__ not in already}
        try:
            for module in own.values():
                cloudpickle.register_pickle_by_value(module)
            _Pickler(stream, {*own, *already}).dump(kind)
        except Exception as error:
            raise InputError(
                f"{kind.__name__} cannot be copied to another process ({error}). Make that object "
                'in __init__, or pass isolation="none" to keep everything in this process'
            ) from error
        finally:
            for name in cloudpickle.list_registry_pickle_by_value() & own.keys():
                cloudpickle.unregister_pickle_by_value(own[name])
    return stream.getvalue()


def _own_modules() -> list[ModuleType]:
    standard = sysconfig.get_path("stdlib"), str(Path(__file__).parents[1] / "_")[:-1]
    installed = (*standard, *site.getsitepackages(), site.getusersitepackages())
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and module.__name__ == name
        if (file := str(vars(module).get("__file__"))).endswith(".py")
        if not file.startswith(installed) and "-packages" not in file
    ]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Rules and views are structs, whose fields must be there when the class is made."""

    def __init__(self, stream: io.BytesIO, own_modules: set[str]) -> None:
        super().__init__(stream)
        self._own_modules = {"__main__", *own_modules}

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):  # cloudpickle would drop the file, which a fault names
            return marshal.loads, (marshal.dumps(thing),)
        if isinstance(thing, msgspec.Meta):
            return partial(msgspec.Meta, **dict(thing.__rich_repr__())), ()
        if isinstance(thing, cached_property):  # before Python 3.12 it holds a lock
            return cached_property, (thing.func,), {"attrname": thing.attrname}
        if isinstance(thing, _lru_cache_wrapper) and thing.__module__ in self._own_modules:
            return _new_cache, (thing.__wrapped__, thing.cache_parameters())  # not by name
        if not (isinstance(thing, type) and issubclass(thing, Struct)):
            reduced = super().reducer_override(thing)
            if isinstance(reduced, tuple) and "__msgspec_cache__" in getattr(thing, "__dict__", ()):
                members, _ = reduced[2]  # of an option's enum or dataclass
                del members["__msgspec_cache__"]
            return reduced
        if thing.__module__ in sys.modules and thing.__module__ not in self._own_modules:
            return NotImplemented
        declared = inspect.get_annotations(thing)
        fields = [field for field in structs.fields(thing) if field.name in declared]
        options = {name: getattr(thing.__struct_config__, name) for name in _STRUCT_OPTIONS}
        options["kw_only"] = any(field.name not in thing.__match_args__ for field in fields)
        members = {
            name: value
            for name, value in vars(thing).items()
            if not isinstance(value, MemberDescriptorType)
            if not name.startswith("__") or inspect.isfunction(value) or name == "__doc__"
        }
        members.pop("__annotate_func__", None)
        options |= {"bases": thing.__bases__, "module": thing.__module__}
        layout = [(f.name, f.type, f.default, f.default_factory, f.encode_name) for f in fields]
        shape = thing.__name__, layout, options, "__post_init__" in members
        return _new_struct, shape, members, None, None, _fill_in


def _new_cache(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _new_struct(name: str, layout: list[Any], options: dict[str, Any], checks: bool) -> type:
    def post_init(self: Struct) -> None:  # msgspec takes it now, before `_fill_in` has the real one
        vars(kind)["__post_init__"](self)

    fields = [
        (field, of, msgspec.field(default=default, default_factory=factory, name=encoded))  # type: ignore[call-overload]
        for field, of, default, factory, encoded in layout
    ]
    namespace = {"__post_init__": post_init} if checks else {}
    kind = msgspec.defstruct(name, fields, namespace=namespace, **options)
    return kind


def _fill_in(kind: type, members: dict[str, Any]) -> None:
    for name, value in members.items():
        setattr(kind, name, value)
