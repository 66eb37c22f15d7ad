"""Small reports in the real formats, and a catalogue of made-up actors and malware."""

import io

import docx

from intel_files import bundle, catalogued, cluster, entry, relationship

RED = catalogued("intrusion-set", "G9001", "Red Kestrel", "Heron Spider", "Egret Spider", "APT91")
WYRMLOCK = catalogued("malware", "S9001", "Wyrmlock")
CATALOGUE = bundle(
    {"type": "x-mitre-collection", "id": "x-mitre-collection--1", "name": "Enterprise ATT&CK"},
    RED,
    catalogued("intrusion-set", "G9002", "Blue Kestrel", "Heron Spider"),
    WYRMLOCK,
    catalogued("malware", "S9002", "Anchor"),
    catalogued("malware", "S9003", "Quillrat"),
    catalogued("tool", "S9004", "Credsniff"),
    catalogued("attack-pattern", "T1059", "Command and Scripting Interpreter"),
    relationship(RED, "uses", WYRMLOCK),
)
FAMILIES = cluster("malpedia", entry("Payment"), entry("Russian"), entry("Zorblat"), entry("APT91"))


def pdf(*pages):
    """Each page is a list of lines, and a line that starts with # is in large type."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for lines in pages:
        drawn = "".join(
            f"BT /F {16 if line.startswith('#') else 10} Tf 50 {750 - 13 * at} Td ({line.lstrip('# ')}) Tj ET\n"
            for at, line in enumerate(lines)
        ).encode()
        objects.append(b"<</Length %d>>stream\n%b\nendstream" % (len(drawn), drawn))
        page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
        objects.append(page % len(objects))
    kids = b" ".join(b"%d 0 R" % (5 + 2 * at) for at in range(len(pages)))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%b]>>" % (len(pages), kids)
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF"


def encrypted_pdf():
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%b>/U<%b>>>/ID[<01><01>]" % (b"ab" * 32, b"cd" * 32)
    return pdf(["Secret"]).replace(b"/Root 1 0 R", b"/Root 1 0 R" + lock)


def word(heading, paragraph, rows, header):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = header
    document.add_heading(heading)
    document.add_paragraph(paragraph)
    table = document.add_table(len(rows), len(rows[0]))
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()
