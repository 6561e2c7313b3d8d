"""Directives that write the command reference from the parsers, and the keys from the schema."""

import contextlib
import io
import os
import re
from unittest import mock

from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective

from astrosheep._cli import build_parser
from astrosheep._keys import KEYS


def plain(text):
    """Return prose as reStructuredText, with options as literals so that they keep both dashes."""
    parts = re.split(r"`+([^`]+)`+|(?<![\w-])(--[a-z][a-z-]*)", " ".join(text.split()))
    return "".join(
        rf"\ ``{part}``\ " if number % 3 else re.sub(r"([\\*_|`:])", r"\\\1", part)
        for number, part in enumerate(parts)
        if part
    )


def table(heads, rows):
    lines = [".. list-table::", "   :header-rows: 1", "   :widths: 35 65", ""]
    for name, meaning in [heads, *rows]:
        lines += [f"   * - {name}", f"     - {meaning}"]
    return [*lines, ""]


def help_of(parser, words):
    """Return the usage, the description, and each group's entries, from a command's ``--help``.

    argparse offers no other public view of a parser's arguments.
    """
    with mock.patch.dict(os.environ, COLUMNS="10000", NO_COLOR="1"):
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
            parser.parse_args([*words, "--help"])
    usage, *blocks = printed.getvalue().strip().split("\n\n")
    description, groups = [], {}
    for block in blocks:
        title, *lines = block.splitlines()
        if not (title.endswith(":") and lines):
            description.append(block)
            continue
        entries = groups.setdefault(title[:-1], [])
        for line in lines:
            indent = len(line) - len(line.lstrip())
            if indent > 4:  # The help of a long name is on the next line.
                entries[-1][2] += line.strip()
            else:
                name, _, text = line.strip().partition("  ")
                entries.append([indent == 4, name, text.strip()])
    return usage.removeprefix("usage: "), description, groups


def sub_commands(groups):
    return [(name, text) for entries in groups.values() for sub, name, text in entries if sub]


def overview(words, commands):
    links = [
        (f":ref:`{name} <command-{'-'.join([*words, name])}>`", plain(text))
        for name, text in commands
    ]
    return table(("Command", "What it does"), links)


def section(parser, words):
    usage, description, groups = help_of(parser, words)
    title = " ".join(words)
    lines = [f".. _command-{'-'.join(words)}:", "", title, "-~^"[len(words) - 1] * len(title), ""]
    for paragraph in description:
        lines += [plain(paragraph), ""]
    lines += [".. code-block:: text", ""]
    lines += [f"   {short_usage(line)}" for line in usage.splitlines()] + [""]
    if commands := sub_commands(groups):
        lines += overview(words, commands)
        return lines + [line for name, _ in commands for line in section(parser, [*words, name])]
    rows = {"Argument": []}
    for group, entries in groups.items():
        head = "Argument" if group in ("positional arguments", "options") else f"For {plain(group)}"
        rows.setdefault(head, []).extend(
            (f"``{name}``", plain(text)) for _, name, text in entries if name != "-h, --help"
        )
    for head, entries in rows.items():
        lines += table((head, "Meaning"), entries) if entries else []
    return lines


def short_usage(line):
    """Leave out of a usage the options that the table below it lists."""
    short, count = re.subn(r" \[-(?:[^][]|\[[^][]*\])*\]", "", line.strip())
    return f"{short} [options]" if count > 1 else short


class CommandReference(SphinxDirective):
    """A table of the commands, and a section for each."""

    def run(self):
        parser = build_parser()
        commands = sub_commands(help_of(parser, [])[2])
        lines = overview([], commands)
        lines += [line for name, _ in commands for line in section(parser, [name])]
        self.env.note_reread()
        return self.parse_text_to_nodes("\n".join(lines), allow_section_headings=True)


class MetadataKeys(SphinxDirective):
    """A table of the keys of a ``result``, or of the ``other`` ones."""

    required_arguments = 1

    def run(self):
        of_result = directives.choice(self.arguments[0], ("result", "other")) == "result"
        rows = [
            (f"``{key}``", plain(info.meaning))
            for key, info in KEYS.items()
            if info.of_result == of_result
        ]
        self.env.note_reread()
        return self.parse_text_to_nodes("\n".join(table(("Key", "Meaning"), rows)))


def setup(app):
    app.add_directive("command-reference", CommandReference)
    app.add_directive("metadata-keys", MetadataKeys)
    return {"parallel_read_safe": True}
