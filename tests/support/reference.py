"""The default model's scoring in plain NumPy, a question and a candidate at a time.

It reads the same stored arrays as the kernels, and shares no arithmetic with them.
"""

from collections import Counter, defaultdict
from itertools import groupby, pairwise
from types import SimpleNamespace

import numpy as np
import orjson

from tagloop.methods.default import schema
from tagloop.methods.default.schema import Signal
from tagloop.text.words import word_keys

WORD = 2**64 - 1
TRENDS = ("SHORT_TREND", "MEDIUM_TREND", "LONG_TREND")
LINE, MARK = 0, 1  # families


def mix(key):
    key = (key ^ key >> 32) * 0x9E3779B97F4A7C15 & WORD
    return key ^ key >> 29


def pair(first, second):
    return mix(mix(first) + second & WORD) | 2 << 50


def family(key):
    return key >> 50


def decode_postings(cells):
    """Return (tag, count, title count, weight) for each posting."""
    counts = (cells[:, 1] & -65536).view(np.float32).astype(float)
    weights = (cells[:, 1] << 16).view(np.float32).astype(float)
    titles = np.rint(counts * (cells[:, 0] >> 23) / 255)
    return list(zip((cells[:, 0] & 2**23 - 1).tolist(), counts, titles, weights, strict=True))


def greatest(scores, wanted):
    """The indexes above a cut that eight halvings find, and that leaves `wanted` or a few more."""
    low, high = 0, max(scores, default=0)
    for _ in range(8 if len(scores) > wanted else 0):
        middle = (low + high) / 2
        low, high = (low, middle) if sum(s > middle for s in scores) < wanted else (middle, high)
    return [index for index, score in enumerate(scores) if score > low]


def network(arrays, stage, signals):
    means, deviations, hidden, output = (
        arrays[f"{stage}_{part}"] for part in ("means", "deviations", "hidden", "output")
    )
    units = (signals[:, : len(means)] - means) / deviations @ hidden[:-1] + hidden[-1]
    return 1 / (1 + np.exp(-np.maximum(units, 0) @ output[:-1] - output[-1]))


class ReferenceScorer:
    def __init__(self, served, fit):
        self.fit, self.questions = fit, int(served["questions"][0])
        postings, self.rows, squares = decode_postings(served["cells"]), {}, Counter()
        for key, row in zip(served["keys"].tolist(), served["rows"].tolist(), strict=True):
            own = postings[row[schema.START] :][: row[schema.LENGTH]]
            by_tag = {tag: values for tag, *values in own}
            self.rows[key] = row[schema.DOC_FREQ], row[schema.TITLE_FREQ], by_tag
            squares.update({tag: weight**2 for tag, _, _, weight in own})
        names = orjson.loads(served["names"].tobytes())
        self.tags = {
            number: SimpleNamespace(
                number=number,
                name=names[at],
                key=int(served["tag_keys"][at]),
                size=int(served["sizes"][at]),
                prior=served["sizes"][at] / self.questions,
                scale=(squares[number] + 1) ** -0.5,
                terms=served["name_terms"][at].tolist(),
                words=[key for key in served["name_terms"][at, :4].tolist() if key],
                counts=served["name_counts"][at].tolist(),
            )
            for at, number in enumerate(served["tags"].tolist())
        }

    def without_boilerplate(self, body):
        ends = [at + 1 for at, key in enumerate(body) if family(key) == LINE]
        lines, kept = [body[start:end] for start, end in pairwise([0, *ends])], []
        for is_common, run in groupby(lines, lambda line: self.rows.get(line[-1], [0])[0] >= 10):
            keys = [key for line in run for key in line]
            is_boilerplate = is_common and sum(family(key) != LINE for key in keys) >= 3
            kept += [key for key in keys if (family(key) == LINE) == is_boilerplate]
        return kept

    def query(self, question):
        words = word_keys([question], "english")
        title, body = (part.tolist() for part in np.split(words.keys, words.bounds[1:2]))
        body = self.without_boilerplate(body)
        pairs = list(map(pair, [1, *title], [*title, 1], strict=True)) if title else []
        terms = {}
        for kind, keys, start in (
            ("word", title, 0),
            ("pair", pairs, 0),
            ("body", body, len(title)),
        ):
            for place, key in enumerate(keys, start):
                new = SimpleNamespace(key=key, kind=kind, place=place, in_title=0, in_body=0)
                term = terms.setdefault(key, new)
                term.in_title += kind != "body"
                term.in_body += kind == "body"
        for term in terms.values():
            term.doc_freq, term.title_freq, term.postings = self.rows.get(term.key, (0, 0, {}))
            term.idf = term.doc_freq and np.log((self.questions + 1) / (term.doc_freq + 1)) + 0.5
            term.freq = 1 + np.log(min(term.in_title + term.in_body, 63))
            term.freq *= 1 + (term.kind == "word")
            term.is_filler = term.kind == "body" and term.doc_freq > max(self.questions // 5, 30)
        listed = list(terms.values())
        length = np.sqrt(sum((term.freq * term.idf) ** 2 for term in listed) + 1e-10)
        for term in listed:
            term.weight = term.freq * term.idf / length
        merits = [term.weight * (1 if term.kind == "body" else 4) for term in listed]
        heavy = [listed[at] for at in greatest(merits, 32)[:96]]
        return SimpleNamespace(title=title, body=body, terms=terms, heavy=heavy)

    def retrieval_scores(self, query):
        """Return the score of every tag that retrieval touches."""
        commonest = sorted(self.tags.values(), key=lambda tag: (tag.size, tag.key))[-8:]
        cosines, votes = Counter(), Counter({tag.number: 0 for tag in commonest})
        for term in query.heavy:
            for number, (count, _, weight) in term.postings.items():
                votes[number] += term.weight * count / (term.doc_freq + 2)
                cosines[number] += term.weight * weight * self.tags[number].scale
        named, sharers = Counter(), Counter(w for tag in self.tags.values() for w in tag.words)
        usable = {key for key, term in query.terms.items() if not term.is_filler}
        for tag in self.tags.values():
            telling = min(tag.words, key=sharers.get, default=0)
            if tag.terms[7] in usable or (telling in usable and {*tag.words} <= {*query.terms}):
                named[tag.number] = 0.1 + np.sqrt(self.name(query, tag, False)["WHOLE_HIT_RATE"])
        return {
            number: named[number]
            + self.tags[number].prior
            + self.tags[number].key * 1e-4 / 2**64
            + sum(part[number] / max([*part.values(), 1e-6]) for part in (cosines, votes))
            for number in {*votes, *named}
        }

    def lexical(self, query, tag):
        found = dict.fromkeys(["BEST_TITLE_VOTE", "BEST_PAIR_VOTE", "BEST_BODY_VOTE"], 0)
        sums, all_wrong = defaultdict(float), 1
        for term in query.heavy:
            count, in_titles, weight = term.postings.get(tag.number, (0, 0, 0))
            vote = count and (count + tag.prior) / (term.doc_freq + 2)
            ratio = (count * self.questions / term.doc_freq + 20) / (tag.size + 20)
            sums["BAYES"] += term.weight * (count > 0) * np.log(ratio)
            sums["COSINE"] += term.weight * weight * tag.scale
            sums["VOTES"] += term.weight * vote
            sums["SQUARED_VOTES"] += term.weight * vote**2
            sums["COVERAGE"] += term.weight**2 * (count > 0)
            if term.kind != "body":
                vote = (in_titles + 2 * vote) / (term.title_freq + 2)
                sums["TITLE_COSINE"] += term.weight * weight * tag.scale
                all_wrong *= 1 - vote**2
            best = f"BEST_{term.kind.replace('word', 'title').upper()}_VOTE"
            found[best] = max(found[best], vote)
        summed = ("BAYES", "COSINE", "TITLE_COSINE", "VOTES", "SQUARED_VOTES", "COVERAGE")
        return found | {name: sums[name] for name in summed} | {"TITLE_NOISY_OR": 1 - all_wrong}

    def name(self, query, tag, with_phrases=True):
        length = max(len(tag.words), 1)
        parts = zip(tag.terms, tag.counts, strict=True)
        present = [(query.terms[key], *counts) for key, counts in parts if key in query.terms]
        text_rates = [(n + 0.3) / (max(term.doc_freq, n) + 1.5) for term, n, _ in present]
        title_rates = [
            (n + 0.3) / (max(term.title_freq, n) + 1.5) for term, _, n in present if term.in_title
        ]
        whole = query.terms.get(tag.terms[0] if length == 1 else tag.terms[7])
        title_phrases, body_phrases = (whole.in_title, whole.in_body) if whole else (0, 0)
        if with_phrases and length > 1:
            title_phrases += sum(
                query.title[at:][:length] == tag.words for at in range(len(query.title))
            )
            body_phrases += sum(
                query.body[at:][:length] == tag.words for at in range(len(query.body))
            )
        title_share = 1 if title_phrases else sum(w in query.title for w in tag.words) / length
        text_share = 1 if whole else sum(w in query.terms for w in tag.words) / length
        title_rate, text_rate = max(title_rates, default=0), max(text_rates, default=0)
        named, title_named = np.min([(tag.size,) * 2, *tag.counts[: len(tag.words)]], axis=0)
        families = [{*map(family, words)} for words in (query.title, query.title + query.body)]
        return {
            "TITLE_SHARE": title_share,
            "TEXT_SHARE": text_share,
            "TITLE_HIT_RATE": title_rate,
            "TEXT_HIT_RATE": text_rate,
            "WHOLE_HIT_RATE": max(title_rate * (title_share == 1), text_rate * (text_share == 1)),
            "TITLE_PHRASE": title_phrases > 0,
            "BODY_PHRASES": body_phrases / (body_phrases + 2),
            "NAME_WEIGHT": np.sqrt(sum(term.weight**2 for term, _, _ in present)),
            "NAME_PLACE": max((4 / (4 + term.place) for term, _, _ in present), default=0),
            "NAME_LENGTH": 1 / length,
            "NAMING_RATE": (named + 1) / (tag.size + 2),
            "TITLE_NAMING_RATE": (title_named + 0.5) / (tag.size + 2),
            "TITLE_FAMILIES": sum(family(w) in families[0] for w in tag.words) / length,
            "TEXT_FAMILIES": sum(family(w) in families[1] for w in tag.words) / length,
        }

    def context(self, query, tag):
        words = [t for t in query.terms.values() if t.kind != "pair" and family(t.key) != MARK]
        title = [term for term in words if term.kind == "word"]
        uncommon = sum(term.doc_freq < max(self.questions // 20, 10) for term in words)
        return {
            "UNKNOWN_SHARE": sum(not term.doc_freq for term in words) / max(len(words), 1),
            "TITLE_UNKNOWN_SHARE": sum(not term.doc_freq for term in title) / max(len(title), 1),
            "COMMON_SHARE": 1 - uncommon / max(len(words), 1),
            "LOG_PRIOR": np.log((tag.size + 0.5) / (self.questions + 1)),
            "YOUTH": (tag.size + 1) ** -0.5,
            "TITLE_LENGTH": np.log(min(len(query.title), 30) + 1),
            "BODY_LENGTH": np.log(min(len(query.body), 2000) + 1),
            "SITE_SIZE": np.log(min(self.questions, 100_000) + 1),
            "TAGS_EACH": min(sum(other.prior for other in self.tags.values()), 4),
        }

    def svm_features(self, query):
        """Return the features' places in the table of weights, and their values in each view."""
        features, head, phrasing = [], [], self.fit["phrasing"][0]
        for term in query.terms.values():
            value = term.freq * np.sqrt(term.idf)
            wording = value * (1.5 if term.kind == "pair" else 1) * (1 + 9 / (3 + term.place))
            if phrasing and term.kind == "body":
                wording = phrasing * (3 if family(term.key) == LINE else term.freq)
            if term.doc_freq and (phrasing or not term.is_filler):
                features.append([term.key, wording, value * term.idf * (term.kind != "pair")])
        title = [term for term in query.terms.values() if term.kind == "word"]
        for term in title:
            value = 9 / (3 + term.place) + 2
            features.append([mix(family(term.key)), value, 2 * value])
        for term in title:
            if len(head) < 5 and term.doc_freq < 0.02 * self.questions:
                head.append([mix(term.key), 4 * np.sqrt(term.idf), 0])
            elif head:
                head[-1][1] *= 1.5 if len(head) < 5 else 1
                break
        if title:
            features += [[mix(query.title[0] + min(len(query.title), 8) & WORD), 8, 0], *head]
        size = len(self.fit["weights"]) - len(self.fit["tag_keys"])
        if phrasing:
            places = {pair(*words) % size for words in pairwise(query.body[:501])}
            features += [[place, phrasing, 0] for place in places]
        values = np.reshape([feature[1:] for feature in features], (-1, 2))
        values = values / np.sqrt((values**2).sum(axis=0) + 1e-10)
        return np.array([*(key % size for key, _, _ in features), size]), np.vstack(
            [values, [0.3] * 2]
        )

    def svm(self, query, tags):
        numbers = {key: number for number, key in enumerate(self.fit["tag_keys"].tolist())}
        places, values = self.svm_features(query)
        found = defaultdict(lambda: np.zeros(len(tags)))
        for lane, tag in enumerate(tags):
            number = numbers.get(tag.key)
            if number is not None and 2 * self.fit["tag_sizes"][number] > tag.size:
                stored = self.fit["weights"][places + number].astype(int)
                subject = np.rint(stored / 256)
                found["IS_FITTED"][lane] = 1
                found["WORDING_MARGIN"][lane] = values[:, 0] @ (stored - 256 * subject) / 32
                found["SUBJECT_MARGIN"][lane] = values[:, 1] @ subject / 32
                for name, trend in zip(TRENDS, self.fit["trends"][:, number], strict=True):
                    found[name][lane] = trend
        for view in ("WORDING", "SUBJECT"):
            margins = found[f"{view}_MARGIN"]
            *_, second, best = sorted([0, 0, *margins])
            found[f"{view}_BEHIND"] = found["IS_FITTED"] * (best - margins)
            found[f"{view}_AHEAD"] = np.maximum(margins - second, 0)
        return {name: found[name] for name in [*found, *TRENDS]}

    def cooccurrence(self, tag, probability, others):
        """`others` has each other candidate, with its first probability."""
        found = dict.fromkeys(["FOLLOWS", "LEADS", "AFFINITY"], 0)
        found |= dict.fromkeys(["NAME_INSIDE", "NAME_AROUND", "NAME_OVERLAP"], 0)
        for other, weight in others:
            if weight > 0.06:
                together = self.rows[other.key][2].get(tag.number, [0])[0]
                expected = tag.prior * other.size
                shared = sum(own == word for own in tag.words for word in other.words)
                found["FOLLOWS"] += weight * together / (other.size + 2)
                found["LEADS"] += weight * together / (tag.size + 2)
                found["AFFINITY"] += weight * (together - expected) / (together + expected + 2)
                found["NAME_INSIDE"] += weight * (0 < shared >= len(tag.words))
                found["NAME_AROUND"] += weight * (0 < shared >= len(other.words))
                found["NAME_OVERLAP"] += weight * (shared > 0)
        return found | {
            "FIRST_LOGIT": np.log((probability + 1e-4) / (1.0001 - probability)),
            "FIRST_PROBABILITY": probability,
            "OTHERS": sum(weight for _, weight in others),
            "BEHIND_BEST": max([probability, *(weight for _, weight in others)]) - probability,
        }

    def score(self, question, numbers):
        """Return the signals of the tags with those numbers by name, and their probabilities."""
        query, tags = self.query(question), [self.tags[number] for number in numbers]
        found = by_name([self.name(query, tag) | self.context(query, tag) for tag in tags])
        for name, values in by_name([self.lexical(query, tag) for tag in tags]).items():
            found[name] = np.sign(values) * np.sqrt(abs(values))
            found[f"RELATIVE_{name}"] = np.maximum(values, 0) / max(values.max(), 1e-6)
        scores = self.retrieval_scores(query)
        found["RETRIEVAL_SCORE"] = np.array([scores[number] for number in numbers])
        found["RETRIEVAL_RANK"] = 1 / np.arange(1, len(tags) + 1)
        found |= self.svm(query, tags)
        first = network(self.fit, "first", table(found, Signal.FIRST_LOGIT))
        pairs = list(zip(tags, first, strict=True))
        found |= by_name(
            [self.cooccurrence(*own, pairs[:at] + pairs[at + 1 :]) for at, own in enumerate(pairs)]
        )
        blend = 0.35 * first + 0.65 * network(self.fit, "second", table(found, len(Signal)))
        if found["UNKNOWN_SHARE"][0] + found["TITLE_UNKNOWN_SHARE"][0] > self.fit["novelty_limit"]:
            blend *= min(1, 0.8 / blend.max())
        return found, blend


def by_name(candidates):
    return {name: np.array([one[name] for one in candidates], float) for name in candidates[0]}


def table(found, width):
    return np.column_stack([found[signal.name] for signal in list(Signal)[:width]])
