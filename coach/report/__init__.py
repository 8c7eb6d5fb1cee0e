"""The report: one page, made from the records of one run or of several."""

from coach.report.page import report_file, write_report

__all__ = ["report_file", "write_report"]
