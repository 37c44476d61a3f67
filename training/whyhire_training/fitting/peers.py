"""Finding who is comparable with whom, and what advice may offer each group.

For each feature, candidates are grouped by the fixed category that best explains its values or,
for tags, their effects. A group is offered a tag or category only if several of its accepted
candidates have it and it is not rare there. A tag must also have an effect in that group.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.special import chdtri

from whyhire.explain.tags import tag_effects
from whyhire.model.model import Model
from whyhire.peers import PeerGroup, Peers
from whyhire.scoring.encoding import MIN_SHARED, Encoding
from whyhire.values import fold
from whyhire_training.fitting.tag_evidence import TagEvidence

TAIL = 0.05  # of accepted candidates' numbers, at each end, that advice stays out of
RARE = 0.25  # a word is rare in a group below this part of its share where it is commonest
SURE = 0.85  # the chance of a real effect from which a tag is offered
_BETTER_FIT = 4.0  # the log-likelihood that tags' effects must gain by differing between groups
GROUPING_ALPHA = 1e-4
LEAST_ROWS = 30  # in a group
_MOST_GROUPS = 200
_MOST_ROWS = 20_000
_EFFECT_ROWS = 100


@dataclass(frozen=True, eq=False)
class _Groups:
    by: str | None
    words: list[str]
    members: np.ndarray  # (groups, rows) of 0 or 1

    def sums(self, values: np.ndarray) -> np.ndarray:
        return self.members @ values

    def means(self, values: np.ndarray) -> np.ndarray:
        return self.sums(values) / self.members.sum(axis=1, keepdims=True)


def with_peers(model: Model, matrix: np.ndarray, labels: np.ndarray) -> Model:
    """The model with peers for each tags feature, changeable category and number that may fall.

    A tag that is offered to some group is no longer marked as noise: an effect in one department
    can be clear there, and too small to see over all candidates.
    """
    rows = slice(None, None, -(-len(matrix) // _MOST_ROWS))
    matrix, labels, encoding = matrix[rows], labels[rows].astype(bool), model.encoding
    groupings, inputs, peers = _groupings(encoding, matrix), list(encoding.inputs), {}
    for name, feature in encoding.features.items():
        at = encoding.columns[name]
        if feature.kind == "tags" and at:
            peers[name] = _tags(model, name, matrix, labels, groupings)
            for column in at:
                noise = inputs[column].tag not in peers[name].others.held
                inputs[column] = inputs[column].model_copy(update={"noise": noise})
        elif (
            feature.kind == "category"
            and feature.change == "any"
            and (words := inputs[at[0]].categories)
        ):
            peers[name] = _categories(words, matrix[:, at], labels, groupings)
        elif feature.is_numeric and feature.change in ("down", "any"):
            peers[name] = _numbers(matrix[:, at[0]].astype(np.float64), labels, groupings)
    encoding = Encoding(features=encoding.features, inputs=tuple(inputs))
    return replace(model, encoding=encoding, peers=peers)


def _groupings(encoding: Encoding, matrix: np.ndarray) -> list[_Groups]:
    """Everyone as one group, and then the groups of each fixed category or ordinal."""
    found = [_Groups(None, [""], np.ones((1, len(matrix))))]
    for item, codes in zip(encoding.inputs, matrix.T, strict=True):
        feature = encoding.features[item.feature]
        if feature.change == "fixed" and (words := item.categories or feature.levels):
            counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=len(words))
            large = np.flatnonzero(counts[: len(words)] >= LEAST_ROWS)
            if 1 < len(large) <= _MOST_GROUPS:
                members = (codes == large[:, None]).astype(np.float64)
                found.append(_Groups(item.feature, [fold(words[c]) for c in large], members))
    return found


def _best(groupings: list[_Groups], values: np.ndarray, tags: TagEvidence | None = None) -> _Groups:
    """The grouping across which the values, or the tags' effects, differ most beyond chance."""
    centred = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
    fits = np.array(
        [tags.judge(groups.members).log_likelihood if tags else 0 for groups in groupings]
    )
    gains = np.maximum(fits - fits[0] - _BETTER_FIT, 0)
    for position, groups in enumerate(groupings[1:], 1):
        squares = groups.members.sum(axis=1) @ groups.means(centred) ** 2
        chance = chdtri(len(groups.words) - 1, GROUPING_ALPHA)
        gains[position] += np.maximum(squares - chance, 0).sum() / 2
    return groupings[gains.argmax()]


def _common(flags: np.ndarray, groups: _Groups) -> np.ndarray:
    """Whether each word is not rare in each group. Shape (groups, words)."""
    shares = groups.means(flags)
    return shares >= RARE * shares.max(axis=0)


def _usual(flags: np.ndarray, labels: np.ndarray, groups: _Groups) -> np.ndarray:
    """Whether several of each group's accepted candidates have each word, too."""
    return _common(flags, groups) & (groups.sums(flags * labels[:, None]) >= MIN_SHARED)


def _tags(
    model: Model, name: str, matrix: np.ndarray, labels: np.ndarray, groupings: list[_Groups]
) -> Peers:
    at = model.encoding.columns[name]
    tags = np.array([model.encoding.inputs[column].tag for column in at], object)
    evidence = TagEvidence.fit(model, name, matrix, labels)
    groups = _best(groupings, evidence.flags, evidence)
    helps, harms, _ = evidence.judge(groups.members, _common(evidence.flags, groups))
    add = _usual(evidence.flags, labels, groups) & (helps > SURE)
    remove = _usual(1 - evidence.flags, labels, groups) & (harms > SURE)
    shares, offered = matrix.mean(axis=0), (add | remove).any(axis=0)
    clear = [
        c for c, own in zip(at, offered, strict=True) if own or not model.encoding.inputs[c].noise
    ]

    def group(rows: np.ndarray, added: np.ndarray, removed: np.ndarray) -> PeerGroup:
        worth = tag_effects(model, clear, rows[:: len(rows) // _EFFECT_ROWS + 1], shares)
        # A reason names a missing tag only where it would count.
        relevant = set(tags[added | removed]) or set(tags)
        missing = {tag: effect for tag, effect in worth.missing.items() if tag in relevant}
        return PeerGroup(
            add=tags[added].tolist(),
            remove=tags[removed].tolist(),
            held=worth.held,
            missing=missing,
        )

    own = [
        group(matrix[rows > 0], *offers)
        for rows, *offers in zip(groups.members, add, remove, strict=True)
    ]
    return _peers(groups, own, group(matrix, add.all(axis=0), remove.all(axis=0)))


def _categories(
    words: tuple[str, ...], codes: np.ndarray, labels: np.ndarray, groupings: list[_Groups]
) -> Peers:
    flags = (codes == np.arange(len(words))).astype(np.float32)
    groups = _best(groupings, flags)
    usual = _usual(flags, labels, groups)
    *own, others = (
        PeerGroup(add=tuple(compress(words, np.ravel(row)))) for row in (*usual, usual.all(axis=0))
    )
    return _peers(groups, own, others)


def _numbers(values: np.ndarray, labels: np.ndarray, groupings: list[_Groups]) -> Peers:
    known = np.isfinite(values)
    ranks = np.where(known, np.sort(values).searchsorted(values), known.sum() / 2)
    groups = _best(groupings, ranks[:, None])

    def group(rows: np.ndarray) -> PeerGroup:
        # With too few accepted to tell, the group's applicants stand in for them.
        for among in (rows & labels, rows, known):
            if among.sum() >= 2 * MIN_SHARED:
                return PeerGroup(span=np.quantile(values[among], (TAIL, 1 - TAIL)).tolist())
        return PeerGroup()

    return _peers(groups, [group(known & (rows > 0)) for rows in groups.members], group(known))


def _peers(groups: _Groups, own: list[PeerGroup], others: PeerGroup) -> Peers:
    by_word = dict(zip(groups.words, own, strict=True)) if groups.by else {}
    return Peers(by=groups.by, groups=by_word, others=others)
