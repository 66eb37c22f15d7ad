"""The table of a team's assets: their names, addresses, zones, values and owners."""

from collections.abc import Iterator

from threatloom.assess.inventories import cells, sheets
from threatloom.assess.inventories.columns import REGISTER
from threatloom.assess.inventories.model import AssetRow
from threatloom.errors import InputError
from threatloom.files import Document


def read(document: Document) -> Iterator[AssetRow]:
    for row in sheets.rows(document, REGISTER, []):
        if row.overflows:
            raise InputError(f"{row.place} has more cells than the header; put quotes around a list of addresses")
        name, address, zone, value, owner = map(cells.text, row.cells)
        try:
            asset = AssetRow(
                name, cells.networks(address), zone, cells.value(value), owner, f"{document.name}, {row.place}"
            )
        except ValueError as error:
            raise InputError(f"{row.place}: {error}") from error
        if asset.name or asset.networks:
            yield asset
        elif zone or value or owner:
            raise InputError(f"{row.place}: it has neither a name nor an address")


def check(assets: list[AssetRow]) -> None:
    """Refuse two rows for one name or address. A block may hold another row's address, which is the more specific."""
    if not assets:
        raise InputError("the table has a header, but no asset under it")
    first_rows: dict[str, AssetRow] = {}
    for asset in assets:
        claims = [f"the address {block if block.num_addresses > 1 else block[0]}" for block in asset.networks]
        for claim in [f"the name {asset.name!r}", *claims] if asset.name else claims:
            if (first := first_rows.setdefault(claim.lower(), asset)) is not asset:
                raise InputError(f"{claim} is given twice: in {first.place} and in {asset.place}")
