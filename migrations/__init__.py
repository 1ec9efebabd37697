"""Alembic history: the only route to a schema. Installed as `registry.migrations`."""
