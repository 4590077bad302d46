"""Copying a class of the calling program to a process that cannot import it."""

import inspect
import io
import marshal
import site
import sys
import sysconfig
import threading
from collections.abc import Callable
from functools import _lru_cache_wrapper, cached_property, lru_cache, partial
from pathlib import Path
from types import CodeType, MemberDescriptorType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import msgspec
from msgspec import Struct, structs

from arena.errors import InputError

_STRUCT_OPTIONS = (
    *("frozen", "eq", "order", "array_like", "gc", "omit_defaults", "forbid_unknown_fields"),
    *("tag", "tag_field", "dict", "weakref"),
)
_registering = threading.Lock()


def pickled(kind: type) -> bytes:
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
