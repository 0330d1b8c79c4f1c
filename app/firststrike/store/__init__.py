"""All SQL. The same statements run on SQLite and PostgreSQL."""
