"""shapewave beside its peers. Run one with `python -m benchmarks.NAME`; docs/benchmarks.md lists them."""
