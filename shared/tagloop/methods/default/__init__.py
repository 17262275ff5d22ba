"""The default model. A question passes through `retrieval`, `signals` and `ranking`, in that order.

`index` holds the counts that they read, `training` makes their fitted weights, and `schema` names
all that is stored and all that the ranker sees. On a site with an encoder, `meaning` adds
candidates and signals of its own.
"""
