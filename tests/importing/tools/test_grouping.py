import random
from itertools import groupby
from operator import itemgetter

from firststrike.importing.tools.documents import grouped


def test_it_gives_what_pythons_stable_sort_gives_across_several_files(monkeypatch):
    monkeypatch.setattr("firststrike.importing.tools.documents._ITEMS_IN_MEMORY", 1500)
    rng = random.Random(1)
    items = [(rng.choice("abcde"), rng.randrange(10), rng.random()) for _ in range(4000)]
    expected = groupby(sorted(items, key=itemgetter(0, 1)), itemgetter(0))
    groups = grouped(items, itemgetter(0), itemgetter(1))
    assert [(key, list(group)) for key, group in groups] == [(key, list(group)) for key, group in expected]
