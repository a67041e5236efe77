"""`wakeline rules`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wakeline.output import JsonFlag, counted, print_json, print_line
from wakeline_tools.terminal import print_note


def rules(
    file: Annotated[Path | None, typer.Argument(help="A YAML file. Without one, show the rules.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would merge; store nothing.")] = False,
    presets: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Set the presets: all, none, or names with commas between."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show or replace the rules that map namespaces, rewrite names and ignore assets."""
    import asyncio

    import yaml

    from wakeline.rules_file import read_rules

    is_change = file is not None or presets is not None
    if dry_run and not is_change:
        raise typer.BadParameter("--dry-run needs a file or --presets.")
    chosen = None if presets is None else _presets_in(presets)
    reply = asyncio.run(_exchange(None if file is None else read_rules(file).as_request(), chosen, dry_run))
    if as_json:
        print_json(reply)
    elif dry_run:
        _print_preview(reply)
    elif not is_change:
        print(yaml.safe_dump(reply, sort_keys=False), end="")
    else:
        own = sum(len(reply[key]) for key in ("namespaces", "names", "ignore", "sharedJobs", "temporary"))
        print_line(
            f"Stored {counted(own, 'rule')} and {counted(len(reply['presets']), 'preset')}."
            " New events follow them now; `wakeline rebuild` applies them to old ones."
        )


def _presets_in(text: str) -> list[str]:
    from wakeline_schemas.rules import PRESETS

    if text in ("all", "none"):
        return list(PRESETS) if text == "all" else []
    names = [name.strip() for name in text.split(",")]
    if not set(names) <= set(PRESETS):
        raise typer.BadParameter(f"--presets takes all, none, or some of {','.join(PRESETS)}.")
    return names


async def _exchange(new_rules: dict[str, Any] | None, presets: list[str] | None, dry_run: bool) -> Any:
    from wakeline.client import NATIVE, open_client
    from wakeline_schemas.jsontext import dumps, loads

    async with open_client() as client:
        if new_rules is None:
            new_rules = await client.get(f"{NATIVE}/rules")
            if presets is None:
                return new_rules
        if presets is not None:
            new_rules = {**new_rules, "presets": presets}
        query = {"dryRun": "true" if dry_run else None}
        return loads(await client.request("PUT", f"{NATIVE}/rules", query=query, content=dumps(new_rules)))


def _print_preview(preview: dict[str, Any]) -> None:
    def spelled(asset: dict[str, str]) -> str:
        return f"{asset['namespace']}  {asset['name']}"

    for verb, key in (("Merge into", "merges"), ("Rename to", "renames")):
        for change in preview[key]:
            print_line(f"{verb} {change['to']['type']} {spelled(change['to'])}")
            for old in change["from"]:
                print_line(f"    {spelled(old)}")
    for asset in preview["ignored"]:
        print_line(f"Ignore {asset['type']} {spelled(asset)}")
    for cut in preview["cuts"]:
        print_line(f"Cut the path from {spelled(cut['from'])}")
        print_line(f"    through {spelled(cut['through'])}")
        print_line(f"    to {spelled(cut['to'])}")
    counts = preview["counts"]
    cuts = f", which cuts {counted(counts['cuts'], 'path')}" if counts["cuts"] else ""
    print_note(
        f"Dry run: {counted(counts['merges'], 'merge')}, {counted(counts['renames'], 'rename')}"
        f" and {counts['ignored']:,} ignored{cuts}. Nothing was stored."
    )
