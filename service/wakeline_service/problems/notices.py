"""What a change event says of each problem that began or ended."""

from wakeline_lineage.answers.announced import News
from wakeline_lineage.changes.problems import Notices
from wakeline_lineage.changes.snapshot import Json
from wakeline_lineage.rules.state import DataTestResult
from wakeline_schemas.changes.naming import qualified_name
from wakeline_service.problems.findings import LATENESS, Finding, identity_of_test

_MOST_NAMES = 20


def notices_of(finding: Finding, news: News) -> Notices:
    name, others = finding.names[0].name, finding.names[1 : _MOST_NAMES + 1]
    shared = {
        "otherNames": [qualified_name(asset.namespace, asset.name) for asset in others],
        "owners": owners_of(finding)[:_MOST_NAMES],
    }
    notices = Notices([], [])
    for fault in (finding.problems[identity] for identity in news.begun):
        value = {"message": fault.message, "timestamp": fault.at // 1_000}
        notices.begun.append((fault.kind, value | _test_fields(fault.test) | shared))
    tests = {identity_of_test(test): test for test in finding.tests}
    for identity in news.ended:
        test = tests.get(identity)
        if identity == LATENESS:
            kind, message = "late", f"{name} is no longer late."
        elif test and test.success:
            kind, message = "failedTest", f"Test {test.name or test.assertion} passes on {name} again."
        else:
            kind, message = "failedTest", f"A test that failed on {name} no longer applies."
        notices.ended.append((kind, {"message": message} | _test_fields(test) | shared))
    return notices


def owners_of(finding: Finding) -> list[str]:
    return sorted({name for asset in finding.names for name, _ in asset.owners})


def _test_fields(test: DataTestResult | None) -> Json:
    return {"test": test.name or test.assertion, "column": test.column} if test else {}
