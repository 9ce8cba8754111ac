"""Delimited tables, as they are exported and saved."""

import numpy as np
import pytest

from lithocluster.core.errors import Cancelled, InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.delimited import open_table, read_numbers, read_texts


def table(tmp_path, text, feedback=None):
    path = tmp_path / "table.csv"
    path.write_text(text, encoding="utf-8")
    file = open_table(path, lambda heading: heading in ("a", "b"))
    return read_numbers(file, feedback or Feedback())


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\n1,2.5,30\n4,5.5,\n",
        "sep=;\nModel 3;;\n\na;b;c;\n1;2,5;30;\n;;;\n4;5,5;NULL;\n",
        '"a","b","c"\n"1","2,5","30"\n"4","5,5","NA"\n',
        "/ Made in 2020\n/ a b c\n/ = = =\nLine 10\n 1  2.5  3.0D+01\nLine 20\n 4  5.5  *\n",
        "a\tb\tc\n1\t2.5\t30\na\tb\tc\n# note\n4\t5.5\tNaN",
    ],
)
def test_every_dialect_gives_the_same_table(tmp_path, text):
    result = table(tmp_path, text)
    assert result.layout.names == ("a", "b", "c")
    np.testing.assert_equal(list(result.numbers.values()), [[1, 4], [2.5, 5.5], [30, np.nan]])


def test_text_stays_text_and_a_units_row_joins_the_headings(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text('id,a,b\n,m,ppm\n007,1,2\n"DH, 2",3,4\n')
    file = open_table(path, lambda heading: heading in ("a", "b"))
    assert file.layout.names == ("id", "a (m)", "b (ppm)")
    assert list(read_texts(file, Feedback())[0]) == ["007", "DH, 2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1;1,234\n2;5,678\n", 'Line 2 .*"1,234" could have decimals or thousands'),
        ("a,b,c\n1,2,3\n1,2,3\n4,5\n", "Line 4 .* has 2 cells"),
        ("a,b,c\n1,2,3\n1,2,x\n4,5,6\n", 'Line 3 .*"x" is not a number'),
        ("", "no rows"),
    ],
)
def test_a_doubtful_table_gets_a_message_that_names_the_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, text)


def test_reading_can_be_cancelled(tmp_path):
    with pytest.raises(Cancelled):
        table(tmp_path, "1,2\n3,4\n", Feedback(cancelled=lambda: True))
