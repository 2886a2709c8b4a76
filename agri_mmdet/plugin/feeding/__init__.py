"""From labelled photos to training batches."""
