"""Outward normals for bare points, and the repair of given ones."""
