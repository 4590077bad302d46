"""A config as people type it gives the same plan as the clean one, and a mistake is named."""

import json
import zipfile

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, invoke, write, write_bot

from arena import InputError
from arena import settings as reader
from arena.config.catalog import Catalog
from arena.config.keys import Config, config_schema
from arena.config.plan import read_plan
from arena.settings import convert

CLEAN = """\
name: café
format: round-robin
seed: 7
deals: 10000
variants: [smf, {game: more-war, rules: {players: 2, extras: [wheel]}}]
bots: [random, {use: random, name: twin}]
limits: {move_seconds: 0.5}
"""


def meaning(text, encoding="utf-8"):
    with open("c.yaml", "wb") as file:
        file.write(text.encode(encoding))
    plan = read_plan("c.yaml")
    bots = [(bot.name, bot.hash) for bot in plan.entrants]
    return plan.name, plan.format, plan.seed, plan.deals, plan.variants, bots, plan.limits


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", " \t\r\n"])
def test_any_encoding_and_line_ending(here, encoding, newline):
    assert meaning(CLEAN.replace("\n", newline), encoding) == meaning(CLEAN)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("round-robin", "Round Robin"),
        ("round-robin", "round_robin"),
        ("round-robin", "{use: ROUND-ROBIN}"),
        ("smf", "SMF"),
        ("more-war", "More War"),
        ("10000", "1e4"),
        ("10000", "10_000"),
        ("10000", "10,000"),
        ("10000", '"10000"'),
        ("10000", "10000.0"),
        ("seed: 7", "seed: '007'"),
        ("seed: 7", "Seed:\t7\t# lucky"),
        ("[wheel]", "Wheel"),
        ("seed: 7", "seed:\xa07"),
        ("seed: 7", "x-lucky: &lucky 7\nseed: *lucky"),
        ("0.5}", "0.5}\n---"),
        ("name: café", "```yaml\nname: café"),
        ("seed: 7", "seed:" + " " * 200_000 + "7"),
        ("move_seconds", "move-seconds"),
        ("[random,", "[Random,"),
        ("0.5}", "0.5}\nplugins:\nisolation:"),
        ("[random, {use: random, name", "[&r random, {<<: {use: *r, name: x}, name"),
    ],
    ids=lambda text: text[:30],
)
def test_an_ordinary_spelling(here, clean, typed):
    assert clean in CLEAN and meaning(CLEAN.replace(clean, typed, 1)) == meaning(CLEAN)


def test_names_and_cards_stay_text_and_params_get_their_types(here):
    for name in "no", "007":
        write_bot(f"bots/{name}.py")
    write(
        "c.yaml",
        """
        variants: {game: war, name: 1.10, rules: {start: [23, 10 j]}}
        x-params: &params {a: 1e3, b: no, c: "no", d: 007, e: [2, ~]}
        bots: [no, 007, {use: random, name: on, params: *params}]
        """,
    )
    plan = read_plan("c.yaml")
    assert [bot.name for bot in plan.entrants] == ["no", "007", "on"]
    assert plan.entrants[2].params == {
        "a": 1000.0,
        "b": False,
        "c": "no",
        "d": "007",
        "e": [2, None],
    }
    assert (plan.variants[0].name, plan.variants[0].rules.start) == ("1.10", ("23", "TJ"))


@pytest.mark.parametrize("typed", ["my élèves/", "my élèves\\", "'.\\my élèves'", "~/c/my élèves"])
def test_paths_are_relative_to_the_config_however_they_are_typed(here, monkeypatch, typed):
    monkeypatch.setenv("HOME", str(here))
    write_bot("c/my e\u0301le\u0300ves/Zoe\u0308.py")
    plan = read_plan(write("c/c.yaml", f"variants: smf\nbots:\n  - {typed}"))
    assert [bot.name for bot in plan.entrants] == ["Zoë"]


def test_a_folder_of_submissions_as_a_course_system_exports_it(here):
    code = write_bot("in/ann.py").read_text()
    for litter in ".DS_Store", "__MACOSX/._ann.py", "._ann.py", "notes.txt", "docs/marks.pdf":
        write(f"in/{litter}", "x")
    write_bot("in/Bob Ray_123_assignsubmission_file_/final (2).py")
    write("in/Cy Li_124_assignsubmission_file_/essay.pdf", "x")
    write_bot("in/dee/one.py"), write_bot("in/dee/two.py")
    write("in/gus.ipynb", "{}"), write("in/hal.py.txt", code)
    write("in/wordy/bot.yaml", "command: node " + "x" * 70_000)
    write("in/broken.zip", "not a zip")
    for name, members in {
        "eve.zip": {
            "project/bot.py": code,
            "project/utils.py": "",
            "__MACOSX/project/._bot.py": "",
        },
        "Fay_125_assignsubmission_file_/work.zip": {"mine.py": code},
        "clash.zip": {"bot.py": code, "data": "", "data/w.txt": ""},
        "long.zip": {"bot.py": code, "é" * 130: ""},
        "slip.zip": {"../bot.py": code},
    }.items():
        (here / "in" / name).parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(here / "in" / name, "w") as archive:
            for member, text in members.items():
                archive.writestr(member, text)

    plan = read_plan({"variants": "smf", "bots": "in"})

    assert {bot.name: sorted(bot.code.files) for bot in plan.entrants} == {
        "ann": ["ann.py"],
        "Bob Ray": ["final (2).py"],
        "eve": ["bot.py", "utils.py"],
        "Fay": ["mine.py"],
    }
    causes = {out.bot: out.cause for out in plan.left_out}
    assert causes.keys() == {
        *("Cy Li", "dee", "docs", "gus", "hal.py", "wordy"),
        *("broken", "clash", "long", "slip"),
    }
    assert "no .py file" in causes["Cy Li"] and "several .py files" in causes["dee"]
    assert "cannot be unzipped" in causes["broken"] and "outside the zip" in causes["slip"]


def test_a_student_who_sends_bot_py_cannot_swallow_the_folder(here):
    for name in "alice", "bot":
        write_bot(f"in/{name}.py")
    plan = read_plan({"variants": "smf", "bots": "in"})
    assert [bot.name for bot in plan.entrants] == ["alice", "bot"]
    assert "also other bots (alice.py)" in plan.warnings[0]
    write_bot("in/bot.py", top="import alice")
    assert [bot.name for bot in read_plan({"variants": "smf", "bots": "in"}).entrants] == ["in"]


def test_a_config_in_a_bots_folder_is_no_part_of_the_bot(here):
    write_bot("me/bot.py")
    plan = read_plan(write("me/try.yaml", "variants: smf, starr\nbots: ., random"))
    assert list(plan.entrants[0].code.files) == ["bot.py"] and len(plan.variants) == 2


def test_a_zip_that_would_unpack_past_the_limit_is_refused(here):
    with zipfile.ZipFile("big.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("bot.py", bytes(100_000_001))
    with pytest.raises(InputError, match="limit of 100 MB"):
        read_plan({"variants": "smf", "bots": "big.zip"})


START = "variants: [smf]\nbots: [random, sniper]\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefgh", "bcdefghi")
)
MISTAKES = {
    "key": (START + "deels: 5", 3, "unknown key 'deels'; did you mean 'deals'?"),
    "bot": ("variants: smf\nbots:\n- random\n- snipper", 4, "did you mean 'sniper'?"),
    "path": ("variants: smf\nbots: [random, c.yml/]", 2, "no file or folder 'c.yml/'"),
    "variant": ("bots: random\nvariants:\n- star", 3, "did you mean 'starr'?"),
    "option": ("bots: x\nvariants:\n- game: smf\n  rules:\n    stake: 1", 5, "mean 'stakes'?"),
    "choice": ("bots: x\nvariants: {game: war, rules: {pickup: shufled}}", 2, "mean 'shuffled'?"),
    "upset": ("bots: x\nvariants:\n  game: smf\n  rules:\n    upsets: A9", 5, "the lower first"),
    "format": (START + "format: swis", 3, "did you mean 'swiss'?"),
    "format option": (START + "format:\n  use: elo\n  budgt: 5", 5, "did you mean 'budget'?"),
    "limit": (START + "limits:\n  memory: 5", 4, "did you mean 'memory_mb'?"),
    "twice": (START + "deals: 1\ndeals: 2", 4, "given twice; it is also at c.yaml:3"),
    "twice in two spellings": (START + "deals: 1\nDeals: 2", 4, "given twice"),
    "tab": ("variants:\n\t- smf", 2, "a tab"),
    "backslash": ('variants: smf\nbots: ["C:\\Users\\x"]', 2, "backslash"),
    "bracket": ("variants: [smf\nbots: x", 2, "from line 1"),
    "range": (START + "deals: 0", 3, "it must be at least 1"),
    "too many deals": (START + "deals: 1e99", 3, "at most 10,000,000"),
    "fraction": (START + "deals: 2.5", 3, "a whole number"),
    "unclear": (START + "deals: 1.000", 3, "unclear"),
    "not a number": (START + "limits: {move_seconds: .nan}", 3, "a number"),
    "players": ("bots: x\nvariants: {game: more-war, rules: {players: 9}}", 2, "at most 8"),
    "empty": ("# nothing yet\n", 1, "the file is empty"),
    "missing": ("variants: smf", 1, "'bots' is missing"),
    "a list": ("- smf", 1, "expected a mapping"),
    "too few": ("bots: [random, top]\nvariants:\n- smf", 3, "too few bots for smf"),
    "name twice": ("variants: smf\nbots:\n- random\n- random", 4, "'random' is used twice"),
    "variant twice": ("bots: x\nvariants:\n- smf\n- {game: smf}", 4, "'smf' is used twice"),
    "params": (START.replace("sniper", "{use: sniper, params: {x: 1}}"), 2, "params do not fit"),
    "option out of place": ("bots: x\nvariants: {game: smf, stakes: 1}", 2, "under `rules:`"),
    "a word for no seed": (START + "seed: random", 3, "leave the seed out"),
    "nothing in a list": ("variants: smf\nbots: [random, ~]", 2, "found nothing"),
    "two documents": (START + "---\ndeals: 1", 3, "one YAML document"),
    "tag": (START + "name: !!python/name:os.getcwd", 3, "is not allowed"),
    "deep": (START + "name: " + "[" * 50_000, 3, "nested more than"),
    "circle": (START + "name: &a [*a]", 3, "contains itself"),
    "aliases": (BOMB, 1, "once aliases are expanded"),
    "bots": ("variants: smf\nbots: [" + "a," * 1001 + "]", 2, "limit of 1,000"),
}


@pytest.mark.parametrize(("text", "line", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_with_its_line_and_nothing_is_made(here, text, line, words):
    write("c.yaml", text)
    result = invoke("run", "c.yaml", "--isolation", "none")
    assert result.exit_code == 2
    assert f"c.yaml:{line}:" in result.stderr and words in result.stderr
    assert [path.name for path in here.iterdir()] == ["c.yaml"]


@pytest.mark.parametrize(
    ("data", "words"), [(b"#" * 300_000, "larger than"), (b"name: caf\xe9", "save the file as")]
)
def test_a_file_that_cannot_be_a_config_is_refused(data, words):
    with pytest.raises(InputError, match=words):
        reader.parse(data, "c.yaml")


PIECES = st.sampled_from(
    [
        *CLEAN.split(),
        *"\n\t\r-:,[]{}&*!|>'\"#?\\ ",
        "<<",
        "&a",
        "*a",
        "\n  ",
        '"\\ud800"',
        "1e999",
        "---",
    ]
)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.lists(PIECES | st.text(max_size=3)))
def test_any_damage_gives_a_config_or_an_error_that_names_the_file(at, lost, pieces):
    text = CLEAN[:at] + "".join(pieces) + CLEAN[at + lost :]
    try:
        assert isinstance(convert(reader.parse(text.encode(), "c.yaml"), Config), Config)
    except InputError as error:
        assert str(error).startswith("c.yaml:")


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(min_size=1), st.integers(1, 10**7), st.sampled_from([yaml.safe_dump, json.dumps]))
def test_what_a_program_writes_is_read_back_unchanged(name, deals, dump):
    text = dump({"variants": ["smf"], "bots": [name], "deals": deals})
    config = convert(reader.parse(text.encode(), "c.yaml"), Config)
    assert (config.bots, config.deals) == ([name], deals)


def test_the_published_schema_is_current_and_fits_the_shipped_configs(here):
    schema = json.loads((ROOT / "configs/schema.json").read_text())
    assert schema == json.loads(json.dumps(config_schema(Catalog()))), "run `make schema`"
    validator = jsonschema.Draft7Validator(schema)
    for path in (ROOT / "configs").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
        assert read_plan(path).entrants
    for name in "key", "option", "choice", "format option", "limit", "range", "players":
        assert not validator.is_valid(yaml.safe_load(MISTAKES[name][0])), name


def test_a_word_processors_quotes_are_quotes(here):
    curly = CLEAN.replace("café", "\u201ccafé\u201d").replace("[random,", "[\u2018random\u2019,")
    assert meaning(curly) == meaning(CLEAN)


@pytest.mark.parametrize("params", ["{noise: 0,25}", "\n    noise: 0,25"])
def test_a_decimal_comma_in_a_bots_params_is_not_misread(here, params):
    with pytest.raises(InputError, match=r"c.yaml:\d: .*,25 is unclear; write a number without"):
        meaning(f"variants: [smf]\nbots:\n- sniper\n- use: random\n  params: {params}\n")
