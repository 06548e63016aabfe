"""The CUDA source of the lanes, built and run with no GPU."""
