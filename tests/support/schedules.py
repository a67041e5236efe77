"""The times at which tables are written, in seconds after a Monday's midnight."""

from datetime import UTC, datetime, timedelta

MINUTE, HOUR, DAY = 60, 3_600, 86_400
WEEK = 7 * DAY
MONDAY = datetime(2025, 1, 6, tzinfo=UTC)


def moment(seconds):
    return (MONDAY + timedelta(seconds=seconds)).isoformat()


def hourly(days):
    return list(range(0, days * DAY, HOUR))


def daily(days):
    return list(range(6 * HOUR, days * DAY, DAY))


def weekly(days):
    return daily(days)[::7]


def monthly(days):
    return [time for time in daily(days) if (MONDAY + timedelta(seconds=time)).day == 1]


def weekdays(days):
    return [time for time in daily(days) if time % WEEK < 5 * DAY]


def office_hours(days, step=HOUR):
    return [day + offset for day in weekdays(days) for offset in range(3 * HOUR, 11 * HOUR + 1, step)]


def office_minutes(days):
    return office_hours(days, 10 * MINUTE)
