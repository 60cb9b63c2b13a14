"""Results as tables, on stdout."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from cbir.progress import printable


def plain_table(names: str, *numbers: str) -> Table:
    columns = [
        Column(names, overflow="fold"),
        *(Column(title, justify="right") for title in numbers),
    ]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)


def print_table(title: str, table: Table) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(printable(title), table)
