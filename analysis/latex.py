"""Tables in LaTeX. They compile under pdfLaTeX and LuaLaTeX, whatever their text."""

import itertools
import re
import textwrap
import unicodedata
from collections.abc import Sequence

MOST_ROWS_ON_A_PAGE = 45
HEADING_LETTERS = 11
LINE_LETTERS = 90
"""About as many as fit across a page. Long text is wrapped to keep a table within them."""
LEAST_WRAPPED_LETTERS = 20

_SPELLED = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # or the \\ before a row would take them as its own
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "\N{NO-BREAK SPACE}": "~",
    "\N{EN DASH}": r"\textendash{}",
    "\N{MINUS SIGN}": "$-$",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    "\N{RIGHTWARDS ARROW}": r"$\rightarrow$",
}
_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_MARKS, "`'^~=u.\"rHvc", strict=True))
_GREEK_IN_MATHS = "\u03b1βδεζηθκλμξπτφχψω\u03b3\u03b9\u03bd\u03c1\u03c3\u03c5ΓΔΘΛΞΠΣΦΨΩ"
_END_OF_LATIN = "\u0250"
_OTHER_ALPHABETS = r"""% Text as it is if the document can set it, and else its stand-in.
\providecommand{\routelabword}[2]{\ifdefined\Umathchar{\def\shown{#1}\def\each##1{\ifx##1\relax
  \else\iffontchar\font`##1 \else\def\shown{#2}\fi\expandafter\each\fi}\each#1\relax\shown}%
  \else#2\fi}%
\providecommand{\routelabletter}[2]{\ifcsname u8:\detokenize{#1}\endcsname
  {\fontencoding{T1}\selectfont#1}\else\routelabword{#1}{#2}\fi}%"""


def escaped(text: str) -> str:
    text = unicodedata.normalize("NFC", text.replace("\N{MICRO SIGN}", "μ"))
    spelled = "".join(
        _word("".join(run)) if is_other else "".join(map(_spelled, run))
        for is_other, run in itertools.groupby(text, _is_of_other_alphabet)
    )
    return re.sub(r"([-,])(?=\1)", r"\1\\/", spelled)  # or two would be set as one sign


def _is_blank(letter: str) -> bool:
    return letter.isspace() or unicodedata.category(letter).startswith("C")


def _is_of_other_alphabet(letter: str) -> bool:
    return letter >= _END_OF_LATIN and letter not in _SPELLED and not _is_blank(letter)


def _spelled(letter: str) -> str:
    if letter in _SPELLED:
        return _SPELLED[letter]
    if _is_blank(letter):
        return " "
    if letter.isascii():
        return letter
    parts = unicodedata.normalize("NFD", letter)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"\\routelabletter{{{letter}}}{{{_stand_in(letter)}}}"


def _word(letters: str) -> str:
    return f"\\routelabword{{{letters}}}{{{''.join(map(_stand_in, letters))}}}"


def _stand_in(letter: str) -> str:
    if letter not in _GREEK_IN_MATHS:
        return f"[U+{ord(letter):04X}]"
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.lower() if letter.islower() else name.capitalize()}$"


def tabular(
    headings: Sequence[str],
    is_text: Sequence[bool],
    rows: Sequence[Sequence[str]],
    has_titles: bool,
) -> str:
    """The first column names groups of rows. With `has_titles`, each name gets its own line."""
    first = int(has_titles)
    shapes = _shapes(headings[first:], is_text[first:], [row[first:] for row in rows])
    lines = [r"\toprule"]
    if any(headings):
        lines += [_line([*map(_heading, headings, is_text)][first:]), r"\midrule"]
    is_long = len(rows) > MOST_ROWS_ON_A_PAGE
    if is_long:
        lines.append(r"\endhead")
    has_groups = len({row[0] for row in rows}) < len(rows)
    for number, (group, *cells) in enumerate(rows):
        opens = number == 0 or group != rows[number - 1][0]
        if opens and has_groups and number > 0:
            lines.append(r"\addlinespace")
        if opens and has_titles:
            title = rf"\multicolumn{{{len(shapes)}}}{{@{{}}l@{{}}}}{{\emph{{{escaped(group)}}}}}"
            lines.append(_line([title]))
        lines.append(_line([*map(escaped, [group if opens else "", *cells][first:])]))
    body = "\n".join([*lines, r"\bottomrule"])
    kind = "longtable" if is_long else "tabular"
    return "\n".join(
        [
            rf"% Needs \usepackage{{booktabs{',longtable' * is_long}}}.",
            *[_OTHER_ALPHABETS] * (r"\routelab" in body),
            rf"\begin{{{kind}}}{{@{{}}{''.join(shapes) or 'l'}@{{}}}}",
            body,
            rf"\end{{{kind}}}" + "\n",
        ]
    )


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _heading_lines(heading: str) -> list[str]:
    return textwrap.wrap(heading, HEADING_LETTERS, break_long_words=False) or [""]


def _heading(heading: str, is_text: bool) -> str:
    lines = list(map(escaped, _heading_lines(heading)))
    if is_text or len(lines) == 1:
        return escaped(heading)
    return r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _shapes(
    headings: Sequence[str], is_text: Sequence[bool], rows: Sequence[Sequence[str]]
) -> list[str]:
    """Each column's letter. If they are too wide together, long text shares the room left."""
    widths = [
        2 + max(map(len, [*_heading_lines(heading), *(row[column] for row in rows)]))
        for column, heading in enumerate(headings)
    ]
    long = {n: x for n, x in enumerate(widths) if is_text[n] and x > LEAST_WRAPPED_LETTERS}
    room = LINE_LETTERS - sum(widths) + sum(long.values())
    shapes = ["l" if each else "r" for each in is_text]
    if sum(widths) <= LINE_LETTERS:
        return shapes
    for column, width in long.items():
        letters = max(LEAST_WRAPPED_LETTERS, room * width / sum(long.values()))
        shapes[column] = rf"p{{{(letters - 3) / LINE_LETTERS:.2f}\linewidth}}"
    return shapes
