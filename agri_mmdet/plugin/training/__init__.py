"""The runner, its schedule, its checkpoints and its metric."""
