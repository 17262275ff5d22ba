"""Spoils a model's arrays at random, and feeds them to every method that loads arrays."""

import numpy as np

from support.golden import varied_questions
from tagloop.errors import DamagedError


def copied(arrays):
    return {name: array.copy() for name, array in arrays.items()}


def spoiled(arrays, generator):
    arrays = copied(arrays)
    name = generator.choice(sorted(arrays))
    array, way = arrays[name], generator.randrange(14)
    if way == 0:
        del arrays[name]
    elif way == 1:
        arrays[name] = array.astype(generator.choice([np.int8, np.int64, np.float64, ">i4"]))
    elif way == 2:
        arrays[name] = generator.choice([array[:-1], array[:0], array[None], array.ravel()]).copy()
    elif way == 3:
        arrays[name] = np.concatenate([array, array[..., -1:]], axis=-1)
    elif array.size:
        flat, at = array.reshape(-1), generator.randrange(array.size)
        if array.dtype.kind == "f":
            flat[at] = generator.choice([np.nan, np.inf, -1e30, 0, 1e8])
        else:
            limits, old = np.iinfo(array.dtype), int(flat[at])
            others = [
                int(generator.choice(flat)),
                int(flat.max()) + 1,
                old ^ 1 << generator.randrange(32),
            ]
            value = generator.choice([-1, 0, old + 1, old - 1, limits.min, limits.max, *others])
            flat[at] = min(max(value, limits.min), limits.max)
    return arrays


def fuzz_loading(method, generator, rounds):
    """Each spoiled load is refused as damage, or else works. Return how many were refused."""
    history, asked = varied_questions(330, 0), varied_questions(5, 1)
    counts = method.load_counts(None)
    counts.fold((), history[:40])
    whole = {"dump": copied(counts.dump()), "served": copied(counts.serve())}
    whole["delta"] = counts.fold(history[:3], history[40:50])
    whole |= {"served delta": counts.serve_delta(whole["delta"]), "fit": method.fit(history)}
    refused = 0
    for _ in range(rounds):
        part = generator.choice(sorted(whole))
        arrays = {name: copied(whole[name]) for name in whole}
        arrays[part] = spoiled(whole[part], generator)
        try:
            if part in ("dump", "delta"):
                counts = method.load_counts(arrays["dump"])
                counts.apply(arrays["delta"])
                counts.fold((), history[50:53])
                counts.differences(counts)
                model = method.load_model(counts.serve())
            else:
                model = method.load_model(arrays["served"])
                model.apply(arrays["served delta"])
                model.use_fit(arrays["fit"])
        except DamagedError:
            refused += 1
        else:
            model.predict(asked, 5).predictions()
    return refused
