import base64
import hmac

import pytest
from pydantic import ValidationError

from tests.support.deployment import Deployment
from tests.support.events import dataset, dataset_event
from tests.support.subscribing import SUBSCRIPTIONS, Watch, webhook
from wakeline_schemas.settings import Settings
from wakeline_tools.stack.ports import LOOPBACK

SECRET = "zq7planted"
KEY, NEW_KEY, WRONG_KEY = (letter * 32 for letter in "abc")


def test_secrets_are_encrypted_and_outlast_a_missing_a_wrong_and_a_new_key(services, tmp_path, subscriber):
    with Deployment(services, tmp_path, webhook_allow=LOOPBACK) as wakeline:

        def restart_api(key):
            wakeline.api.kill()
            wakeline.start_api(encryption_key=key)

        def stored():
            return list(wakeline.database.subscriptions.find())

        receiver = subscriber()
        wakeline.start_api()
        hook = webhook(f"{receiver.url}?code={SECRET}", secretKey=SECRET, headers={"X-Key": SECRET})
        watch = Watch(wakeline, hook)
        assert SECRET in str(stored())
        restart_api(KEY)
        spare = Watch(wakeline, hook, enabled=False)
        assert SECRET not in str(encrypted := stored())

        wakeline.start_worker(encryption_key=WRONG_KEY)
        wakeline.produce([dataset_event(dataset("orders", watch.namespace))])
        assert "WAKELINE_ENCRYPTION_KEY does not have" in watch.wait_for_status("failed")["lastFailedReason"]
        assert "WAKELINE_ENCRYPTION_KEY" in wakeline.worker.log
        wakeline.worker.kill()

        restart_api("")
        for method, body in (("GET", None), ("PATCH", [])):
            patch = {"Content-Type": "application/json-patch+json"}
            refusal = wakeline.request(method, f"{SUBSCRIPTIONS}/{watch.id}", json=body, headers=patch)
            assert refusal.status_code == 503
            assert "WAKELINE_ENCRYPTION_KEY is not set" in refusal.text
        assert stored() == encrypted
        assert receiver.requests == []
        spare.call("DELETE", f"/name/{spare.name}")

        restart_api(f"{NEW_KEY},{KEY}")
        wakeline.start_worker(encryption_key=NEW_KEY)
        watch.wait_for_status("active")
        [request] = receiver.requests
        assert request.headers["X-Key"] == SECRET
        assert hmac.new(SECRET.encode(), request.body, "sha256").digest() == signature_of(request)
        assert not any(SECRET in log.read_text() or KEY in log.read_text() for log in tmp_path.glob("*.log"))


def signature_of(request):
    return base64.b64decode(request.headers["X-OM-Signature"].removeprefix("sha256="))


@pytest.mark.parametrize("keys", [SECRET, f"{KEY},{SECRET}", f"{KEY},"])
def test_a_short_key_is_refused_without_being_quoted(keys):
    with pytest.raises(ValidationError, match="32 or more") as refusal:
        Settings(encryption_key=keys)
    assert SECRET not in str(refusal.value)
