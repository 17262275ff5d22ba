"""The counts of a site, and the index that is served from them."""
