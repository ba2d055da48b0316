"""`cvaudit rule`."""

import sys
from collections.abc import Iterator

import click

from cvaudit.cli.reporting import show
from cvaudit.knowledge import pages
from cvaudit.report.terminal import Screen, screen_of


@click.command()
@click.argument("name", required=False)
def rule(name: str | None) -> None:
    """List the rules, or explain one.

    \b
    Examples:
      cvaudit rule
      cvaudit rule group-overlap
    """
    screen = screen_of(sys.stdout)
    lines = _index(screen) if name is None else _page(pages.rule(name), screen)
    show("".join(f"{line}\n" for line in lines))


def _index(screen: Screen) -> Iterator[str]:
    width = max(map(len, pages.rule_names())) + 2
    for name in pages.rule_names():
        yield screen.line((name.ljust(width), "strong"), pages.rule(name).summary, hang=width)


def _page(page: pages.Rule, screen: Screen) -> Iterator[str]:
    from markdown_it import MarkdownIt

    yield screen.line((page.name, "strong"), f": {page.summary}")
    yield screen.line(f"Severity: {page.severity}")
    tokens = MarkdownIt().parse(page.body)
    for before, token in zip([tokens[-1], *tokens], tokens, strict=False):
        if token.type == "fence":
            yield from ("", *(f"    {line}".rstrip() for line in token.content.splitlines()))
        elif token.type == "inline" and before.type == "heading_open":
            yield from ("", screen.line((token.content, "note")))
        elif token.type == "inline":
            bullet = "- " if token.level > 1 else ""
            yield from (
                "",
                screen.line(bullet + token.content.replace("\n", " "), indent=2, hang=len(bullet)),
            )
