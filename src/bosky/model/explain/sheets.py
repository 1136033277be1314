"""Small titled tables, as aligned text or as HTML."""

from html import escape
from typing import NamedTuple


class Bar(NamedTuple):
    """A cell that shows a share from 0 to 1."""

    share: float


class Sheet(NamedTuple):
    title: str
    rows: list[tuple[str | Bar, ...]]
    header: tuple[str, ...] = ()


# Colours follow the text's, so that they suit a notebook's light and dark themes.
STYLE = """
.bosky-sheets{display:flex;flex-wrap:wrap;gap:12px 40px;align-items:flex-start}
.bosky-sheets table{border-collapse:collapse;font:13px/1.4 system-ui,sans-serif;margin:0;
color:inherit}
.bosky-sheets caption{caption-side:top;text-align:left;font-weight:600;padding:4px 0;color:inherit}
.bosky-sheets table tr{background:none!important}
.bosky-sheets table :is(td,th){text-align:left;padding:3px 16px 3px 0;max-width:26em;
overflow-wrap:anywhere;border-top:1px solid #8883;font-variant-numeric:tabular-nums}
.bosky-sheets table th{font-weight:400;opacity:.7;overflow-wrap:normal}
.bosky-bar{display:inline-block;height:9px;border-radius:2px;background:#2f6db5;margin-right:6px}
"""
_BAR_CHARACTERS, _BAR_PIXELS = 20, 90


def write_text(sheets: list[Sheet]) -> str:
    blocks = []
    for sheet in sheets:
        longest = _find_longest_bar(sheet)
        rows = [[_write_cell(cell, longest) for cell in row] for row in sheet.rows]
        rows = [list(sheet.header), *rows] if sheet.header else rows
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        blocks.append("\n".join([sheet.title, *lines]))
    return "\n\n".join(blocks)


def write_html(sheets: list[Sheet]) -> str:
    """It needs STYLE."""
    tables = []
    for sheet in sheets:
        longest = _find_longest_bar(sheet)
        rows = ["".join(f"<th>{escape(name)}</th>" for name in sheet.header)] * bool(sheet.header)
        tags = ["td" if sheet.header else "th", *["td"] * (len(sheet.rows[0]) - 1)]
        rows += [
            "".join(f"<{tag}>{_mark_up(cell, longest)}</{tag}>" for tag, cell in zip(tags, row))
            for row in sheet.rows
        ]
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        tables.append(f"<table><caption>{escape(sheet.title)}</caption>{body}</table>")
    return f'<div class="bosky-sheets">{"".join(tables)}</div>'


def _find_longest_bar(sheet: Sheet) -> float:
    shares = [cell.share for row in sheet.rows for cell in row if isinstance(cell, Bar)]
    return max(shares, default=0) or 1


def _write_cell(cell: str | Bar, longest: float) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell.share:6.1%} {'#' * round(_BAR_CHARACTERS * cell.share / longest)}"


def _mark_up(cell: str | Bar, longest: float) -> str:
    if isinstance(cell, str):
        return escape(cell)
    width = _BAR_PIXELS * cell.share / longest
    return f'<span class="bosky-bar" style="width:{width:.1f}px"></span>{cell.share:.1%}'
