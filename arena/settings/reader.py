"""From the bytes of a YAML file to settings."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from arena.errors import InputError
from arena.settings.setting import MAX_DEPTH, WITHOUT_COMMA, Setting
from arena.text import keyword

MAX_BYTES = 250_000
MAX_VALUES = 50_000


def read(path: Path) -> Setting:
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


def _decode(data: bytes, file: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


class _Loader(yaml.SafeLoader):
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


_TOO_DEEP = f"nested more than {MAX_DEPTH} deep"
_CURLY_QUOTED = re.compile("[\u2018\u201c\u201e](.*)[\u2019\u201c\u201d]")  # from a word processor
_PLAIN_TAGS = re.compile(
    r"tag:yaml.org,2002:(str|int|float|bool|null|seq|map|merge|timestamp|value)$"
)


class _Builder:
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
                raise InputError(f"{setting.place}: ,{key} is unclear; {WITHOUT_COMMA}")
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
