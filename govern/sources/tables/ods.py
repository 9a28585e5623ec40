"""The merged cells of an .ods file, which the workbook library does not give."""

import io
import zipfile
from collections.abc import Iterator
from xml.parsers import expat

Range = tuple[tuple[int, int], tuple[int, int]]  # The row and column of its first cell, and of its last.

_CELLS = ("table-cell", "covered-table-cell")


def merged_in_ods(data: bytes, sheet: str) -> Iterator[Range]:
    """Only the ranges of several rows. Raises ValueError if the file is damaged."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    if b"number-rows-spanned" not in content:
        return
    is_inside, row, next_row, column = False, 0, 0, 0
    for tag, given in _elements(content):
        if tag == "table":
            is_inside = given.get("name") == sheet
        elif is_inside and tag == "table-row":
            row, next_row, column = next_row, next_row + int(given.get("number-rows-repeated", 1)), 0
        elif is_inside and tag in _CELLS:
            if (rows := int(given.get("number-rows-spanned", 1))) > 1:
                yield (row, column), (row + rows - 1, column)
            column += int(given.get("number-columns-repeated", 1))


def _elements(content: bytes) -> list[tuple[str, dict[str, str]]]:
    """Each element of a table with its attributes, without the prefix of their names."""
    found = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag.startswith("table:"):
            own = {name.removeprefix("table:"): value for name, value in attributes.items()}
            found.append((tag.removeprefix("table:"), own))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise ValueError(str(error)) from None
    return found
