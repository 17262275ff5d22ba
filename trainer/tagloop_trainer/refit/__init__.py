"""Fitting a site's ranker and SVMs again, and deciding which fit goes live."""
