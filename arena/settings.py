"""Reading YAML into typed values, with the file and line of any mistake."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import msgspec
import yaml
from msgspec import Struct
from msgspec import inspect as types

from arena.errors import InputError, unknown
from arena.text import keyword, shorten

MAX_BYTES = 250_000
MAX_VALUES = 50_000
MAX_DEPTH = 20
_WITHOUT_COMMA = "write a number without a comma, as in 0.25 or 1000"

_TOO_DEEP = f"nested more than {MAX_DEPTH} deep"
_CURLY_QUOTED = re.compile("[\u2018\u201c\u201e](.*)[\u2019\u201c\u201d]")  # from a word processor
_PLAIN_TAGS = re.compile(
    r"tag:yaml.org,2002:(str|int|float|bool|null|seq|map|merge|timestamp|value)$"
)
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[+-]?(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([, \u00a0\u202f]\d{3})+", re.ASCII)

T = TypeVar("T")


class Setting(Struct, frozen=True):
    """A value, and where it was written.

    Text from a file stays text until its type is known, so a bot can be called `no` or `007`.
    """

    value: "str | int | float | bool | list[Setting] | dict[str, Setting] | None"
    place: str
    """`file:line`, or a flag."""
    key: str = ""
    bare: bool = False
    """Text with no quotes, which may stand for a number, a truth value or nothing."""

    @classmethod
    def of(cls, value: object, place: str, key: str = "", depth: int = 0) -> Self:
        """Wrap Python data."""
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: {_TOO_DEEP}")
        if hasattr(value, "tolist"):  # numpy's numbers and arrays, as a sweep over options gives
            value = value.tolist()
        if isinstance(value, Mapping):
            items = {str(k): Setting.of(v, place, str(k), depth + 1) for k, v in value.items()}
            return cls(items, place, key)
        if isinstance(value, list | tuple):
            return cls([Setting.of(item, place, key, depth + 1) for item in value], place, key)
        if isinstance(value, PathLike):
            value = fspath(value)
        if value is None or isinstance(value, str | int | float):
            return cls(value, place, key)
        raise cls(None, place, key).error(f"must be text, a number, a list or a dict: {value!r}")

    @property
    def is_empty(self) -> bool:
        return self.value is None or (self.bare and self.value in ("", "~", "null", "Null", "NULL"))

    def get(self, key: str) -> "Setting":
        """What a mapping has under `key`, however that is spelled; else an empty setting."""
        for written, setting in self.value.items() if isinstance(self.value, dict) else ():
            if keyword(written) == keyword(key):
                return setting
        return Setting(None, self.place, key)

    def items(self) -> "list[Setting]":
        """A list's items. One value where a list is expected is a list of one; `a, b` is two."""
        if isinstance(self.value, list):
            return self.value
        if self.bare and isinstance(self.value, str) and ", " in self.value:
            return [Setting(part, self.place, self.key, True) for part in self.value.split(", ")]
        return [] if self.is_empty else [self]

    def error(self, problem: str) -> InputError:
        return InputError(": ".join(filter(None, (self.place, self.key, problem))))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this setting's place in front of any InputError."""
        try:
            yield
        except InputError as error:
            raise self.error(str(error)) from None


def read(path: Path) -> Setting:
    """The settings in a YAML file."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        cause = "it is a folder, not a config file" if path.is_dir() else error.strerror
        raise InputError(f"{path}: {cause}") from None
    return parse(data, str(path))


def parse(data: bytes, file: str) -> Setting:
    if len(data) > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES // 1000} kB")
    root = _Builder(file, numbered=True).build(_decode(data, file))
    if root.is_empty:
        raise InputError(f"{file}:1: the file is empty")
    return root


def parse_flag(flag: str, text: str) -> Setting:
    """A value typed on the command line, where `a,b` is a list just as `[a, b]` is."""
    listed = "," in text and not text.lstrip().startswith(("[", "{", "'", '"'))
    return _Builder(flag, numbered=False).build(f"[{text}]" if listed else text)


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


def _decode(data: bytes, file: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


class _Loader(yaml.SafeLoader):
    """Stops at `MAX_DEPTH`."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(None, None, _TOO_DEEP, self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def fetch_flow_collection_start(self, token: Any) -> None:
        # The scanner runs far ahead of the composer, and slows with each open bracket.
        if self.flow_level > MAX_DEPTH:
            raise yaml.MarkedYAMLError(None, None, _TOO_DEEP, self.get_mark())
        super().fetch_flow_collection_start(token)


class _Builder:
    """Makes settings of one YAML text. `numbered`: whether their places have a line number."""

    def __init__(self, file: str, *, numbered: bool) -> None:
        self.file = file
        self.numbered = numbered
        self.values = 0

    def place(self, line: int) -> str:
        return f"{self.file}:{line + 1}" if self.numbered else self.file

    def build(self, text: str) -> Setting:
        # YAML allows a tab at the end of a line and after a colon, but PyYAML does not.
        text = re.sub(r"(?<![ \t])[ \t]++(?=\r?$)", "", text, flags=re.M)
        text = re.sub(r"^( *+(?:-|[\w -]++:))\t+", r"\1 ", text, flags=re.M)
        text = re.sub(r"(?<!\t)\t++(?=#)", " ", text)
        # Text copied from a page brings no-break spaces, and at times its fence.
        text = re.sub(r"(?:^|(?<=[:,-]))[ \xa0]++", lambda m: " " * len(m[0]), text, flags=re.M)
        text = re.sub(r"^```\w*+\r?$|^---\s*+\Z", "", text, flags=re.M)
        try:
            node = yaml.compose(text, _Loader)
        except yaml.MarkedYAMLError as error:
            raise self._explain(error) from None
        except yaml.reader.ReaderError as error:
            place = self.place(text.count("\n", 0, error.position))
            raise InputError(f"{place}: character {error.character:#04x} is not text") from None
        except (ValueError, OverflowError) as error:  # an escape past the end of Unicode
            raise InputError(f"{self.place(0)}: {error}") from None
        return Setting(None, self.place(0)) if node is None else self._setting(node, "", 0)

    def _explain(self, error: yaml.MarkedYAMLError) -> InputError:
        mark = error.problem_mark or error.context_mark
        line = mark.line if mark else 0
        problem = error.problem or "this is not YAML"
        if "'\\t'" in problem:
            problem = "a tab is used for indentation; YAML needs spaces"
        elif "escape" in problem:
            problem = "a backslash inside \"double quotes\" is an escape; use 'single quotes' or /"
        elif "another document" in problem:
            problem = "a config is one YAML document; remove this ---"
        elif error.context_mark and error.context:
            problem += f" ({error.context}, from line {error.context_mark.line + 1})"
        return InputError(f"{self.place(line)}: {problem}")

    def _setting(self, node: yaml.Node, key: str, depth: int, line: int | None = None) -> Setting:
        place = self.place(node.start_mark.line if line is None else line)
        self.values += 1
        if self.values > MAX_VALUES:
            raise InputError(f"{place}: more than {MAX_VALUES:,} values once aliases are expanded")
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: {_TOO_DEEP}, or an alias contains itself")
        if not _PLAIN_TAGS.match(node.tag):
            raise InputError(f"{place}: the tag {node.tag!r} is not allowed here")
        if isinstance(node, yaml.ScalarNode):
            bare = node.style is None
            text = _joined(node.value, place)
            if bare and (curly := _CURLY_QUOTED.fullmatch(text)):
                text, bare = curly[1], False
            return Setting(text, place, key, bare)
        if isinstance(node, yaml.SequenceNode):
            return Setting([self._setting(item, key, depth + 1) for item in node.value], place, key)
        return Setting(self._mapping(node, depth), place, key)

    def _mapping(self, node: yaml.Node, depth: int) -> dict[str, Setting]:
        merged: dict[str, Setting] = {}
        own: dict[str, Setting] = {}
        is_inline = isinstance(node, yaml.MappingNode) and node.flow_style
        for key_node, value_node in node.value:
            line = key_node.start_mark.line
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"{self.place(line)}: a key must be a word")
            key = _joined(key_node.value, self.place(line))
            setting = self._setting(value_node, key, depth + 1, line)
            if key_node.tag.endswith(":merge"):
                for other in setting.items():
                    if not isinstance(other.value, dict):
                        raise setting.error("only a mapping can be merged")
                    merged = other.value | merged
            elif key.isdigit() and setting.is_empty and is_inline and own:
                # YAML reads {noise: 0,25} as a noise of 0, and a key 25 with no value.
                raise InputError(f"{setting.place}: ,{key} is unclear; {_WITHOUT_COMMA}")
            elif key in own:
                raise setting.error(f"given twice; it is also at {own[key].place}")
            else:
                own[key] = setting
        overridden = set(map(keyword, own))
        return {k: v for k, v in merged.items() if keyword(k) not in overridden} | own


def _joined(text: str, place: str) -> str:
    """JSON writes one character as two escapes, which PyYAML leaves as halves."""
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise InputError(f"{place}: an escape stands for half a character") from None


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
            raise setting.error(f"{value} is unclear; {_WITHOUT_COMMA}, or put text in quotes")
        if len(value) <= 100 and _NUMBER.fullmatch(value) and not re.match(r"0\d", value):
            digits = value.replace("_", "")
            value = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
    if isinstance(value, int) and abs(value) >= 2**63:
        raise setting.error(f"{value} is too large; put it in quotes to pass it as text")
    if isinstance(value, float) and not math.isfinite(value):
        raise setting.error("the number is not finite")
    return value
