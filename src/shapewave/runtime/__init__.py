"""Compiling, threads, jobs and their settings. The only code that imports Numba."""
