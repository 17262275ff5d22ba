"""Computes the signals that `schema.Signal` lists. None depends on a site's words or tags."""
