import io

from openpyxl import Workbook


def workbook(sheets, merged=None):
    """The bytes of an .xlsx file with these rows on each sheet."""
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
    book.save(file := io.BytesIO())
    return file.getvalue()
