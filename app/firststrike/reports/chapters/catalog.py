"""Every page of results. This tuple drives the side bar and the routes."""

from firststrike.reports.chapters import (
    accuracy,
    compare,
    diagnose,
    negotiation,
    overview,
    plan,
    replay,
    scale_up,
    speed,
    trees,
)

CHAPTERS = (
    overview.CHAPTER,
    accuracy.CHAPTER,
    negotiation.CHAPTER,
    speed.CHAPTER,
    trees.CHAPTER,
    compare.CHAPTER,
    scale_up.CHAPTER,
    diagnose.CHAPTER,
    replay.CHAPTER,
    plan.CHAPTER,
)
