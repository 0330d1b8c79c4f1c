"""Imports the whole product, once, in the process from which `forks.py` makes the others."""

import gc
import importlib
import os
import pkgutil

# A fork has none of its parent's threads, so the parent must start none.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import firststrike

for module in pkgutil.walk_packages(firststrike.__path__, "firststrike."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
for name in (
    *("matplotlib.figure", "matplotlib.backends.backend_pdf", "matplotlib.backends.backend_svg"),
    *(
        "alembic.command",
        "chardet",
        "psycopg",
        "rich.console",
        "rich.progress",
        "rich.table",
        "scipy.special",
    ),
    *(
        "sqlalchemy.dialects.postgresql",
        "sqlalchemy.dialects.sqlite",
        "tests.support.forks",
        "uvicorn",
        "uvloop",
    ),
):
    importlib.import_module(name)
importlib.import_module("chardet").detect(b"plain text")
importlib.import_module("firststrike.web.assets").packed("plotly.js")
templates = importlib.import_module("firststrike.reports.document.templating").templates
for name in templates.list_templates():
    templates.get_template(name)
gc.freeze()
