"""What the default model knows through an encoder, on a site that has one.

`table` holds the confirmed questions' vectors, `space` finds the nearest, `index` keeps what
follows for each tag, and `signals` hands that to the ranker.
"""
