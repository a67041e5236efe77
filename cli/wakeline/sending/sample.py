"""Sends the sample to a running stack."""

from datetime import UTC, datetime

from wakeline.output import counted, print_line
from wakeline.sending.delivery import deliver, outcome_of
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_tools.sample.events import sample_messages

_PATIENCE_SECONDS = 120


async def load_sample(settings: Settings) -> None:
    messages = sample_messages(datetime.now(UTC).date())
    delivery = await deliver(settings, messages, http=False, keep_ids=True)
    if delivery.refused:
        raise WakelineError(f"{counted(delivery.refused, 'sample event')} could not be sent; see above.")
    finished = await outcome_of(settings, delivery, _PATIENCE_SECONDS)
    print_line(
        f"Sent the sample, {counted(delivery.sent, 'event')}, to {delivery.destination}: "
        f"{finished['processed']} processed, {finished['failed']} failed (3 are broken on purpose)."
    )
