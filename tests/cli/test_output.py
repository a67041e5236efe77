import json

from wakeline.output import print_json, print_table

AWKWARD = "[bold]x[/] \x1b[2J\x9b\n\u202e\ud800 é"


def test_a_table_spells_out_what_a_terminal_would_act_on(capsys):
    print_table([(AWKWARD, None)], ("NAME", "TYPE"))
    assert capsys.readouterr().out.splitlines()[1] == r"[bold]x[/] \x1b[2J\x9b\n\u202e\ud800 é  -"


def test_a_narrow_terminal_cuts_nothing_off(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    print_table([("evt-" + "a" * 100, "job")])
    assert capsys.readouterr().out == "evt-" + "a" * 100 + "  job\n"


def test_json_keeps_the_text_and_holds_no_bare_escape(capsys):
    print_json({"name": AWKWARD}, indented=True)
    printed = capsys.readouterr().out
    assert json.loads(printed) == {"name": AWKWARD}
    assert printed.strip().isprintable()
