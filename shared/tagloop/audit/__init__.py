"""Finding what needs tidying in a site's confirmed tags."""
