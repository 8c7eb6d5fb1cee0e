"""Proves the laws of the interface on seeded random games."""

from games.checker.checking import check_rules, failed, quick_check
from games.checker.report import Report

__all__ = ["Report", "check_rules", "failed", "quick_check"]
