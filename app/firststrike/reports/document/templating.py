"""The Jinja environment of the pages and the paper."""

import jinja2

from firststrike import __version__, paths
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.reports.words import wording
from firststrike.reports.words.typed_numbers import TYPED_IN

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(paths.TEMPLATES),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    number=wording.number,
    name=wording.name,
    plural=wording.plural,
    local_time=wording.local_time,
    pair=lambda value: (value, value),
    thousands=lambda count: f"{count:,}",
)
templates.globals.update(
    version=__version__, wording=wording, TYPED_IN=TYPED_IN, TRIAL_PARTICIPANT=TRIAL_PARTICIPANT
)
