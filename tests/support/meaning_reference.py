"""The encoder's signals in plain NumPy, from the vectors alone, with an exact search."""

import numpy as np


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def meaning_signals(asked, vectors, tags, names, candidates):
    """`tags` has the tags of each row of `vectors`, and `names` a vector for each tag."""
    units, asked = unit(vectors.astype(float)), unit(asked.astype(float))
    centre = units.sum(axis=0) / (len(units) + 10)
    centred, question = units - centre, asked - centre
    has = np.array([[tag in own for tag in candidates] for own in tags], float)
    near = np.argsort(-unit(centred) @ unit(question))[:48]
    directions = unit(centred[near])
    cosines = directions @ unit(question)

    def votes(step):
        return np.exp(cosines / step) @ has[near] / np.exp(cosines / step).sum()

    likeness = np.exp(1.5 * (directions @ directions.T - 1)) + 0.15 * np.eye(len(near))
    inverse = np.linalg.inv(centred.T @ centred + 0.5 * np.eye(len(centre)))
    sums = has.T @ centred
    lengths = np.sqrt((sums @ inverse * sums).sum(axis=1) * (question @ inverse @ question))
    name_centre = unit(np.array([*names.values()], float)).sum(axis=0) / (len(names) + 10)
    own_names = unit(np.array([names[tag] for tag in candidates], float))
    by_name = unit(own_names - name_centre) @ unit(asked - name_centre)
    found = {
        "SHARP_VOTES": votes(0.06),
        "LOG_VOTES": np.log1p(100 * votes(0.06)),
        "BROAD_VOTES": votes(0.25),
        "NEAREST": np.where(has[near], cosines[:, None], cosines[-1]).max(axis=0),
        "FAMILIARITY": np.full(len(candidates), cosines[0]),
        "LOCAL_FIT": np.linalg.solve(likeness, np.exp(1.5 * (cosines - 1))) @ has[near],
        "RIDGE": sums @ inverse @ question,
        "CENTROID": unit(sums) @ unit(question),
        "WHITENED": sums @ inverse @ question / lengths,
        "NAME": by_name,
        "NAME_SHARE": np.exp(by_name / 0.05) / np.exp(by_name / 0.05).sum(),
    }
    for name in ("NEAREST", "LOCAL_FIT", "RIDGE", "CENTROID", "WHITENED", "NAME"):
        rivals = [np.delete(found[name], at).max(initial=0) for at in range(len(candidates))]
        found[f"{name}_LEAD"] = found[name] - rivals
    return found
