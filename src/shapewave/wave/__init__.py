"""The wave, its inner product and its scales."""
