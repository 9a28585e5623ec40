"""From a ledger to what a person is told about it."""

from govern.study.report.build import build_report, report_of_pilot
from govern.study.report.model import Report
from govern.study.report.read import report, report_in

__all__ = ["Report", "build_report", "report", "report_in", "report_of_pilot"]
