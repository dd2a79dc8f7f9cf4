"""Registration by a smooth warp: its `space`, the `starts` of a `search` in it, and the `refinement`."""
