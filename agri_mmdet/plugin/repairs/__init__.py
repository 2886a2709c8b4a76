"""Repairs of upstream faults. Each module names the fault that it answers."""
