import io
import json

import openpyxl
import pytest

from threatloom.assess.inventories import read_inventories


@pytest.fixture
def write(tmp_path):
    """Save bytes, text or a JSON value under a name that says nothing of its format."""

    def write(content, name="input"):
        if not isinstance(content, bytes | str):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    def read(content):
        (inventory,) = read_inventories(write(content))
        return inventory

    return read


@pytest.fixture
def asset(read):
    def asset(content):
        (only,) = read(content).assets
        assert all(finding.component in only.components for finding in only.findings)
        return only

    return asset


@pytest.fixture
def workbook():
    def workbook(merge=None, **sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            if merge:
                sheet.merge_cells(merge)
        book.save(saved := io.BytesIO())
        return saved.getvalue()

    return workbook
