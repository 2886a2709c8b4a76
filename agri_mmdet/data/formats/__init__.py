"""One module a label format."""
