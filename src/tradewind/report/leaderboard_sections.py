"""The earlier home of `ranked`."""

from tradewind.report.pages.leaderboard import ranked

__all__ = ["ranked"]
