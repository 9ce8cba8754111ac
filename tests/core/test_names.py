"""Users' names, on one line."""

import numpy as np
import pytest

from lithocluster.core.formats.categories import categories, number_units
from lithocluster.core.names import find_layers, one_line

SANDSTONE = "\u0645\u0627\u0633\u0647\u200c\u0633\u0646\u06af"  # in Persian, with a non-joiner
SCIENTIST = "\U0001f469\u200d\U0001f52c"


@pytest.mark.parametrize("name", [SANDSTONE, f"Site {SCIENTIST}"])
def test_joiners_that_spell_a_name_are_kept(name):
    assert one_line(f" {name}\n") == name


def test_what_cannot_be_seen_or_saved_is_dropped():
    assert one_line("\ufeffZr\u200d\x00 \ud800ppm\uffff\u202e") == "Zr ppm"


def test_the_spelling_of_a_unit_does_not_depend_on_the_order_of_the_rows():
    names = ["granite", "Granite", "NA", None, 3.0, "3"]
    assert number_units(names)[0] == number_units(names[::-1])[0] == ("3", "Granite", "NA")
    assert number_units(names)[1].tolist() == [2, 2, 3, 0, 1, 1]


def test_a_space_typed_for_a_joiner_is_the_same_name():
    both = [SANDSTONE, SANDSTONE.replace("\u200c", " ")]
    assert number_units(both)[1].tolist() == [1, 1]
    assert categories(np.array(both, object))[0].tolist() == [0, 0]
    assert find_layers(both[1:], ["K", both[0]], (), False) == [1]
