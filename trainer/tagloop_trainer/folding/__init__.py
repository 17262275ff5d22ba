"""Keeping a site's counts level with its ledger."""
