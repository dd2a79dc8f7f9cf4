"""Images and volumes: masks and labels in, masks and distance fields out."""
