import pytest

from wakeline_schemas import times


@pytest.mark.parametrize(
    ("text", "formatted", "is_flawed"),
    [
        ("2025-03-02T08:00:00Z", "2025-03-02T08:00:00Z", False),
        ("2025-03-02t08:00:00.5z", "2025-03-02T08:00:00.500Z", False),
        ("2025-03-02T08:00:00.123456789+05:30", "2025-03-02T02:30:00.123456Z", False),
        ("2024-02-29T23:00:00-01:30", "2024-03-01T00:30:00Z", False),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59.999999Z", False),
        ("1969-12-31T23:59:59.999Z", "1969-12-31T23:59:59.999Z", False),
        ("0001-01-01T00:00:00+01:00", "0001-01-01T00:00:00Z", False),
        ("9999-12-31T23:59:59-01:00", "9999-12-31T23:59:59.999999Z", False),
        ("2025-03-02T08:00:00", "2025-03-02T08:00:00Z", True),
        ("2025-03-02 08:00:00Z", "2025-03-02T08:00:00Z", True),
        ("2025-03-02T08:00Z", "2025-03-02T08:00:00Z", True),
        ("2025-03-02T08:00:00,25+0100", "2025-03-02T07:00:00.250Z", True),
        ("2025-03-02T08:00:00+01:00[Europe/Paris]", "2025-03-02T07:00:00Z", True),
    ],
)
def test_an_event_time_is_kept_in_utc_to_the_microsecond(text, formatted, is_flawed):
    parsed = times.parse_event_time(text)
    assert (times.format_time(parsed.micros), parsed.flaw is not None) == (formatted, is_flawed)


@pytest.mark.parametrize(
    "text",
    [
        *("", "2025-02-29T08:00:00Z", "0000-01-01T00:00:00Z", "2025-03-02T24:00:00Z", "2025-03-02T08:60:00Z"),
        *(
            "2025-03-02T08:00:61Z",
            "2025-03-02T08:00:00+24:00",
            "2025-03-02T08:00:00Z\n",
            "\uff12025-03-02T08:00Z",
        ),
    ],
)
def test_what_is_no_instant_is_refused(text):
    assert times.parse_event_time(text) is None
    with pytest.raises(ValueError, match="ISO 8601"):
        times.parse_bound(text)


@pytest.mark.parametrize("text", ["1970-01-02", "1970-01-02T02:00:00 02:00", "1970-01-02 00:00"])
def test_a_bound_may_be_a_date_or_have_lost_its_plus(text):
    assert times.parse_bound(text) == 86_400_000_000


def test_stamps_sort_by_time_and_then_by_event():
    pairs = [(times.EARLIEST, b"z"), (-1, b"z"), (0, b"a"), (0, b"b"), (times.LATEST, b"a")]
    stamps = sorted(times.order_of(*pair) for pair in reversed(pairs))
    assert [(times.time_of(stamp), times.event_of(stamp)) for stamp in stamps] == pairs
