"""Turn the tables of all files into blocks with a row a sample."""

from collections.abc import Sequence

from viewmend.io.contents import Block, Contents
from viewmend.io.options import Options, hint
from viewmend.io.tables.by_column import block_by_column
from viewmend.io.tables.by_row import block_by_row
from viewmend.io.tables.long import find_keys, long_blocks
from viewmend.io.tables.orientation import find_turned
from viewmend.io.tables.parsed import ParsedTable
from viewmend.io.tables.roles import assign_roles
from viewmend.io.tables.structure import Structure


def table_blocks(
    tables: list[ParsedTable], known: list[Sequence[str]], options: Options, contents: Contents
) -> dict[ParsedTable, list[Block]]:
    """The blocks of each table. `known` lists the sample IDs of the other files."""
    blocks: dict[ParsedTable, list[Block]] = {}
    for table in tables:
        contents.pick("transpose", options.transpose, [table.name, table.source])
        if keys := find_keys(table, options):
            blocks[table] = long_blocks(table, keys, options, contents)
    known = [*known, *(list(b.ids) for made in blocks.values() for b in made if b.ids is not None)]
    guesses = {table: Contents(used=contents.used) for table in tables if table not in blocks}
    wide = [
        Structure(table, assign_roles(table, tables, known, options, own)) for table, own in guesses.items()
    ]
    turned = find_turned(wide, known, options)
    samples = {name for ids in known for name in ids} if turned else set()
    for structure in wide:
        table = structure.table
        if structure in turned:
            if not options.transpose:
                contents.note(
                    table.source, f"read its columns as samples; override with {hint('transpose')}."
                )
            blocks[table] = [
                block_by_column(table, 0 not in structure.roles.features, samples, options, contents)
            ]
        else:
            contents.notes += guesses[table].notes
            contents.offered += guesses[table].offered
            blocks[table] = [block_by_row(table, structure.roles, options, contents)]
    return blocks
