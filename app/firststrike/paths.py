"""Where the templates, static files and migrations are."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries the three folders inside the package; a checkout keeps them at its top level.
_ROOT = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent.parent

TEMPLATES = _ROOT / "templates"
STATIC = _ROOT / "static"
MIGRATIONS = _ROOT / "migrations"
