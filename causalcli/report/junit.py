"""A document's checks, learners and requirements as JUnit XML, for a CI test view."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from causalcli.report.document import Document
from causalcli.tables.names import printable


def as_junit(title: str, document: Document) -> str:
    cases = list(_cases(document)) or [("completed", False, "No requirement was set.")]
    counts = {"tests": str(len(cases)), "failures": str(sum(failed for _, failed, _ in cases)), "errors": "0"}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=printable(title))
    for name, failed, message in cases:
        case = SubElement(suite, "testcase", classname="causalcli", name=printable(name))
        if failed:
            SubElement(case, "failure", message=printable(message)).text = printable(message)
        else:
            SubElement(case, "system-out").text = printable(message)
    SubElement(suite, "system-err").text = "\n".join(printable(each["message"]) for each in document["warnings"])
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True).decode() + "\n"


def _cases(document: Document) -> Iterator[tuple[str, bool, str]]:
    if "error" in document:
        yield "completed", True, document["error"]
    for data_set in document.get("data_sets", []):
        for run in data_set["ranking"]:
            words = [data_set["name"] + ":", run["learner"], run.get("base"), run["tuned"] and "tuned"]
            yield " ".join(filter(None, words)), "error" in run, run.get("error", "It ran.")
    for check in document.get("checks", []):
        message = f"{check['status']}: {check['finding']} {check.get('remedy', '')}".strip()
        yield check["name"], check["status"] == "fail", message
    for requirement in document.get("requirements", []):
        yield requirement["requirement"], not requirement["passed"], requirement["message"]
