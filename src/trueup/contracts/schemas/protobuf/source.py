"""What protoc does not tell us about a `.proto` file: its tokens, its tags and, in advance, its imports.

Tag options are taken out of the text that protoc sees. They then need no import, and protoc need not load
`descriptor.proto`, which costs twenty times an ordinary file. Whether the rest is valid is for protoc to say.
"""

import re
from dataclasses import dataclass, field

from google.protobuf.text_encoding import CUnescape

from trueup.contracts.schemas.files import invalid
from trueup.documents.problems import Refused, did_you_mean

Token = re.Match[str]

_TOKEN = re.compile(
    r"""[\w.]+|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|\S""", re.ASCII
)
_TAG_COMMENT = re.compile(r"@tag:[ \t]*((?:[^\s,]++,[ \t]*)*+[^\s,]*)")
_LOOSE_TAG_COMMENT = re.compile(r"@tags?[ \t]*[:=( \t][ \t]*((?:[^\s,;]++[ \t]*[,;][ \t]*)*+[^\s,;]*)", re.I)
_CODE_FOLLOWS = re.compile(r"[ \t]*[\w.]")
_META_OPTION = re.compile(r"\.?(confluent|apicurio)\.(field|message|file|enum|enum_value)_meta")
_META_IMPORT = re.compile(r"(confluent|apicurio)/(\w+_)?meta\.proto")
_META_KEYS = ("tags", "doc", "params", "rules")
_NOT_FIELDS = ("option", "reserved", "extensions")


@dataclass(slots=True)
class _Statement:
    tokens: list[Token] = field(default_factory=list)  # up to its `;`, `{` or `}`
    comments: list[str] = field(default_factory=list)  # those that may hold a tag

    def tags(self, spelling: re.Pattern[str] = _TAG_COMMENT) -> set[str]:
        if not self.comments:
            return set()
        return {tag for text in self.comments for found in spelling.findall(text) for tag in _split(found)}


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.imports: dict[str, Token] = {}
        self.tags: dict[str, frozenset[str]] = {}  # by the field's full name, less the package
        # Every spelling, by the name of a field, a oneof, a message or an enum; the file's name is empty.
        self.loose_tags: dict[str, set[str]] = {}
        self._blocks = [""]  # the name of each open block
        self._hidden: list[tuple[int, int]] = []
        self._has_syntax = False
        self._may_have_tags = "@tag" in text.lower() or "_meta" in text
        scopes: list[str | None] = []  # the message that fields belong to, in each open block
        lines = []
        for statement in _statements(text):
            words = [token[0] for token in statement.tokens]
            tags = statement.tags()
            lines.append(" ".join([*map("@tag:{}".format, sorted(tags)), *words] if tags else words))
            self._read(statement, words, tags, scopes)
        self.normalised = "\n".join(lines)  # part of the schema id, so it must never change

    def for_protoc(self) -> str:
        """The text without the tag options, with everything else on the line where it was."""
        # Without a syntax, protoc writes a warning straight to standard error.
        pieces, kept_from = ["" if self._has_syntax else 'syntax = "proto2";'], 0
        for start, end in self._hidden:
            pieces += self.text[kept_from:start], "\n" * self.text.count("\n", start, end)
            kept_from = end
        return "".join(pieces) + self.text[kept_from:]

    def line(self, token: Token) -> int:
        return self.text.count("\n", 0, token.start()) + 1

    def _read(
        self, statement: _Statement, words: list[str], tags: set[str], scopes: list[str | None]
    ) -> None:
        tokens, message = statement.tokens, scopes[-1] if scopes else None
        if "[" in words and words[0] != "option":
            tags = tags | self._take_options(tokens[words.index("[") : -1])
        name = words[words.index("=") - 1] if "=" in words else None
        is_group = name is not None and words[-1] == "{"
        if words[0] in ("syntax", "edition") and not scopes:
            self._has_syntax = True
        elif words[0] == "import" and not scopes and len(words) > 2 and words[-2][0] in "\"'":
            if _META_IMPORT.fullmatch(words[-2][1:-1]):
                self._hidden.append((tokens[0].start(), tokens[-1].end()))
            else:
                self.imports[words[-2][1:-1]] = tokens[-2]
        elif words[0] == "option" and _is_meta(tokens[1:]) and words[-1] == ";":
            self._hidden.append((tokens[0].start(), tokens[-1].end()))
        elif tags and name and message and words[0] not in _NOT_FIELDS:
            self.tags[f"{message}.{name.lower() if is_group else name}"] = frozenset(tags)
        if self._may_have_tags:
            self._read_loosely(statement, words, message, name.lower() if name and is_group else name)
        if words[-1] == "}":
            del scopes[-1:]
        elif words[-1] == "{" and (is_group or "message" in words[-3:-2]):
            scopes.append(f"{message or ''}.{name or words[-2]}")
        elif words[-1] == "{":
            scopes.append(message if words[0] == "oneof" else None)

    def _read_loosely(
        self, statement: _Statement, words: list[str], message: str | None, field_name: str | None
    ) -> None:
        owner = self._blocks[-1]
        if words[-1] == "}":
            del self._blocks[max(len(self._blocks) - 1, 1) :]
        elif words[-1] == "{":
            owner = f"{message or ''}.{field_name or words[-2:][0]}"
            self._blocks.append(owner)
        elif message and field_name and words[0] != "option":
            owner = f"{message}.{field_name}"
        elif words[0] in ("reserved", "extensions"):
            return
        if not owner:  # a file's header may only speak of tags
            statement.comments = [text for text in statement.comments if text.lstrip("/* \t\r\n")[0] == "@"]
        tags = statement.tags(_LOOSE_TAG_COMMENT)
        if words[0] == "option" and _is_meta(option := statement.tokens[1:-1]):
            try:
                tags |= self._option_tags(option)
            except Refused:  # stored schemas have these options, and must stay readable
                tags |= {token[0][1:-1] for token in option if token[0][0] in "\"'"}
        if tags:
            self.loose_tags.setdefault(owner, set()).update(tags)

    def _take_options(self, tokens: list[Token]) -> set[str]:
        """Hide the tag options in a bracketed list, and return their tags."""
        options: list[list[Token]] = [[]]
        depth = 0
        for token in tokens[1:-1]:
            depth += (token[0] in "[{") - (token[0] in "]}")
            if token[0] == "," and not depth:
                options.append([])
            else:
                options[-1].append(token)
        meta = [option for option in options if _is_meta(option)]
        if not meta or not all(options) or tokens[-1][0] != "]":
            return set()
        kept = [option for option in options if not _is_meta(option)]
        start, end = tokens[0].span()
        if not kept:
            self._hidden.append((start, tokens[-1].end()))
        else:
            for option in kept:
                self._hidden.append((end, option[0].start()))
                # The comma after an option stays, unless it is the last one kept.
                following = tokens[tokens.index(option[-1]) + 1]
                end = option[-1].end() if option is kept[-1] else following.end()
            self._hidden.append((end, tokens[-1].start()))
        return {tag for option in meta for tag in self._option_tags(option)}

    def _option_tags(self, option: list[Token]) -> set[str]:
        """From `(x).tags = "A,B"` or `(x) = {tags: ["A", "B"]}`."""
        tags: set[str] = set()
        key, depth = "", 0
        for token in option[3:]:
            word = token[0]
            depth += (word in "{<") - (word in "}>")
            if word[0] in "\"'" and key == "tags":
                tags |= _split(self._string(token))
            elif word[0] in "\"'" and not key:
                raise invalid(self.path, self.line(token), f'write `({option[1][0]}).tags = "PII"`')
            elif (word[0].isalpha() or word[0] == ".") and depth <= (option[3][0] == "="):
                key = word.removeprefix(".")
                if key not in _META_KEYS:
                    hint = did_you_mean(key, _META_KEYS) or "; a tag goes in quotes"
                    raise invalid(self.path, self.line(token), f"`{option[1][0]}` has no `{key}`{hint}")
        return tags

    def _string(self, token: Token) -> str:
        try:
            text: str = CUnescape(token[0][1:-1]).decode()
            if text.isprintable() and token[0][-1] == token[0][0]:
                return text
        except UnicodeError:
            pass
        raise invalid(self.path, self.line(token), "a tag must be printable text in quotes")


def _is_meta(option: list[Token]) -> bool:
    return len(option) > 4 and option[0][0] == "(" and _META_OPTION.fullmatch(option[1][0]) is not None


def _split(tags: str) -> set[str]:
    return {tag.strip() for tag in tags.split(",")} - {""}


def _statements(text: str) -> list[_Statement]:
    done: list[_Statement] = []
    current, depth = _Statement(), 0
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word[0] == "/" and len(word) > 1:
            if "@tag" in word.lower():
                owner = done[-1] if done and not current.tokens and _trails(token, done[-1]) else current
                owner.comments.append(word.removesuffix("*/"))
            continue
        current.tokens.append(token)
        if word not in "[]{};":
            continue
        if word == "[" or (word == "{" and (depth or current.tokens[0][0] == "option")):
            depth += 1
        elif depth:
            depth -= word != ";"
        elif word != "]":
            if word == "}" and done:  # a comment under a block's last field is that field's
                done[-1].comments += current.comments
                current.comments = []
            done.append(current)
            current = _Statement()
    return [*done, current] if current.tokens else done


def _trails(comment: Token, previous: _Statement) -> bool:
    text = comment.string
    on_its_line = text.find("\n", previous.tokens[-1].end(), comment.start()) < 0
    return on_its_line and not _CODE_FOLLOWS.match(text, comment.end())
