import numpy as np
import pandas as pd
import pytest

from regselect.data import ColumnType, Schema
from regselect.errors import RegselectError


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "1 234", "1\u202f234,5"], [1234.5, 1234, 1234, 1234.5]),
        (["1'234.5", "1,234,567"], [1234.5, 1234567]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["−1.5", "(2)", "3-", "+4", "1e−2", ".5", "１２"], [-1.5, -2, -3, 4, 0.01, 0.5, 12]),
        (["12%", "3.5 %", "0"], [12, 3.5, 0]),
        (["$1,200.50", "-$3", "$-4", "($5)", "6"], [1200.5, -3, -4, -5, 6]),
        (["1,5 €", "2 €"], [1.5, 2]),
        (["TRUE", "false", "True", "NA"], [1, 0, 1, np.nan]),
        (["1", "NA", "N/A", ".", "#N/A", "NULL", "", "NaN", "na", "..", ".a", " NA "], [1] + [np.nan] * 11),
        (["007", "012"], [7, 12]),
    ],
)
def test_numbers(read_column, cells, values):
    np.testing.assert_array_equal(read_column(cells), np.array(values, float), strict=True)


def test_another_column_settles_the_decimal_mark(read_text):
    assert read_text('x,y\n"1,234",2.5\n').x[0] == 1234
    assert read_text("x;y\n1,234;2,5\n").x[0] == 1.234
    assert read_text("x;y\n1.234;2,5\n").x[0] == 1234


@pytest.mark.parametrize(
    ("cells", "sep", "message", "options", "settled"),
    [
        (["1", "12 (est.)", "3"], ",", r"'12 \(est.\)' in line 3 \(data row 2\)", {"na": "12 (est.)"}, [1, 3]),
        (["1", "2", "3+"], ",", "categorical=", {"categorical": "x"}, ["1", "2", "3+"]),
        (["1", "2", "None"], ",", "na='None'", {"na": "None"}, [1, 2]),
        (["?"] * 5 + ["1", "2"], ",", "na='?", {"na": "?"}, [1, 2]),
        (["1,234", "5"], ",", "'1,234' in line 2.*decimal=", {"decimal": "."}, [1234, 5]),
        (["1,234", "5"], ";", "'1,234' in line 2.*decimal=", {"decimal": ","}, [1.234, 5]),
        (["1.234", "5"], ";", "'1.234' in line 2.*decimal=", {"decimal": ","}, [1234, 5]),
        (["1.5", "2.5", "3,5"], ",", "'3,5' in line 4", {"na": "3,5"}, [1.5, 2.5]),
        (["AA", "Aa", "aa"], ",", "'Aa' in line 3.*categorical=", {"categorical": "x"}, ["AA", "Aa", "aa"]),
        (["A", "a"], ",", "'a' in line 3", {"categorical": "x"}, ["A", "a"]),
        (["US", "NA", "DE"], ",", "'NA' in line 3.*na='NA'", {"categorical": "x"}, ["US", "NA", "DE"]),
        (["EMEA", "NA", "APAC"], ",", "'NA' in line 3", {"na": "NA"}, ["EMEA", "APAC"]),
        (["12%", "0.12"], ",", "one unit", {"na": "0.12"}, [12]),
        (["$1", "€2"], ",", "one unit", {"na": "€2"}, [1]),
    ],
)
def test_an_ambiguous_column_is_named_and_an_option_settles_it(read_text, cells, sep, message, options, settled):
    text = "\n".join([f"n{sep}x", *(f'9{sep}"{cell}"' for cell in cells)])
    with pytest.raises(RegselectError, match=f"Column 'x'.*{message}"):
        read_text(text)
    assert read_text(text, **options).x.dropna().tolist() == settled


@pytest.mark.parametrize("spelling", ["{} kg", "<{}", "{}k", "about {}.5", "{} m2", "{}.25*", "{0}.5 ({0}.1)"])
def test_measurements_never_become_a_factor(read_column, spelling):
    with pytest.raises(RegselectError, match="looks numeric"):
        read_column([spelling.format(n) for n in range(30)])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["north ", "North", "NORTH", "North", "South  East", "south east"], ["North"] * 4 + ["South East"] * 2),
        (["North", "North.", "Ｎｏｒｔｈ", "North", "b"], ["North"] * 4 + ["b"]),
        (["no", "No", "NO", "no", "yes"], ["no"] * 4 + ["yes"]),
        (["None", "Brick", "NA", "Na"], ["None", "Brick", None, "Na"]),
        (["YES", "NO", "NA"], ["YES", "NO", None]),
        (["Zürich", "Zu\u0308rich", "Bern"], ["Zürich", "Zürich", "Bern"]),
        (["5 mg", "10 mg"], ["5 mg", "10 mg"]),
        (["18-24", "25-34"], ["18-24", "25-34"]),
        (["Civic", "626", "Golf"], ["Civic", "626", "Golf"]),
        (["May", "June"], ["May", "June"]),
        ([f"firm {n}" for n in range(30)],) * 2,
        ([f"market {n}" for n in range(10, 40)],) * 2,
    ],
)
def test_levels(read_column, cells, levels):
    assert read_column(cells).to_numpy(object, na_value=None).tolist() == levels


def test_very_many_identifiers(read_column):
    column = read_column([*(f"id{n}" for n in range(11_000)), "NA"])
    assert (column.nunique(), column.isna().sum()) == (11_000, 1)


def test_codes_keep_their_zeros_and_years_are_numbers(read_column):
    assert read_column(["01234", "90210"], "zip").tolist() == ["01234", "90210"]
    assert "leading zeros" in read_column(["012", "345"], "age").attrs["notes"]
    assert read_column([1990, 1991], "year").tolist() == [1990, 1991]


def test_declared_numbers_are_levels_in_order_of_value(read_column):
    column = read_column(["10", "9", "9.0", "NA", "9"], categorical="X")
    assert (list(column.cat.categories), list(column.cat.codes)) == (["9", "10"], [1, 0, 0, -1, 0])


def test_a_number_as_missing_mark(read_column):
    assert read_column(["-999", "1", "-999.0"], na=-999).isna().tolist() == [True, False, True]
    assert read_column(["-999", "$1", "-999.0"], na="-999").isna().tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("known", "cells", "levels"),
    [
        (["4", "6", "8"], ["4", "8.0", "5"], ["4", "8", "5"]),
        (["01234", "90210"], ["1234"], ["01234"]),
        (["North", "South"], ["north ", "NA"], ["North", None]),
        (["AA", "Aa"], ["Aa", "aa"], ["Aa", "aa"]),
        (["NA", "US"], ["NA"], ["NA"]),
        (["626", "Civic"], ["626"], ["626"]),
        (["False", "True"], ["TRUE", "0"], ["True", "False"]),
    ],
)
def test_new_cells_match_known_levels(read_column, known, cells, levels):
    column = read_column(cells, schema=Schema({"x": ColumnType("factor", tuple(known))}))
    assert column.to_numpy(object, na_value=None).tolist() == levels


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%d %b %Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%d%b%Y",
        "%a, %d %b %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%m/%d/%Y %I:%M %p",
        "%Y%m%d",
    ],
)
def test_days(read_column, spelling):
    days = pd.to_datetime(["2024-02-01", "2024-01-31", "2023-12-05"])
    assert read_column([*days.strftime(spelling), "NA"], "date").tolist() == [*days, pd.NaT]


@pytest.mark.parametrize("cell", ["2020Q2", "2020 q2", "Q2 2020", "2020m4", "2020-04", "Apr-20", "April 2020", 43922])
def test_periods_and_serial_numbers(read_column, cell):
    assert read_column([cell], "start_date").tolist() == [pd.Timestamp("2020-04-01")]


@pytest.mark.parametrize("cell", ["31. Dezember 2024", "2024年1月31日", "10:30", "2020-W05"])
def test_other_dates_are_no_factors(read_column, cell):
    assert read_column([cell, cell, "unknown"], implied=["x"]).dtype.kind == "M"


def test_messages_hold_no_escape_codes(read_column):
    with pytest.raises(RegselectError) as raised:
        read_column(["1", "2", "\x1b[31m3"], "a\x1b[0m")
    assert "\x1b" not in str(raised.value)


@pytest.mark.parametrize(
    "cells",
    [["CAD0", "CAD1", "CAD2"], ["1:10", "1:20", "1:40"], ["50:50", "60:40"], ["10.100.200.100", "10.200.100.100"]],
)
def test_codes_are_not_dollars_times_or_thousands(read, read_column, cells):
    assert read_column(cells).tolist() == read({"x": cells}).x.tolist() == cells


def test_addresses_have_no_say_in_the_decimal_mark(read_text):
    assert read_text("host,y\n10.100.200.100,1.234\n10.100.200.101,2.500\n").y.tolist() == [1.234, 2.5]


def test_lists_of_answers_are_no_decimals(read, read_column):
    cells = ["1", "2", "1,2", "2,3"]
    for attempt in (lambda: read_column(cells), lambda: read({"x": cells})):
        with pytest.raises(RegselectError, match=r"'1,2'.*categorical='x'"):
            attempt()
    assert read_column(cells, categorical="x").tolist() == cells
    assert read_column(["21", "22,8", "1,2"]).tolist() == [21, 22.8, 1.2]


def test_an_identifier_that_is_mostly_digits(read, read_column):
    cells = [*map(str, range(41001, 41020)), "4108S"]
    assert read({"x": cells}, implied=["x"]).x.tolist() == read_column(cells, implied=["x"]).tolist() == cells
    with pytest.raises(RegselectError, match="'4108S'"):
        read_column(cells)
    with pytest.raises(RegselectError, match="'1O5'"):
        read_column([*map(str, range(106, 130)), "1O5"], implied=["x"])


@pytest.mark.parametrize("cells", [["11", "11", "12", "12B"], [str(10**17), str(10**17 + 1)]])
def test_labels_of_groups_stay_apart(read_column, cells):
    assert read_column(cells, labels=["x"]).tolist() == cells


def test_numeric_overrules_names_and_dtypes(read, read_column):
    assert read_column(["01", "02"], "zip", numeric="zip").tolist() == [1, 2]
    assert read_column([45322, 45323], "date", numeric="date").tolist() == [45322, 45323]
    assert read({"x": pd.Categorical([4, 6])}, numeric="x").x.tolist() == [4, 6]


def test_monthly_dates_need_an_order_only_if_they_are_used(read_column):
    cells = [f"01/{month:02}/2024" for month in range(1, 13)]
    with pytest.raises(RegselectError, match=r"'01/02/2024' in line 3.*dayfirst=True"):
        read_column(cells)
    assert read_column(cells, dayfirst=True).dt.month.tolist() == list(range(1, 13))
    assert read_column(cells, dayfirst=False).dt.day.tolist() == list(range(1, 13))
    assert read_column(cells, implied=["x"]).dtype.kind == "M"


@pytest.mark.parametrize("cell", ["31/02/2024", "02/13/2024", "unknown", "2024"])
def test_a_date_in_use_is_never_lost(read_column, cell):
    with pytest.raises(RegselectError, match=f"'{cell}' in line 4"):
        read_column(["31/01/2024", "01/02/2024", cell])


def test_times_are_as_written(read, read_column):
    zoned = pd.Series(pd.to_datetime(["2024-07-01 10:30"])).dt.tz_localize("Europe/Berlin")
    assert read({"x": zoned}).x[0] == read_column(zoned)[0] == pd.Timestamp("2024-07-01 10:30")
    assert read_column(["10:30", "08:15"])[0] == pd.Timestamp("1970-01-01 10:30")
