"""The worked examples of the textbooks, with the gains and trees that their readers expect.

A table is typed a column to a line: its name, its values, and which of them each row has.
"""

from collections import namedtuple

from frozentree.datasets import play_tennis

Book = namedtuple("Book", "names rows")


def _book(**columns):
    cells = [
        column if isinstance(column, list) else [column[0].split("|")[int(at)] for at in column[1]]
        for column in columns.values()
    ]
    return Book(list(columns), list(zip(*cells, strict=True)))


def _column(name):
    return [getattr(day, name) for day in play_tennis()]


# Quinlan, C4.5: Programs for Machine Learning (1993).
GOLF = _book(
    Outlook=_column("Outlook"),
    Temperature=[85, 80, 83, 70, 68, 65, 64, 72, 69, 75, 75, 72, 81, 71],
    Humidity=[85, 90, 78, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 80],
    Wind=_column("Wind"),
    PlayTennis=_column("PlayTennis"),
)

# Cendrowska (1987), as in Harrington, Machine Learning in Action.
LENSES = _book(
    age=("young|pre|presbyopic", "0" * 8 + "1" * 8 + "2" * 8),
    prescript=("myope|hyper", "00001111" * 3),
    astigmatic=("no|yes", "0011" * 6),
    tearRate=("reduced|normal", "01" * 12),
    lenses=("no lenses|soft|hard", "010201020102010000020100"),
)

# Zhou Zhihua, Machine Learning, tables 4.1 and 4.3.
_MELON = {
    "色泽": ("青绿|乌黑|浅白", "01102011102202120"),
    "根蒂": ("蜷缩|稍蜷|硬挺", "00000111122011100"),
    "敲声": ("浊响|沉闷|清脆", "01010000122001001"),
    "纹理": ("清晰|稍糊|模糊", "00000010102211021"),
    "脐部": ("凹陷|稍凹|平坦", "00000111122200121"),
    "触感": ("硬滑|软粘", "00000110010100100"),
}
_DENSITY = 697, 774, 634, 608, 556, 403, 481, 437, 666, 243, 245, 343, 639, 657, 360, 593, 719
_SUGAR = 460, 376, 264, 318, 215, 237, 149, 211, 91, 267, 57, 99, 161, 198, 370, 42, 103
_RIPE = ["是"] * 8 + ["否"] * 9
MELONS = _book(**_MELON, 好瓜=_RIPE)
MEASURED_MELONS = _book(
    **_MELON, 密度=[n / 1000 for n in _DENSITY], 含糖率=[n / 1000 for n in _SUGAR], 好瓜=_RIPE
)

# Li Hang, Statistical Learning Methods, table 5.1.
LOANS = _book(
    年龄=("青年|中年|老年", "000001111122222"),
    有工作=("否|是", "001100010000110"),
    有自己的房子=("否|是", "000100011111000"),
    信贷情况=("一般|好|非常好", "011000112221120"),
    类别=("否|是", "001100011111110"),
)

# Russell and Norvig, Artificial Intelligence: A Modern Approach.
RESTAURANT = _book(
    Alternate=("No|Yes", "110110000101"),
    Bar=("No|Yes", "001001101101"),
    FriSat=("No|Yes", "000110001101"),
    Hungry=("No|Yes", "110101010101"),
    Patrons=("None|Some|Full", "121221012202"),
    Price=("$|$$|$$$", "200021010200"),
    Raining=("No|Yes", "000101111000"),
    Reservation=("No|Yes", "100011010100"),
    Type=("French|Thai|Burger|Italian", "012103212312"),
    WaitEstimate=("0-10|10-30|30-60|>60", "020130003102"),
    WillWait=("No|Yes", "101101010001"),
)
