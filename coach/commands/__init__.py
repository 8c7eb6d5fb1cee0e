"""One module for each command. They import torch and numba late, so that `--help` is quick."""
