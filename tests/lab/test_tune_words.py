"""What `arena tune` tells an author who may have meant something else."""

import pytest

from arena.lab.tune.request import space_from


@pytest.mark.parametrize(
    ("text", "read"),
    [("no", "no is read as false"), ("shy,On", "On is read as true"), ("off,low", "as false")],
)
def test_a_word_that_yaml_takes_for_a_switch_is_pointed_out(text, read):
    said = []
    space_from(["depth=1:3", f"style={text}"], said.append)
    assert len(said) == 1 and read in said[0]


@pytest.mark.parametrize("text", ["'no','yes'", "true,false", "none,nothing", "'a,no,b'"])
def test_other_words_pass_without_a_warning(text):
    said = []
    space_from(["depth=1:3", f"style={text}"], said.append)
    assert said == []
