"""Lets a text vectorizer count each document once, for all folds and all limits on its terms."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from swarm_search._cache import Cache
from swarm_search._compat import is_class
from swarm_search._records import FoldData

# The parameters that have no bearing on a document's tokens.
AFTER_COUNTING = {
    "min_df",
    "max_df",
    "max_features",
    "binary",
    "norm",
    "use_idf",
    "smooth_idf",
    "sublinear_tf",
}
BYTES_A_TERM = 170


class _Corpus:
    """The counts of some documents. Each row has its terms in the order in which they come."""

    def __init__(self, vectorizer: Any, documents: list[str]) -> None:
        self.row_of = dict(zip(dict.fromkeys(documents), count()))
        analyse, ids = vectorizer.build_analyzer(), defaultdict[str, int](count().__next__)
        columns, counts, ends = array("i"), array("i"), [0]
        for document in self.row_of:
            own = Counter(analyse(document))
            columns.extend(map(ids.__getitem__, own))
            counts.extend(own.values())
            ends.append(len(columns))
        self._ids = dict(ids)
        self._counts = sparse.csr_array(
            (counts, columns, np.array(ends, np.int32)), (len(ends) - 1, len(ids))
        )
        # The vectorizer sorts its vocabulary, which is quick if that is in order already.
        self._terms = np.array(sorted(ids), dtype=object)
        self._id_of_term = np.array([ids[term] for term in self._terms], dtype=np.intp)
        self.n_bytes = 8 * len(columns) + BYTES_A_TERM * len(ids) + 100 * len(ends)
        self._layout = self._layout_if_right(vectorizer, documents[:20])

    def _layout_if_right(self, vectorizer: Any, sample: list[str]) -> Any:
        """The class of the vectorizer's own counts, if ours are the same for some documents."""
        try:
            theirs, matrix = vectorizer._count_vocab(sample, False)
        except AttributeError, TypeError, ValueError:
            return None
        ours, counts = self._count(vectorizer, sample, False)
        parts = ("data", "indices", "indptr")
        is_same = all(
            np.array_equal(getattr(counts, part), getattr(matrix, part)) for part in parts
        )
        return type(matrix) if is_same and ours == theirs else None

    def _count(
        self, vectorizer: Any, documents: Any, fixed_vocab: bool, fewest: int = 1
    ) -> tuple[dict, Any]:
        """Without the terms that are in fewer than ``fewest`` of the documents."""
        rows = self._counts[[self.row_of[document] for document in documents]]
        column_of = np.full(len(self._ids), -1, np.int32)
        if fixed_vocab:
            vocabulary = vectorizer.vocabulary_
            ids = np.fromiter(map(self._ids.__getitem__, vocabulary), np.intp)
            column_of[ids] = np.fromiter(vocabulary.values(), np.int32)
        else:  # columns are numbered as their terms first come
            first = np.full(len(self._ids), rows.nnz)
            np.minimum.at(first, rows.indices, np.arange(rows.nnz))
            is_kept = np.bincount(rows.indices, minlength=len(first)) >= max(fewest, 1)
            present = rows.indices[np.sort(first[is_kept])]
            column_of[present] = np.arange(len(present))
            columns = column_of[self._id_of_term]
            vocabulary = dict(
                zip(self._terms[columns >= 0], columns[columns >= 0].tolist(), strict=True)
            )
        columns = column_of[rows.indices]
        ends = np.append(0, (columns >= 0).cumsum())[rows.indptr].astype(np.int32)
        entries = rows.data[columns >= 0], columns[columns >= 0], ends
        counts = sparse.csr_array(entries, (rows.shape[0], len(vocabulary)), vectorizer.dtype)
        counts.sort_indices()
        return vocabulary, counts

    def count_for(self, vectorizer: Any, documents: Any, fixed_vocab: bool) -> tuple[dict, Any]:
        """In place of the vectorizer's own counting. All the rest of its work is its own."""
        # It would drop the rare terms too, but one at a time.
        fewest = vectorizer.min_df if isinstance(vectorizer.min_df, Integral) else 1
        vocabulary, counts = self._count(vectorizer, documents, fixed_vocab, int(fewest))
        if self._layout is None or not vocabulary:
            return type(vectorizer)._count_vocab(vectorizer, documents, fixed_vocab)
        return vocabulary, self._layout(counts)


@contextmanager
def tokenising_once(step: Any, key: Hashable, data: FoldData, cache: Cache) -> Iterator[None]:
    """``key`` identifies how the step tokenises. Any step but a vectorizer is left as it is."""
    is_vectorizer = is_class(
        type(step), "sklearn.feature_extraction.text", "CountVectorizer", "TfidfVectorizer"
    )
    documents = []
    if is_vectorizer and key and cache.max_bytes and step.input == "content":
        documents = [*data.X_fit, *data.X_test] if step.vocabulary is None else []
    if not documents or not all(isinstance(document, str) for document in documents):
        yield
        return
    # Most splitters have the same documents in each fold.
    same_documents = hash(frozenset(documents))
    corpus = cache.get(
        (key, same_documents), partial(_Corpus, step, documents), lambda c: c.n_bytes
    )
    step._count_vocab = partial(corpus.count_for, step)
    try:
        yield
    finally:
        del step._count_vocab
