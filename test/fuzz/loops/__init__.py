"""Random time loops and pipelines."""
