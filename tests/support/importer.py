"""Imports tables into a study without a command, and looks at what it then holds."""

import json
from itertools import count

from firststrike.changes import removal
from firststrike.changes.imports import IntoStudy
from firststrike.importing.options import Options
from firststrike.importing.run import Watcher, run_import
from firststrike.importing.sources.opening import Source
from firststrike.store.cache import Cache
from firststrike.store.rows import event_log, imports, studies

_SLUGS = count()


def as_csv(table):
    return "".join(",".join(row) + "\n" for row in [table[0], *map(dict.values, table)])


class Importer:
    """One study, into which tables are imported without a command."""

    def __init__(self, database, folder):
        self.database, self.folder, self.slug = database, folder, f"s{next(_SLUGS)}"

    def __call__(self, *tables, watcher=None, **options):
        sources = []
        for name, table in zip("abc", tables, strict=False):
            (self.folder / f"{name}.csv").write_text(as_csv(table))
            sources.append(Source(self.folder / f"{name}.csv", f"{name}.csv"))
        into = IntoStudy(self.database, self.slug, {})
        return run_import(sources, Options(**options), into, watcher or Watcher())

    @property
    def study(self):
        with self.database.read() as connection:
            return studies.get(connection, self.slug)

    @property
    def events(self):
        with self.database.read() as connection:
            stored = event_log.at(connection, self.study, range(self.study.revision + 1))
        return [json.loads(event.body) | ({} if event.sent_time else {"time": None}) for _, event in stored]

    @property
    def texts(self):
        return sorted(int(event["text"].split()[1]) for event in self.events)

    @property
    def numbers(self):
        with self.database.read() as connection:
            return [each.number for each in imports.every(connection, self.study)]

    def undo(self, number):
        removal.undo_import(Cache(self.database), self.study, number)
