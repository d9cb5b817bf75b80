"""Takes credentials out of answers as they arrive, before anything compares, shortens, stores or shows them."""

from copy import copy
from typing import TYPE_CHECKING, Any

from attrs import evolve, frozen

from oracle.core.outcomes import Answer, Remarks
from oracle.values.node import ARRAY, IMAGE, OPAQUE, Node, headroom
from oracle.values.wire import dump_frozen, load_frozen

if TYPE_CHECKING:
    from oracle.support.secrets import Secrets

_BLOBS = ("blob", "argument", "changed_in_version_1")


@frozen
class Mask:
    """Masks the secrets in one side's answers.

    All sides of a comparison share its secrets, so equal answers stay equal and different ones stay different.
    """

    secrets: "Secrets"
    has_marks: bool = False
    """The side's answers hold marks already, as a golden's do."""

    def answer(self, answer: Answer) -> Answer:
        if isinstance(answer, bytes):
            return self._blob(answer)
        blobs: dict[str, Any] = {name: self._blob(blob) for name in _BLOBS if (blob := getattr(answer, name))}
        return evolve(
            answer,
            **blobs,
            observed=tuple((name, self._blob(blob)) for name, blob in answer.observed),
            labels=self._value(answer.labels),
            **{name: self._value(getattr(answer, name), cut=True) for name in ("message", "traceback")},
            remarks=self._remarks(answer.remarks),
        )

    def _remarks(self, remarks: Remarks) -> Any:
        # The lists hold text that a limit may have cut. The end of a hash or a trace is no half of a secret.
        return {topic: self._value(said, cut=type(said) is list) for topic, said in remarks.items()}

    def _blob(self, blob: bytes) -> bytes:
        if not self.secrets.found_in(blob):
            return blob
        with headroom():
            return dump_frozen(self._value(load_frozen(blob)))

    def _value(self, value: Any, *, cut: bool = False) -> Any:
        kind = type(value)
        if kind is bytes:
            return self.secrets.mask(value, keep_marks=self.has_marks, cut=cut)
        if kind is str:
            return self._value(value.encode(errors="surrogatepass"), cut=cut).decode(errors="surrogatepass")
        if kind is dict:
            return {self._value(key): self._value(item) for key, item in value.items()}
        if kind in (list, tuple, set, frozenset):
            return kind([self._value(item, cut=cut) for item in value])
        if (
            kind is not Node
            or value.type == "Decimal"
            or (value.kind in (ARRAY, IMAGE) and type(value.content) is bytes)
        ):
            return value
        node = copy(value)
        node.packed = None
        node.content = self._value(value.content, cut=value.kind == OPAQUE)  # Its reason may quote an error in part.
        node.attrs, node.version_1 = self._value(value.attrs), self._value(value.version_1)
        return node
