"""Generated stand-ins for the corpora, so that a run without them still covers the live loop."""

import gzip
import json
import random

from support.made_up import made_up_questions

SIZES = {"train": 10_500, "test": 1_000}
NAMES = ("cooking", "crypto", "devops")


def write_corpora(folder):
    """Write NAME/SPLIT.jsonl.gz. Rare words and a few wrong tags make the task harder."""
    for name in NAMES:
        (folder / name).mkdir(parents=True)
        for split, size in SIZES.items():
            seed = f"{name} {split}"
            generator, questions = random.Random(seed), made_up_questions(size, seed)
            with gzip.open(folder / name / f"{split}.jsonl.gz", "wt", compresslevel=1) as file:
                for number, question in enumerate(questions):
                    rare = " ".join(f"w{int(generator.paretovariate(0.5))}" for _ in range(8))
                    tagged = generator.choice(questions) if generator.random() < 0.1 else question
                    row = {
                        "id": f"{split}-{number}",
                        "title": question.title,
                        "body": f"{question.body}<p>{rare}</p>",
                        "tags": tagged.tags,
                    }
                    print(json.dumps(row), file=file)
    return folder
