"""Store, query and compare statistical fine-mapping results."""
