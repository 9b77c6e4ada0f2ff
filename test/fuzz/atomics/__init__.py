"""Random kernels with totals, lists and scatters."""
