"""The README shows what the commands print for the sample."""

import re
from pathlib import Path

from tests.support.asking import api_holding
from tests.support.sample import SAMPLE

README = (Path(__file__).parents[2] / "README.md").read_text()
MORNING_AFTER_THE_SAMPLE = "2025-03-05T09:00:00Z"


def test_each_command_prints_what_the_readme_shows(services, tmp_path):
    sessions = "".join(re.findall(r"```console\n(.*?)```", README, re.DOTALL))
    examples = [each.splitlines() for each in sessions.split("$ wakeline ")[1:]]
    assert {command.split()[0] for command, *_ in examples} >= {"why", "health", "impact"}
    with api_holding(services, tmp_path, SAMPLE) as sample:
        for command, *shown in examples:
            printed = sample.cli(*command.split(), "--as-of", MORNING_AFTER_THE_SAMPLE).stdout.splitlines()
            if shown[-1] == "...":
                printed[len(shown) - 1 :] = ["..."]
            assert printed == shown
