"""What commands do to a site: import, back up, restore, verify and bring up to date."""
