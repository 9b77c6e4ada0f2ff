"""Random kernels that follow the edges of a sparse structure."""
