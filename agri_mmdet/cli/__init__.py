"""The `agri-mmdet` command: one module a verb."""
