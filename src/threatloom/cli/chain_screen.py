"""The screens of `chains`."""

from collections.abc import Sequence

from threatloom.assess.chains import wording
from threatloom.assess.chains.results import Partner, Partners, Pattern
from threatloom.cli.terminal import Cell, columns, heading, size, wrapped
from threatloom.ontology.wording import counted

_WIDE = 110


def partners_screen(found: Partners) -> list[str]:
    lines = [heading(found.id), *wrapped(found.title, "", 2)]
    if conditions := found.conditions:
        needs = [(words, wording.basis_text(each)) for words, each in wording.needs_of(conditions)]
        needs += [(wording.setting_text(s, checked=False), f'{s.basis}: "{s.sentence}"') for s in conditions.settings]
        gives = [(words, wording.basis_text(each)) for words, each in wording.gains_of(conditions)]
        rows = columns([(words, (basis, "dim")) for words, basis in needs + gives])
        lines += ["", heading("Needs"), *rows[: len(needs)], heading("Gives"), *(rows[len(needs) :] or ["  not known"])]
        for title, partners in (("Enables", found.enables), ("Enabled by", found.enabled_by)):
            lines += [
                "",
                heading(title, "inferred: the conditions fit, but few pairs have been tried" * bool(partners)),
            ]
            lines += columns(list(map(_partner_row, partners))) or ["  none was found"]
    return lines + [line for note in found.notes for line in ("", *wrapped(note))]


def _partner_row(partner: Partner) -> list[Cell]:
    reasons = ", ".join(["exploited"] * partner.exploited + partner.reasons)
    flaw = partner.id, "red" if partner.exploited else ""
    return [flaw, f"{partner.score:.2f}", partner.condition, (reasons * (size().columns >= _WIDE), "dim")]


def patterns_screen(patterns: Sequence[Pattern]) -> list[str]:
    lines = []
    for each in patterns:
        lines += [heading(f"{each.score:.2f}  {each.first} → {each.then}: {each.outcome}")]
        if each.names != [each.first, each.then]:
            lines += wrapped(" → ".join(each.names), "      ")
        example = " → ".join(each.example)
        lines += wrapped(f"{each.condition}; at {counted(each.vendors, 'vendor')}, as in {example}", "      ")
    return lines or ["No pattern recurs among this graph's exploited flaws."]
