"""Reports as JUnit XML: a suite for each file, and a case for each function."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from dy2st.printable import printable
from dy2st.verification.report import Report, Verdict

_OUTCOMES = {
    Verdict.DIFFERENT: ("failure", "failures"),
    Verdict.COULD_NOT_RUN: ("error", "errors"),
    Verdict.FELL_BACK: ("skipped", "skipped"),
}


def junit_xml(reports: Sequence[tuple[Path, Report]]) -> bytes:
    root = ElementTree.Element("testsuites", name="dy2st verify")
    for path, group in itertools.groupby(reports, key=lambda pair: pair[0]):
        own = [report for _, report in group]
        name = printable(str(path))
        suite = ElementTree.SubElement(root, "testsuite", name=name, tests=str(len(own)))
        for verdict, (_, counter) in _OUTCOMES.items():
            suite.set(counter, str(sum(report.verdict is verdict for report in own)))
        for report in own:
            case = ElementTree.SubElement(
                suite, "testcase", classname=name, name=printable(report.name)
            )
            tag, _ = _OUTCOMES.get(report.verdict, ("system-out", ""))
            detail = ElementTree.SubElement(case, tag)
            detail.text = str(report)
            if report.verdict in _OUTCOMES:
                detail.set("message", report.verdict.value)
    ElementTree.indent(root)
    text: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return text + b"\n"
