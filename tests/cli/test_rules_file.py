import pytest

from wakeline.rules_file import read_rules
from wakeline_schemas.errors import WakelineError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```yaml\nnames: []\n```\n", "Remove the lines with ```"),
        ("ignore:\n\t- match: a\n", "not tabs"),
        ("namespaces:\n  - from:\xa0a\n    to: b\n", "no-break space"),
        ("ignore:\n  - match: a\n    namespace:\n", "Line 3 .* no value for namespace"),
    ],
)
def test_a_slip_in_a_rules_file_is_named(text, cause, tmp_path):
    (tmp_path / "rules.yaml").write_bytes(text.encode())
    with pytest.raises(WakelineError, match=cause):
        read_rules(tmp_path / "rules.yaml")


def test_the_empty_namespace_can_be_named_in_quotes(tmp_path):
    (tmp_path / "rules.yaml").write_text("namespaces:\n  - from: ''\n    to: b\n")
    assert read_rules(tmp_path / "rules.yaml").namespaces[0].old == ""
