"""From settings to typed values, taking every ordinary spelling and naming every mistake."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect as types

from arena.errors import unknown
from arena.settings.setting import WITHOUT_COMMA, Setting
from arena.text import keyword, shorten

T = TypeVar("T")

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[+-]?(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([, \u00a0\u202f]\d{3})+", re.ASCII)


def convert(setting: Setting, kind: type[T], noun: str = "key") -> T:
    """`setting` as a `kind`. `noun` is what an unknown field is called."""
    return cast(T, _convert(setting, types.type_info(kind), noun))


def convert_options(kind: type[T], defaults: Mapping[str, Any], given: Setting) -> T:
    """A struct from the options in `given`, over `defaults`."""
    if not (given.is_empty or isinstance(given.value, dict)):
        raise _expected(given, "options, as in {name: value}")
    options = given.value if isinstance(given.value, dict) else {}
    kept = {k: Setting.of(v, given.place, k) for k, v in defaults.items() if given.get(k).is_empty}
    return convert(Setting(options | kept, given.place, given.key), kind, "option")


def _expected(setting: Setting, what: str) -> Exception:
    if isinstance(setting.value, list | dict):
        found = "a list" if isinstance(setting.value, list) else "a mapping"
    else:
        found = "nothing" if setting.is_empty else repr(shorten(str(setting.value), 60))
    return setting.error(f"expected {what}, but found {found}")


def _convert(setting: Setting, kind: types.Type, noun: str) -> Any:
    match kind:
        case types.Metadata():
            return _convert(setting, kind.type, noun)
        case types.UnionType():
            return _union(setting, kind, noun)
        case types.StructType():
            return _struct(setting, kind, noun)
        case types.IntType() | types.FloatType():
            return _number(setting, kind)
        case types.BoolType():
            truth = _TRUTHS.get(str(setting.value).strip().lower())
            if truth is None:
                raise _expected(setting, "true or false")
            return truth
        case types.StrType():
            if setting.is_empty or setting.value == "" or isinstance(setting.value, list | dict):
                raise _expected(setting, "a word or a name")
            return str(setting.value)
        case types.LiteralType():
            word = _convert(setting, types.StrType(), noun)
            for choice in kind.values:
                if keyword(str(choice)) == keyword(word):
                    return choice
            raise setting.error(unknown("value", word, map(str, kind.values)))
        case types.ListType() | types.VarTupleType():
            says_none = isinstance(kind, types.VarTupleType) and _says_none(setting)
            given = [] if says_none else setting.items()
            if kind.max_length is not None and len(given) > kind.max_length:
                raise setting.error(f"more than the limit of {kind.max_length:,} entries")
            if len(given) < (kind.min_length or 0):
                raise setting.error(f"needs at least {kind.min_length}")
            items = [_convert(item, kind.item_type, noun) for item in given]
            return items if isinstance(kind, types.ListType) else tuple(items)
        case types.TupleType():
            if len(setting.items()) != len(kind.item_types):
                raise _expected(setting, f"a list of {len(kind.item_types)}")
            return tuple(_convert(*pair, noun) for pair in zip(setting.items(), kind.item_types))
        case types.DictType():
            if not isinstance(setting.value, dict):
                raise _expected(setting, "a mapping, as in {name: value}")
            return {k: _convert(v, kind.value_type, noun) for k, v in setting.value.items()}
    return _untyped(setting)


def _says_none(setting: Setting) -> bool:
    return setting.bare and str(setting.value).lower() == "none"


def _union(setting: Setting, kind: types.UnionType, noun: str) -> Any:
    """Pick the member by the setting's shape."""
    members = [m.type if isinstance(m, types.Metadata) else m for m in kind.types]
    if kind.includes_none:
        members = [m for m in members if not isinstance(m, types.NoneType)]
        takes_words = any(isinstance(m, types.StrType | types.LiteralType) for m in members)
        if setting.is_empty or (_says_none(setting) and not takes_words):
            return None
    shapes: dict[type, tuple[type, ...]] = {
        dict: (types.StructType, types.DictType),
        list: (types.ListType, types.VarTupleType, types.TupleType),
    }
    fitting = shapes.get(type(setting.value), (types.StrType,))
    return _convert(setting, next((m for m in members if isinstance(m, fitting)), members[0]), noun)


def _struct(setting: Setting, kind: types.StructType, noun: str) -> Any:
    fields = {keyword(field.encode_name): field for field in kind.fields}
    names = [field.encode_name for field in kind.fields]
    if not isinstance(setting.value, dict):
        raise _expected(setting, f"a mapping with keys such as {' and '.join(names[:2])}")
    values: dict[str, Any] = {}
    seen: dict[str, Setting] = {}
    for key, item in setting.value.items():
        field = fields.get(keyword(key))
        if field is None and key.startswith("x-"):
            continue  # as in Compose files, a place to define an anchor
        if field is None:
            hint = ". A colon needs a space after it" if ":" in key else ""
            hint += ". A game's options go under `rules:`" if "rules" in fields else ""
            raise Setting(None, item.place, setting.key).error(unknown(noun, key, names) + hint)
        if field.name in seen:
            raise item.error(f"given twice; it is also at {seen[field.name].place}")
        seen[field.name] = item
        is_list = isinstance(field.type, types.ListType | types.VarTupleType)
        if field.required or is_list or not item.is_empty:
            values[field.name] = _convert(item, field.type, noun)
    for field in kind.fields:
        if field.required and field.name not in values:
            raise setting.error(f"the {noun} {field.encode_name!r} is missing")
    try:
        # The second step applies any constraint that a plugin's types have beyond those above.
        return msgspec.convert(msgspec.to_builtins(kind.cls(**values)), kind.cls)
    except (ValueError, TypeError) as error:
        culprit = next((item for name, item in seen.items() if name in str(error)), setting)
        raise Setting(None, culprit.place, setting.key).error(str(error)) from None


def _number(setting: Setting, kind: types.IntType | types.FloatType) -> int | float:
    whole = isinstance(kind, types.IntType)
    text = str(setting.value).strip()
    if whole and _THOUSANDS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if len(text) > 100 or not _NUMBER.fullmatch(text):
        raise _expected(setting, "a whole number" if whole else "a number")
    if whole and re.fullmatch(r"\d{1,3}\.\d{3}", text):
        raise setting.error(f"{text} is unclear; write a whole number without a full stop")
    exact = Decimal(text.replace("_", ""))
    if (whole and exact != exact.to_integral_value()) or not math.isfinite(exact):
        raise _expected(setting, "a whole number" if whole else "a number")
    number = int(exact) if whole else float(exact)
    bounds = [
        (kind.ge, "at least", kind.ge is not None and number < kind.ge),
        (kind.gt, "above", kind.gt is not None and number <= kind.gt),
        (kind.le, "at most", kind.le is not None and number > kind.le),
        (kind.lt, "below", kind.lt is not None and number >= kind.lt),
    ]
    if any(broken for *_, broken in bounds):
        allowed = " and ".join(f"{words} {n:,}" for n, words, _ in bounds if n is not None)
        raise setting.error(f"{text} is out of range; it must be {allowed}")
    return number


def _untyped(setting: Setting) -> Any:
    """A value with no declared type, such as a bot's `params`."""
    value = setting.value
    if isinstance(value, dict):
        return {key: _untyped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_untyped(item) for item in value]
    if setting.is_empty:
        return None
    if setting.bare and isinstance(value, str):
        if value.lower() in _TRUTHS:
            return _TRUTHS[value.lower()]
        if re.fullmatch(r"[+-]?\d+,\d+", value):
            raise setting.error(f"{value} is unclear; {WITHOUT_COMMA}, or put text in quotes")
        if len(value) <= 100 and _NUMBER.fullmatch(value) and not re.match(r"0\d", value):
            digits = value.replace("_", "")
            value = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
    if isinstance(value, int) and abs(value) >= 2**63:
        raise setting.error(f"{value} is too large; put it in quotes to pass it as text")
    if isinstance(value, float) and not math.isfinite(value):
        raise setting.error("the number is not finite")
    return value
