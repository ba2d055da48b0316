"""`cvaudit rule`."""

import click

from cvaudit import catalog


@click.command()
@click.argument("name", required=False)
def rule(name: str | None) -> None:
    """List the rules, or explain one."""
    if name is None:
        width = max(map(len, catalog.rule_names()))
        for each in catalog.rule_names():
            click.echo(f"{each:<{width}}  {catalog.rule(each).summary}")
        return
    page = catalog.rule(name)
    click.echo(f"# {page.name}\n\n{page.summary}\n\nSeverity: {page.severity}\n\n{page.body}")
