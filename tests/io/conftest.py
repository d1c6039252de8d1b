import io

import pytest
import xlsxwriter

from mtgauge.io.inputs import open_inputs
from mtgauge.io.options import ReadOptions


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, content):
        (path := tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write_file


@pytest.fixture(scope="session")
def read_test_set():
    def read_test_set(path, *references, **options):
        return open_inputs([str(path)], list(map(str, references)), options=ReadOptions(**options)).read_all()

    return read_test_set


@pytest.fixture(scope="session")
def build_workbook():
    def build_workbook(**sheets):
        """Return an xlsx file with each sheet's rows, starting in column B."""
        with xlsxwriter.Workbook(content := io.BytesIO(), {"strings_to_formulas": False}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 1, row)
        return content.getvalue()

    return build_workbook
