"""An assessment as one page that needs no other file, no script and no network."""

from threatloom.export.html.page import html_report

__all__ = ["html_report"]
