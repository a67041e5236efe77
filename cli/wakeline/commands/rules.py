"""`wakeline rules`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wakeline.output import JsonFlag, counted, print_json, print_line
from wakeline_tools.terminal import print_note


def rules(
    file: Annotated[Path | None, typer.Argument(help="A YAML file. Without one, show the rules.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would merge; store nothing.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show or replace the rules that map namespaces, rewrite names and ignore assets."""
    import asyncio

    import yaml

    from wakeline.rules_file import read_rules

    if dry_run and file is None:
        raise typer.BadParameter("--dry-run needs a file.")
    reply = asyncio.run(_exchange(None if file is None else read_rules(file).as_json(), dry_run))
    if as_json:
        print_json(reply)
    elif dry_run:
        _print_preview(reply)
    elif file is None:
        print(yaml.safe_dump(reply, sort_keys=False), end="")
    else:
        count = counted(sum(map(len, reply.values())), "rule")
        print_line(
            f"Stored {count}. New events follow them now; `wakeline rebuild` applies them to old ones."
        )


async def _exchange(new_rules: dict[str, Any] | None, dry_run: bool) -> Any:
    from wakeline.client import NATIVE, open_client
    from wakeline_schemas.jsontext import dumps, loads

    async with open_client() as client:
        if new_rules is None:
            return await client.get(f"{NATIVE}/rules")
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
    counts = preview["counts"]
    print_note(
        f"Dry run: {counted(counts['merges'], 'merge')}, {counted(counts['renames'], 'rename')}"
        f" and {counts['ignored']:,} ignored. Nothing was stored."
    )
