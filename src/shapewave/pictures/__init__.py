"""Pictures. They are drawn on plain matplotlib figures, without pyplot, so no display is needed."""
