"""Runs on the connection that `registry.store.migration` hands over."""

from alembic import context

from registry.store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
