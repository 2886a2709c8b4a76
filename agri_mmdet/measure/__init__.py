"""Accuracy, counts and log volume."""
