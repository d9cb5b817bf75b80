"""What a value of --grammar says."""

import re

from attrs import frozen

_PARTS = re.compile(r"(?:([A-Za-z_]\w*)=)?(?:(arithmetic|json|sql)\Z|(sql):(.+)|(.*))", re.DOTALL)


@frozen
class GrammarName:
    """`[KEY=]FILE`, where a shipped grammar's name may stand for the file."""

    key: str
    """The key of a dict case that the text fills. Empty where the text is the whole case."""
    shipped: str
    path: str
    """The grammar's file or, for the shipped SQL grammar, the schema's."""

    @staticmethod
    def parse(text: str) -> "GrammarName":
        parts = _PARTS.fullmatch(text)
        assert parts
        return GrammarName(parts[1] or "", parts[2] or parts[3] or "", parts[4] or parts[5] or "")

    def __str__(self) -> str:
        return f"{self.key}=" * bool(self.key) + ":".join(filter(None, (self.shipped, self.path)))
