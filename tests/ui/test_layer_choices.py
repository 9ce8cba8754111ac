"""Editing one layer changes only what it should of the texts of TRANSFORMS and NAMES."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lithocluster.core.errors import SettingError
from lithocluster.core.features.recipe import TransformSettings, read_recipe
from lithocluster.core.names import given_names
from lithocluster.ui.layer_table.choices import TRANSFORM, WEIGHT, Choices


def choices(transforms="", names="", layers=("K", "Th", "U")):
    made = Choices()
    made.transforms, made.names = transforms, names
    select(made, *layers)
    return made


def select(made, *layers):
    made.select([(f"{name}.tif", name) for name in layers])


def recipe(made):
    return read_recipe(TransformSettings(transforms=made.transforms), made.layer_names())


def test_a_text_is_left_as_typed_until_it_is_edited():
    text = "k:LOG ;  # mine\r\n\r\nT*: clip 2-98; nonsense"
    made = choices(text)
    select(made, "U", "Th", "K")
    assert (made.transforms, made.steps("K", TRANSFORM)) == (text, ["log"])
    assert made.has_other_lines()


def test_an_edit_keeps_comments_shared_lines_faults_and_the_order_of_steps():
    made = choices("# mine\nK: clip 2, weight 3 # noisy\nK, Th: clr\nU: lgo")
    made.set_steps("K", TRANSFORM, "asinh")
    made.set_steps("U", WEIGHT, "weight 0,5")
    assert made.transforms == (
        "# mine\nK: asinh, weight 3 # noisy\nK, Th: clr\nU: lgo\nU: weight 0.5"
    )


def test_a_step_that_is_none_is_refused_and_changes_nothing():
    made = choices("K: log")
    with pytest.raises(SettingError, match='"lgo"'):
        made.set_steps("K", TRANSFORM, "lgo")
    assert made.transforms == "K: log"


def test_a_tick_has_the_last_word_and_can_be_taken_back():
    made = choices("K: log\n*: skip")
    made.set_used("K", True)
    assert recipe(made).layers_to_use(["K", "Th", "U"]) == ["K"]
    made.set_used("K", False)
    assert made.transforms == "K: log\n*: skip"


def test_names_follow_their_layers_and_return_with_them():
    made = choices("Pot: log\nTho: weight 2", "Pot, Tho, Ura")
    made.leave_selection()
    assert made.names == ""
    select(made, "U", "Mag", "K")
    assert (made.names, made.transforms) == ("Ura, Mag, Pot", "Pot: log")
    select(made, "Th", "K")
    assert (made.names, made.transforms) == ("Tho, Pot", "Pot: log\nTho: weight 2")


def test_names_that_do_not_fit_the_layers_are_kept():
    made = choices(names="a, b")
    select(made, "K")
    assert made.names == "a, b"


def test_the_next_areas_layer_of_the_same_name_takes_over_the_steps():
    made = choices("K: log")
    made.select([("south/K.tif", "K")])
    assert made.transforms == "K: log"


def test_renaming_reaches_shared_lines_and_refuses_a_name_that_is_taken():
    made = choices("K, Th: clr\nK: weight 2")
    made.rename(0, "K, total")
    assert made.transforms == '"K, total", Th: clr\n"K, total": weight 2'
    with pytest.raises(SettingError, match="must all differ"):
        made.rename(1, "u")
    made.rename(0, "")
    assert (made.names, made.transforms) == ("", "K, Th: clr\nK: weight 2")


@given(st.text("aé1 ,;:#*()[]%'\"/：“", min_size=1, max_size=8))
def test_whatever_a_layer_is_called_a_run_gives_its_steps_to_it_alone(name):
    made = choices("K: log")
    made.rename(0, name)
    made.set_steps(made.layer_names()[0], WEIGHT, "weight 2")
    first = (given_names(made.names) or ["K"])[0]
    steps = [(str(step), step.layers) for step in recipe(made).instructions]
    assert steps == [("log", (first,)), ("weight 2", (first,))]
