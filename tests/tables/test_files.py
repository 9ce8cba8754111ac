import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lithocluster.core.errors import InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.columns import cell_texts
from lithocluster.core.formats.delimited import open_table, read_numbers
from lithocluster.core.formats.text import open_text, read_text
from lithocluster.core.tables.records import free_names, read_records, write_records


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "in.csv").write_bytes(text.encode(encoding))
    return read_records(tmp_path / "in.csv", Feedback())


def rows_of(records):
    return list(map(list, zip(*map(cell_texts, records.columns.values()), strict=True)))


def written(tmp_path, records, added, delimiter=","):
    write_records(tmp_path / "out.csv", records, added)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "id,Ti,Sr,D\n#1,1.5,850,2.345\nb,2,1234,2.871",
        "sep=;\r\nid;Ti;Sr;D\r\n#1;1,5;850;2,345\r\n;;;\r\nb;2;1.234;2,871\r\n",
        'Assays,,,,\n\nid,Ti,Sr,D,\n#1,1.5,850,2.345,\nb,2,"1,234",2.871,\nTotal,3.5,,,\n',
        "id\tTi\tSr\tD\r\t-\t-\t-\r#1\t1.5\t850\t2.345\rb\t2\t1234\t2.871\r",
        "id  Ti   Sr    D\n#1  1.5  850   2.345\nb   2    1234  2.871\n",
    ],
)
def test_every_dialect_gives_the_same_records(tmp_path, text, encoding):
    records = read(tmp_path, text, encoding)
    columns = dict(records.columns)
    assert cell_texts(columns.pop("id")) == ["#1", "b"]
    values = {name: records.numbers(name, Feedback()).tolist() for name in columns}
    assert values == {"Ti": [1.5, 2], "Sr": [850, 1234], "D": [2.345, 2.871]}


def test_units_join_the_headings_and_every_column_gets_its_own_name(tmp_path):
    records = read(tmp_path, ",Zr,Zr,Co,CO\n,ppm,ppm,,\na,1,2,3,4\n")
    assert list(records.columns) == ["field_1", "Zr (ppm)", "Zr (ppm)_2", "Co", "CO"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "Line 4 .* has 2 cells"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Line 4 .* has 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "Line 3 .* never closed"),
        ("x,1,2\ny,3,4\n", "no headings"),
        ("a,b\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_damaged_file_gets_a_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_cells_are_written_as_they_came_but_never_as_formulas(tmp_path):
    records = read(tmp_path, 'id,Cluster,note\n007,-1.50,"two\nlines, ""x"""\n008,<2,=1+1\n')
    added = {"cluster": np.ma.masked_equal([2, 0], 0), "s": np.array([-0.1, np.nan], "f4")}
    assert written(tmp_path, records, added) == [
        ["id", "Cluster", "note", "cluster_2", "s"],
        ["007", "-1.50", 'two\nlines, "x"', "2", "-0.1"],
        ["008", "<2", "'=1+1", "", ""],
    ]


def test_a_table_with_decimal_commas_keeps_them(tmp_path):
    records = read(tmp_path, "id;Ti\na;1,5\n")
    assert written(tmp_path, records, {"s": np.array([0.25])}, ";")[1] == ["a", "1,5", "0,25"]


def test_a_few_decimal_points_among_commas_do_not_turn_thousands_into_decimals(tmp_path):
    records = read(tmp_path, "Zr;Nb;Ba\n192,3;<0.5;2.329\n80,2;4;654\n")
    values = [records.numbers(name, Feedback()).tolist() for name in records.columns]
    assert values == [[192.3, 80.2], [0.25, 4], [2329, 654]]


@pytest.mark.parametrize("doubtful", ["2.329", "2,329"])
def test_a_table_with_as_many_points_as_commas_settles_no_thousands(tmp_path, doubtful):
    records = read(tmp_path, f"X;Zr;Ba\n5120.5;192,3;654\n5170.5;80,2;{doubtful}\n")
    assert records.numbers("Zr", Feedback()).tolist() == [192.3, 80.2]
    with pytest.raises(InputError, match=f'row 2: "{doubtful}" could have decimals or thousands'):
        records.numbers("Ba", Feedback())


def test_columns_in_memory_must_be_of_one_length():
    assert len(read_records({"a": [1, None], "b": np.arange(2)}, Feedback())) == 2
    with pytest.raises(InputError, match='"a" has 1, "b" has 2'):
        read_records({"a": [1], "b": [1, 2]}, Feedback())


def test_new_names_avoid_old_ones_and_each_other():
    assert free_names(["a", "a", "b"], ["A", "a_2"]) == ["a_3", "a_4", "b"]


def test_a_slip_in_the_first_cell_of_a_block_model_does_not_lose_the_row(tmp_path):
    path = tmp_path / "model.csv"
    path.write_text("X,Y,Z,D\nabout 1,2,3,4\n2,2,3,5\n3,2,3,6\n")
    with pytest.raises(InputError, match=r'Line 2 .* "about 1"'):
        read_numbers(open_table(path), Feedback())


def test_a_spreadsheet_error_that_starts_a_row_is_not_a_comment(tmp_path):
    path = tmp_path / "model.csv"
    path.write_text("D,X,Y,Z\n4,1,2,3\n#DIV/0!,2,2,3\n6,3,2,3\n")
    table = read_numbers(open_table(path), Feedback())
    np.testing.assert_array_equal(table.numbers[0], [4, np.nan, 6])


def test_a_block_model_may_have_cells_that_span_lines(tmp_path):
    path = tmp_path / "model.csv"
    path.write_text('X,Rock,Y,"Z\n(m)"\n1,"dyke,\n2 m",2,3\n2,6" core,2,4\n3,6" core,2,5\n')
    table = read_numbers(open_table(path), Feedback())
    assert (table.layout.names[3], table.numbers[3].tolist()) == ("Z (m)", [3, 4, 5])


@pytest.mark.parametrize(
    ("odd", "kept"),
    [
        ("id,Ti,Sr", []),
        (" Total ,1,2", []),
        (" ,,", []),
        ("# checked,,", []),
        ("a, 1,2", [["a", "1", "2"]]),
        ('"a\nb",1,2', [["a\nb", "1", "2"]]),
        (",1,2,", [["", "1", "2"]]),
        (",1,2", [["", "1", "2"]]),
        ('"a, ""b""", "1",2', [['a, "b"', "1", "2"]]),
        ("é" * 40 + ",1,2", [["é" * 40, "1", "2"]]),
        ("a,1\0,2", [["a", "1␀", "2"]]),
    ],
)
def test_an_odd_line_deep_in_a_long_file_is_read_as_near_the_top(tmp_path, odd, kept):
    rows = [[f"s{n}", str(n), f"{n}.5"] for n in range(12_000)]
    lines = list(map(",".join, rows))
    records = read(tmp_path, "\n".join(["id,Ti,Sr", *lines, odd, *lines]))
    assert rows_of(records) == rows + kept + rows


def test_cells_that_span_lines_do_not_upset_the_count_of_lines(tmp_path):
    text = 'id,"Ti\n(%)",note\n' + 'a,1,"x\ny\nz"\n' * 30_000
    assert rows_of(read(tmp_path, text)) == [["a", "1", "x\ny\nz"]] * 30_000
    with pytest.raises(InputError, match=r"Line 90,003 .* has 2 cells"):
        read(tmp_path, text + "a,1\n")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.lists(st.text('a1é日 ,;"\n', max_size=40), min_size=2, max_size=2), max_size=6))
def test_any_text_is_read_and_written_as_the_csv_module_does(tmp_path_factory, notes):
    folder = tmp_path_factory.mktemp("table")
    rows = [["id", "Ti", "rock", "note"], *[["s", "1.5", "tuff", "fresh"]] * 9]
    rows += [["s", "2.5", f"x{rock}", f"y{note}"] for rock, note in notes]
    with (folder / "in.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)
    records = read_records(folder / "in.csv", Feedback())
    found = written(folder, records, {"n": np.full(len(records), 7)})
    assert found == [[*rows[0], "n"], *([*row, "7"] for row in rows[1:])]


def test_a_short_line_deep_in_a_long_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Line 20,002 .* has 2 cells"):
        read(tmp_path, "id,Ti,Sr\n" + "a,1,2\n" * 20_000 + "a,1\na,1,2,3\n")


def test_results_are_written_to_seven_digits_whatever_their_size(tmp_path):
    added = {"d": np.array([1 / 3, 2, np.nan, 123456789, 1.5e-7])}
    rows = written(tmp_path, read_records({"id": list("abcde")}, Feedback()), added)
    assert [row[1] for row in rows[1:]] == ["0.3333333", "2", "", "123456800", "1.5e-07"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("word", ["Estação", "µg/g", "°C", "CONCEIÇÃO", "É", "€", "Bjørnøya", "m²"])
def test_a_lone_accented_word_is_read_wherever_it_is(tmp_path, word, encoding):
    assert list(read(tmp_path, f"{word};Zn\r\n1;2\r\n3;4\r\n", encoding).columns) == [word, "Zn"]
    rows = "S1,12.25,0.125\r\n" * 20_000
    sites = read(tmp_path, f"site,Cu,Zn\r\n{rows}{word},1,2\r\n", encoding).columns["site"]
    assert cell_texts(sites)[-1] == word


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("word", ["Скважина", "深さ", "العمق", "Głębokość"])
def test_unicode_holds_any_script(tmp_path, word, encoding):
    assert list(read(tmp_path, f"{word},Zn\n1,2\n3,4\n", encoding).columns) == [word, "Zn"]


@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]), st.binary(max_size=20))
def test_any_bytes_can_be_decoded(tmp_path_factory, mark, body):
    path = tmp_path_factory.getbasetemp() / "bytes.txt"
    path.write_bytes(mark + body)
    assert len(read_text(path)) <= len(mark + body)


@pytest.mark.parametrize("shift", range(3))
def test_a_character_that_the_opening_cuts_in_two_does_not_hide_utf_8(tmp_path, shift):
    text = "x" * shift + "µ深 " * 100_000
    (tmp_path / "long.txt").write_text(text, "utf-8")
    with open_text(tmp_path / "long.txt") as file:
        assert file.read() == text


def test_headings_in_quotes_lose_their_comment_marker(tmp_path):
    assert list(read(tmp_path, '"# id","Zr"\n"a",1\n"b",2\n').columns) == ["id", "Zr"]


def test_names_that_are_sometimes_numbers_are_not_a_column_of_numbers(tmp_path):
    names = [f"DH{n}" for n in range(500)] + [str(n) for n in range(200)]
    (tmp_path / "in.csv").write_text("hole,Zr\n" + "".join(f"{name},5\n" for name in names))
    assert list(read_numbers(open_table(tmp_path / "in.csv"), Feedback()).numbers) == [1]
