"""The parameters that several routes take."""

from typing import Annotated

import fastapi
from fastapi import Depends, Request

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.query.query import read_query
from firststrike.store.cache import Loaded
from firststrike.web.services import NamedStudy, services


def _loaded(request: Request, study: NamedStudy) -> Loaded:
    return services(request).cache.load(study)


LoadedStudy = Annotated[Loaded, Depends(_loaded)]


def analysis_of(request: Request, loaded: LoadedStudy) -> Analysis:
    """The study through the URL's filters. A parameter that is neither a filter nor the route's own is refused."""
    declared = {parameter.alias for parameter in request.scope["route"].dependant.query_params}
    query = read_query(pair for pair in request.query_params.multi_items() if pair[0] not in declared)
    return Analysis(loaded.log, query)


Filtered = Annotated[Analysis, Depends(analysis_of)]
By = Annotated[list[str], fastapi.Query(default_factory=list, description="Slice by these dimensions.")]
Factor = Annotated[str, fastapi.Query(description="The dimension whose values are compared.")]
Baseline = Annotated[
    str | None,
    fastapi.Query(description="By default, the design's first, the first seen, or the lowest number."),
]
