"""The examples in the docs: configs pass `check`, programs run, commands exist, and links lead somewhere."""

import builtins
import re
import sys
from typing import NamedTuple
from unittest.mock import MagicMock
from urllib.parse import unquote

import click
import pytest
from markdown_it import MarkdownIt

from pulse_actors.cli.commands import program
from tests.support import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md"), *REPOSITORY.glob("examples/**/SKILL.md")])
ANY_MODULE = '[[modules]]\nmodule_id = "any"\nsources = ["any"]\n'


class Block(NamedTuple):
    page: object
    line: int
    text: str

    def __str__(self):
        return f"{name_of(self.page)}:{self.line}"


def name_of(page):
    return str(page.relative_to(REPOSITORY))


def tokens_of(page):
    """Those inside paragraphs and table cells too."""
    for token in MarkdownIt("commonmark").enable("table").parse(page.read_text()):
        yield token
        yield from token.children or ()


TOKENS = {page: list(tokens_of(page)) for page in PAGES}


def blocks(language, pages=PAGES):
    fences = ((page, token) for page in pages for token in TOKENS[page] if token.type == "fence")
    return [Block(page, token.map[0] + 1, token.content) for page, token in fences if token.info == language]


def write_plugins(page, folder):
    """Save each class that the page's configs name as `module:Class`, as its reader would."""
    for module, name in re.findall(r'type = "(\w+):(\w+)"', page.read_text()):
        for block in blocks("python", [page]):
            if f"class {name}(" in block.text:
                (folder / f"{module}.py").write_text(block.text)


@pytest.mark.parametrize("block", blocks("toml"), ids=str)
def test_a_config_passes_check(block, home, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", block.text):
        scheme = "redis" if "REDIS" in name else "https"
        monkeypatch.setenv(name, f"{scheme}://example.org/0" if "URL" in name else "c2VjcmV0IGZvciBhIHRlc3Q=")
    write_plugins(block.page, home.path)
    is_part_of_a_module = re.match(r"(\s*#.*\n)*\s*\[+modules\.", block.text)
    home.config.write_text(ANY_MODULE + block.text if is_part_of_a_module else block.text)
    home.run("check")


class ReadersNames(dict):
    """An example's globals. A name in lower case that it doesn't define, such as `my_agent`, is the reader's own."""

    def __missing__(self, name):
        if name.islower() and not hasattr(builtins, name):
            return MagicMock(name=name)
        raise KeyError(name)


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_a_program_runs(block, home, monkeypatch):
    write_plugins(block.page, home.path)
    monkeypatch.chdir(home.path)
    monkeypatch.syspath_prepend(home.path)
    for path in home.path.glob("*.py"):
        monkeypatch.delitem(sys.modules, path.stem, raising=False)
    names = ReadersNames(__name__="example")
    exec(compile(block.text, str(block), "exec"), names)
    for name in [name for name in names if name.startswith("test_")]:
        names[name](home.path)


def faults_of_command(line):
    """`line` is what follows `pulse-actors`. Its arguments are stand-ins, so only its words and options are checked."""
    words = re.split(r"\s[|>&#]|[);`]", re.sub(r"\"[^\"]*\"|'[^']*'", "X", line))[0].replace("[", " ").split()
    command, context = program, click.Context(program, resilient_parsing=True)
    while isinstance(command, click.Group) and words and re.fullmatch("[a-z][a-z-]*", words[0]):
        if not (command := command.get_command(context, words.pop(0))):
            return [f"pulse-actors {line}: there is no such command"]
    commands = [program, program.get_command(context, "run")] if command is program else [command]
    known = {"-h", "--help"} | {name for each in commands for p in each.params for name in (*p.opts, *p.secondary_opts)}
    options = (found[0] for word in words if (found := re.match(r"--?[a-z][a-z-]*", word)))
    return [f"pulse-actors {line}: there is no option {option}" for option in options if option not in known]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_commands_exist_with_their_options(page):
    code = "\n".join(token.content for token in TOKENS[page] if token.type in ("fence", "code_inline"))
    lines = re.findall(r"(?m)(?:^|[$|&] |[(`])pulse-actors (.+)", code.replace("\\\n", " "))
    assert [fault for line in lines for fault in faults_of_command(line)] == []


def test_the_commands_that_messages_recommend_exist():
    source = "\n".join(path.read_text() for path in REPOSITORY.glob("pulse_actors/**/*.py"))
    lines = re.findall(r"`pulse-actors ([^`\n]+)`", source)
    assert lines
    assert [fault for line in lines for fault in faults_of_command(line)] == []


def test_a_wrong_command_or_option_is_noticed():
    assert all(map(faults_of_command, ["wake ID", "pulses aprove ID", "status --jsno", "--dryrun"]))
    assert not faults_of_command('pulses set x --condition "a > -b" | grep -v y')


def anchors_of(page):
    """As GitHub makes them from headings."""
    tokens = TOKENS[page]
    headings = (tokens[number + 1].content for number, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in TOKENS[page])
    broken = []
    for target in (unquote(target) for target in targets if target and ":" not in target):
        path, _, anchor = target.partition("#")
        file = (page.parent / path).resolve() if path else page
        if not file.exists() or (anchor and file in TOKENS and anchor not in anchors_of(file)):
            broken.append(target)
    assert broken == []
