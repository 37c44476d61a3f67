"""What explanations and advice need of a model. `Model` has all of it."""

from collections.abc import Mapping
from typing import ClassVar, Protocol

import numpy as np

from whyhire.peers import Peers
from whyhire.scoring.background import Background
from whyhire.scoring.encoding import Encoding
from whyhire.scoring.trees import Trees
from whyhire.spec import Spec


class Classifier(Protocol):
    kind: ClassVar[str]

    def log_odds(self, matrix: np.ndarray) -> np.ndarray: ...

    def to_bytes(self) -> bytes: ...


class Scorer(Protocol):
    @property
    def spec(self) -> Spec: ...

    @property
    def encoding(self) -> Encoding: ...

    @property
    def classifier(self) -> Classifier: ...

    @property
    def threshold(self) -> float: ...

    @property
    def background(self) -> Background: ...

    @property
    def peers(self) -> Mapping[str, Peers]: ...

    @property
    def kind(self) -> str: ...

    @property
    def trees(self) -> Trees: ...

    @property
    def tabular(self) -> bool: ...

    def log_odds(self, matrix: np.ndarray) -> np.ndarray: ...

    def __hash__(self) -> int: ...
