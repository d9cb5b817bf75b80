"""Finds the credentials in a command line, in an environment and in options.

A name decides, such as API_TOKEN or --password, and so does the form of a well-known token. A setting that is taken for
a credential would be masked in every answer, so names such as --sort-key and TOKEN_FILE do not count.
"""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

HIDDEN = "***"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SURE = re.compile(
    r"secret|passw(or)?d|passphrase|credential|authorization|token(_|$)|(^|_)(pass|pwd|bearer|cookies?)(_|$)"
    r"|(api|access|private|licen[cs]e|signing|encryption|master|auth)_?key"
)
_POSSIBLE = re.compile(r"(^|_)(keys?|auth|pat|pw|jwt|sig|signature|session|dsn|webhook)(_|$)")
_SETTING = re.compile(
    r"^(no|max|min|use|ask|first|last|start|end|stop|eos|bos|pad|unk)_|^(old)?pwd$"
    r"|_(file|path|dir|jar|url|uri|endpoint|name|type|mode|method|env|var|header|stdin|length|limit|count|ttl|enabled)$"
)
_NOT_A_VALUE = re.compile(r"(?i)true|false|none|null|yes|no|on|off|\*\*\*.*|(\.\.?|~)/.*|\$[{(a-z_].*|.*\{[\w.]*\}.*")
_LONG = 8

_VALUE = r"""(?:'(?P<single>[^']*)'|"(?P<double>[^"]*)"|\\"(?P<escaped>[^"]*)\\"|['"]?(?P<bare>[^\s'"%s]+))"""
_NAME = r"(?<![\w.-])(?P<name>[\w.-]+)"
_SCHEME = r"(?:(?i:bearer|basic|token|digest|apikey) +)?"
# Each is a look-ahead, so that one match does not hide the next, as in --header=Authorization:x.
_NAMED = [
    re.compile(f"(?={pattern})")
    for pattern in (
        rf"(?<![?&]){_NAME}={_SCHEME}{_VALUE % ''}",
        rf"(?<=[?&]){_NAME}={_VALUE % '&#'}",
        rf"""(?<![^\s'"])(?P<name>--?[\w.-]+)['"]?\s+(?!-){_VALUE % ""}""",
        rf"""(?<=[\s'"=]){_NAME}(?:\\?["'])?:(?!//) *{_SCHEME}{_VALUE % ",}"}""",
        rf"(?<=-H)(?P<name>[\w-]+): *{_SCHEME}{_VALUE % ''}",
    )
]
_UNNAMED = [
    re.compile(pattern)
    for pattern in (
        r"""://(?P<user>[^\s/:@'"]*):(?P<secret>[^\s/'"]+)@""",
        rf"""://(?P<secret>[^\s/:@'"]{{{2 * _LONG},}})@""",
        r"""(?<!\S)(?:-u|--user|--proxy-user|--auth)[ =]?['"]?(?P<user>[A-Za-z][^\s:'"]*):(?P<secret>[^\s'"]+)""",
        rf"""\bBearer +(?P<secret>[^\s'"]{{{_LONG},}})""",
        r"""(?i:cookie:|--cookie |\bcurl\b.*\s-b )\s*['"]?(?P<secret>[^'"=\s]+=[^'"\s]+(?: [^'"=\s-]+=[^'"\s]+)*)""",
        r"""(?:\b(?:mysql|mariadb)\w*\b.*?\s-p|\bsshpass -p ?|\bredis-cli\b.*?\s-a )['"]?(?P<secret>[^\s'"]+)""",
        r"(?<![\w-])(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(?:live|test)_|sk-|hf_|npm_|pypi-|AKIA)"
        r"(?=[\w-]*[A-Z\d])[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]*)",
    )
]
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")


def is_credential(name: str, value: str) -> bool:
    """Whether a variable, option or header of this name and value is one."""
    words = "_".join(_WORD.findall(name)).lower()
    if not value or _SETTING.search(words) or not _is_value(value):
        return False
    if _SURE.search(words):
        return True
    looks_random = len(value) >= _LONG and bool(re.search(r"\d", value) and re.search(r"[A-Za-z]{2}", value))
    return bool(_POSSIBLE.search(words)) and (looks_random or len(value) >= 3 * _LONG) and " " not in value


def _is_value(text: str) -> bool:
    """False for a switch, a placeholder, a variable's name or a path."""
    return not (_NOT_A_VALUE.fullmatch(text) or (text.startswith("/") and os.path.exists(text)))


def _places(command: str) -> Iterator[tuple[int, int]]:
    for found in (found for pattern in _NAMED for found in pattern.finditer(command)):
        assert found.lastgroup
        if is_credential(found["name"], found[found.lastgroup]):
            yield found.span(found.lastgroup)
    for found in (found for pattern in _UNNAMED for found in pattern.finditer(command)):
        if _is_value(found["secret"]):
            yield found.span("secret")
    # The user's shell may have put a variable's value anywhere on the line.
    for name, value in os.environ.items():
        if len(value) >= _LONG and value in command and not value.isalpha() and is_credential(name, value):
            yield from (found.span() for found in re.finditer(re.escape(value), command))


def hidden(command: str) -> str:
    """The command with *** for each credential, so that it is the same after one has been replaced."""
    shown, done = "", 0
    for start, end in sorted(_places(command)):
        if start >= done:
            shown += command[done:start] + HIDDEN
        done = max(done, end)
    return shown + command[done:]


def in_command(command: str, env: Mapping[str, str]) -> Iterator[str]:
    """Its credentials, with those that it reads from `env` as $NAME."""
    for start, end in _places(command):
        yield from _with_parts(command[start:end])
    for found in (found for pattern in _UNNAMED if "user" in pattern.groupindex for found in pattern.finditer(command)):
        yield base64.b64encode(os.fsencode(unquote(f"{found['user']}:{found['secret']}"))).decode()
    yield from (env[name] for name in _VARIABLE.findall(command) if is_credential(name, env.get(name, "")))


def in_settings(value: object, env: Mapping[str, str], name: str = "") -> Iterator[str]:
    """The credentials in a side's variables or options, at any depth."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from in_settings(item, env, str(key))
    elif isinstance(value, list | tuple):
        for before, item in zip([None, *value], value, strict=False):
            follows_flag = isinstance(before, str) and before.startswith("-")
            yield from in_settings(item, env, str(before) if follows_flag else name)
    elif isinstance(value, str | bytes):
        text = os.fsdecode(value)
        if is_credential(name, text):
            yield from _with_parts(re.sub(f"^{_SCHEME}", "", text.strip()))
        if len(text) >= _LONG and not text.isalpha():
            yield from in_command(f" {text}", env)


def _with_parts(secret: str) -> Iterator[str]:
    """A side may show it decoded, or show only one cookie, parameter or line of it."""
    yield from (secret, unquote(secret))
    pieces = (piece.partition("=")[2].strip() or piece.strip() for piece in re.split(r"[;&\n]", secret))
    yield from (piece for piece in pieces if len(piece) >= _LONG)
