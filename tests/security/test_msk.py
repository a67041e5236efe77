"""Signing for Amazon MSK. Nothing here connects to anything."""

import base64
import os
import sys
from urllib.parse import parse_qs, urlsplit

import pytest

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_worker.kafka.connection import connection_options

MSK = {
    "kafka_security_protocol": "SASL_SSL",
    "kafka_sasl_mechanism": "AWS_MSK_IAM",
    "kafka_sasl_aws_region": "eu-west-1",
}


async def test_a_token_is_signed_with_the_given_credentials(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMYKEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    options = connection_options(Settings(**MSK))
    token = await options["sasl_oauth_token_provider"].token()
    query = parse_qs(urlsplit(base64.urlsafe_b64decode(token + "==").decode()).query)
    assert options["sasl_mechanism"] == "OAUTHBEARER"
    assert query["Action"] == ["kafka-cluster:Connect"]
    key, _day, region, *_ = query["X-Amz-Credential"][0].split("/")
    assert (key, region, len(query["X-Amz-Signature"][0])) == ("DUMMYKEY", "eu-west-1", 64)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer.MSKAuthTokenProvider", None)
    with pytest.raises(WakelineError, match=r"wakeline\[msk\]"):
        connection_options(Settings(**MSK))


def test_a_missing_region_is_named():
    with pytest.raises(WakelineError, match="AWS_REGION"):
        connection_options(Settings(**MSK | {"kafka_sasl_aws_region": ""}))
