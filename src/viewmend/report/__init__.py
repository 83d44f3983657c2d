"""What a fit found, as sentences, as JSON and as one offline page."""

from viewmend.report.page import write_report
from viewmend.report.summary import Summary, summarize

__all__ = ["Summary", "summarize", "write_report"]
