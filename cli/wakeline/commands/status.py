"""`wakeline status`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from wakeline.commands.events import fetch
from wakeline.commands.set_aside import print_set_aside
from wakeline.output import JsonFlag, counted, print_json, print_line, print_table
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

if TYPE_CHECKING:
    from wakeline_schemas.settings import Settings
    from wakeline_schemas.stats import Lag, Stats


async def status(
    hours: Annotated[int, typer.Option(metavar="N", min=1, help="Hours of events to count.")] = 24,
    as_json: JsonFlag = False,
) -> None:
    """Show lag, rates, failures, workers, work set aside, and when each namespace was last heard from."""
    from wakeline_tools.environment import load_settings

    settings = load_settings()
    lag = await _ask_kafka(settings) if settings.kafka_bootstrap else None
    try:
        stats: Stats = await fetch("/stats", {"hours": hours})
    except WakelineError:
        if lag is not None and not as_json:  # in an outage, this is how much is waiting
            _print_partitions(lag)
        raise
    stats["lag"] = lag or stats["lag"]
    if as_json:
        print_json({**stats, "lagSource": "kafka" if lag else "workers"})
    else:
        _print_summary(stats, "asked of Kafka" if lag else "as workers reported it")
        await _print_presets_hint()
        print_set_aside(stats["setAside"])
        _print_partitions(stats["lag"])
        _print_details(stats)


async def _print_presets_hint() -> None:
    presets = (await fetch("/rules", {})).get("presets")
    if presets and "credentials" in presets:
        return
    print_line("")
    if presets:
        print_line("The naming preset `credentials` is off, so a name may show a password.")
    else:
        print_line("The naming presets are off, so each partition and each dated job is an asset of its own,")
        print_line("and a name may show a password.")
    # The option replaces the list, so it must name those that are on already.
    command = f"wakeline rules --presets {','.join([*presets, 'credentials']) if presets else 'all'}"
    print_line(f"Preview the change with `{command} --dry-run`.")
    print_line(f"Make it with `{command}`, then `wakeline rebuild`.")


async def _ask_kafka(settings: "Settings") -> "Lag | None":
    import logging

    from wakeline_schemas.stats import lag_of
    from wakeline_store.clock import now
    from wakeline_worker.kafka.positions import GroupObserver

    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    try:
        observer = GroupObserver(settings)
        positions = await observer.positions()
    except WakelineError as error:
        print_note(f"{error} Lag is taken from the workers' reports.")
        return None
    await observer.close()
    lag = lag_of(positions, now())
    if missing := sorted(set(settings.kafka_topics) - {position.topic for position in positions}):
        print_note(f"Kafka has no topic {', '.join(missing)}.")
        lag["total"] = None
    return lag


def _print_summary(stats: "Stats", lag_source: str) -> None:
    lag, maintenance, unresolved = stats["lag"]["total"], stats["maintenance"], stats["unresolvedFailures"]
    workers = ", ".join(f"{worker['host']} (pid {worker['pid']})" for worker in stats["workers"])
    graph = f"generation {maintenance['generation']}"
    if maintenance["rebuilding"]:
        graph += "; a rebuild is under way"
    elif maintenance["rebuildDue"]:
        graph += "; run `wakeline rebuild`"
    aside = counted(stats["setAside"]["total"], "job")
    if stats["setAside"]["total"]:
        graph += "; lacks the work that is set aside"
        aside += "; mend the cause and run `wakeline set-aside retry`, or run `wakeline set-aside erase ID`"
    if stats["unfinishedRemovals"]:
        graph += "; an erase or prune is unfinished (if it stays so, run `wakeline set-aside retry`)"
    hint = "; see `wakeline failures`" if unresolved else ""
    rates = (f"{rate['perSecond']:,.2f}/s over {rate['seconds'] // 60} min" for rate in stats["rates"])
    print_table(
        [
            ("Workers", workers or "none is alive; start `wakeline worker`"),
            ("Lag", "unknown" if lag is None else f"{counted(lag, 'offset')}, {lag_source}"),
            ("Events", ", ".join(f"{count:,} {name}" for name, count in stats["totals"].items())),
            ("Unresolved", counted(unresolved, "failure") + hint),
            ("Rate", ", ".join(rates)),
            ("Lost", counted(stats["lostOffsets"]["total"], "offset")),
            ("Skipped", counted(stats["nullRecords"], "null record")),
            ("Outbox", _outbox_summary(stats)),
            ("Set aside", aside),
            ("Graph", graph),
        ]
    )


def _outbox_summary(stats: "Stats") -> str:
    from wakeline_schemas.stats import BEHIND_SECONDS

    text, age = f"{stats['outboxEntries']:,} to fold", stats["outboxAgeSeconds"]
    if stats["outboxEntries"]:
        text += f", {age:,} s behind"
    if age >= BEHIND_SECONDS:
        text += "; read the workers' logs" if stats["workers"] else "; start `wakeline worker`"
    return text


def _print_partitions(lag: "Lag") -> None:
    rows = [
        (
            each["topic"],
            each["partition"],
            each["committedOffset"],
            each["endOffset"],
            f"unknown (was {each['lastKnownLag']:,})" if each["lag"] is None else f"{each['lag']:,}",
            f"{each['ageSeconds']:,.0f} s ago",
        )
        for each in lag["partitions"]
    ]
    _print_section(("TOPIC", "PARTITION", "COMMITTED", "END", "LAG", "MEASURED"), rows)


def _print_details(stats: "Stats") -> None:
    losses = [
        (each["topic"], each["partition"], f"{each['firstOffset']}-{each['lastOffset']}", each["noticedAt"])
        for each in stats["lostOffsets"]["ranges"]
    ]
    _print_section(("TOPIC", "PARTITION", "LOST OFFSETS", "NOTICED"), losses)
    hours = [(each["hour"], each["processed"], each["failed"], each["pending"]) for each in stats["hourly"]]
    _print_section(("HOUR", "PROCESSED", "FAILED", "PENDING"), [row for row in hours if any(row[1:])])
    heard = [(each["namespace"], each["lastHeardAt"], each["lastEventTime"]) for each in stats["namespaces"]]
    _print_section(("NAMESPACE", "LAST HEARD", "LATEST EVENT TIME"), heard)
    if stats["namespacesTruncated"]:
        print_note(f"Only {len(heard):,} namespaces are listed.")


def _print_section(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print_line("")
        print_table(rows, headings)
