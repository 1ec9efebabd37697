"""Importing as a new user would: once, and then with the command that the refusal printed."""

import re
import shlex

from tests.helpers import cli

USUAL = ("--ancestry", "EUR", "--build", "GRCh38")


def attempt(db, *arguments, name="a", usual=USUAL):
    return cli("import", *arguments, "--analysis", name, *usual, db=db)


def printed_commands(refused):
    assert refused.exit_code == 1, refused.stdout
    found = re.findall(r"^  `registry (.*)`$", refused.stderr, re.MULTILINE)
    return [shlex.split(line) for line in found]


def second_attempt(db, *arguments, **options):
    """Returns the first refusal, once the only command that it printed has succeeded."""
    refused = attempt(db, *arguments, **options)
    (command,) = printed_commands(refused)
    done = cli(*command)
    assert done.exit_code == 0, done.stderr
    return refused.stderr


def table(folder, *rows, name="table.tsv"):
    """A file of rows whose cells are given between bars."""
    path = folder / name
    path.write_text("".join(row.replace("|", "\t") + "\n" for row in rows))
    return path


def stored_sets(registry, name="a"):
    """Each reported set's members, by locus, trait and number."""
    rows = registry.sql(f"select * from reported_sets where analysis = '{name}'")
    keys = rows[["locus", "trait", "signal"]].astype(object)
    named = keys.where(keys.notna(), None).itertuples(index=False)
    return {
        tuple(part for part in key if part is not None): set(members.split(","))
        for key, members in zip(named, rows.members, strict=True)
    }


def stored_pips(registry, name="a"):
    rows = registry.sql(f"select variant, pip from pips where analysis = '{name}'")
    return dict(zip(rows.variant, rows.pip, strict=True))
