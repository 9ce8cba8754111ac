import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lithocluster.core.errors import Cancelled, InputError
from lithocluster.core.feedback import SILENT, Feedback
from lithocluster.core.formats import number_stream

pytestmark = pytest.mark.filterwarnings("error")
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)
FLOATS = st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("numbers") / "model.txt"

    def read(text, encoding="utf-8", feedback=None):
        path.write_bytes(text.encode(encoding))
        with number_stream.open_numbers(path) as file:
            # Far more than any machine could hold, so memory must follow the file.
            return number_stream.NumberStream(file, path, feedback or SILENT).take(10**15)

    return read


@quick
@given(FLOATS, st.sampled_from(["%g", "%.18e", "%14.6E", "%+.3f", "%r", "%.40f"]))
def test_numbers_are_those_that_python_reads(read, values, form):
    words = [form % value for value in values]
    expected = np.float32([float(word) for word in words])
    keep = np.abs(expected) < 3.4e38
    np.testing.assert_array_max_ulp(read(" ".join(words) + "\n")[keep], expected[keep], 1)


@settings(quick, max_examples=600)
@given(st.text("0123.e-+", min_size=1, max_size=6))
def test_a_word_is_a_number_only_if_python_or_fortran_says_so(read, word):
    try:
        expected = float(word)
    except ValueError:
        if "." in word and word[-3:].isdigit() and word[-4:-3] in "+-":
            return
        with pytest.raises(InputError, match="Line 2 "):
            read(f"! density model\n{word}\n")
    else:
        expected = np.float32(expected if abs(expected) < 3.4e38 else np.nan)
        np.testing.assert_equal(read(f"! density model\n{word}\n")[0], expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_fortran_spellings_comments_and_blank_lines_are_read(read, encoding, newline):
    text = "! density 3\n1.5D+02\t-2.5d-1\n\n 1.0-100 .5 # 7\n+4. NaN -Infinity 0.1+100 −3"
    np.testing.assert_equal(
        read(text.replace("\n", newline), encoding), [150, -0.25, 0, 0.5, 4, *[np.nan] * 3, -3]
    )


@pytest.mark.parametrize("separator", [" ", "\n", " ! 1 2 3\n"])
def test_nothing_is_lost_between_chunks(read, monkeypatch, separator):
    monkeypatch.setattr(number_stream, "_CHUNK", 37)
    assert read(separator.join(map(str, range(500)))).tolist() == list(range(500))


@pytest.mark.parametrize(
    ("word", "advice"), [("1,5", "decimal points"), ("*****", "export"), ("100-200", "export")]
)
def test_a_bad_word_is_named_with_its_line(read, word, advice):
    with pytest.raises(InputError, match=f"Line 200,001 .*{advice}"):
        read("1.25\n" * 200_000 + word + "\n2\n")


@pytest.mark.parametrize("kept", range(1, 12))
def test_a_fixed_format_cut_in_its_last_number_is_noticed(read, kept):
    with pytest.raises(InputError):
        read("2.670000E-01\n" * 20 + "2.670000E-01"[:kept])


def test_a_last_line_needs_no_line_break(read):
    assert len(read("2.670000E-01\n" * 20 + "2.670000E-01")) == 21
    assert len(read("0.001\n" * 20 + "0.01")) == 21


def test_reading_can_be_cancelled(read):
    with pytest.raises(Cancelled):
        read("1\n", feedback=Feedback(cancelled=lambda: True))


@quick
@given(FLOATS)
def test_written_floats_are_exact(values):
    words = number_stream.as_text(np.float32([*values, np.nan]), "-99999").split()
    assert np.float32([float(word) for word in words]).tolist() == [*values, -99999]


def test_classes_are_written_in_columns():
    classes = np.uint16([[0, 7], [1000, 12]])
    assert number_stream.as_text(classes, "", per_line=2) == b"   0    7\n1000   12\n"
