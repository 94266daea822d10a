"""A pytest plugin that ends a run with the line "N passed, N failed", for scripts/test."""

import pytest

# A test that did not run to its end has not passed, whatever the reason.
NOT_PASSED = ("failed", "error", "skipped", "xfailed", "xpassed")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    def tests(*outcomes: str) -> set[str]:
        reports = terminalreporter.stats
        return {report.nodeid for outcome in outcomes for report in reports.get(outcome, [])}

    failed = tests(*NOT_PASSED)
    terminalreporter.write_line(f"{len(tests('passed') - failed)} passed, {len(failed)} failed")
