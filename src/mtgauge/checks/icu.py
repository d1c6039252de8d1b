"""Parses the plural and select arguments of ICU MessageFormat."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from mtgauge.text.normalise import Span

_HEAD = re.compile(r"\{\s*+(\w++)\s*+,\s*+(plural|selectordinal|select)\s*+,(?:\s*+offset:\s*+\d+)?")
_BRANCH_OR_END = re.compile(r"\s*+(?:([^\s{}]++)\s*+\{|\})")
_TOKEN = re.compile(rf"'[{{}}#]+'|{_HEAD.pattern}|[{{}}#]")
_MAX_DEPTH = 20


@dataclass(slots=True)
class Branch:
    selector: str
    selector_span: Span
    start: int
    end: int = 0


@dataclass(slots=True)
class Choice:
    """An argument such as `{count, plural, one {# file} other {# files}}`."""

    name: str
    type: str
    head_span: Span
    end: int = 0
    branches: list[Branch] = field(default_factory=list)


@dataclass(slots=True)
class Message:
    text: str
    """The message with spaces in place of the choices' syntax."""
    choices: list[Choice] = field(default_factory=list)
    count_signs: list[tuple[int, str]] = field(default_factory=list)
    """The offset of each `#`, and the name of the plural argument that it prints."""
    error_span: Span | None = None
    """Where the syntax is invalid. Parsing stops there."""


def has_choices(text: str) -> bool:
    return "{" in text and _HEAD.search(text) is not None


def parse_message(text: str) -> Message:
    message = Message(text)
    syntax_spans: list[Span] = []
    stack: list[Choice | None] = []  # None is a simple argument.
    offset = 0
    while not message.error_span and (token := _TOKEN.search(text, offset)):
        offset = token.end()
        if token[0] == "#":
            if plurals := [choice for choice in stack if choice and choice.type != "select"]:
                message.count_signs.append((token.start(), plurals[-1].name))
        elif token[0].startswith("'"):
            syntax_spans.append(token.span())
        elif len(stack) > _MAX_DEPTH or (token[0] == "}" and not stack):
            message.error_span = token.span()
        elif token[0] == "{":
            stack.append(None)
        elif choice := Choice(token[1], token[2], token.span()) if token[1] else stack.pop():
            if token[1]:
                message.choices.append(choice)
            else:
                choice.branches[-1].end = token.start()
            if not (following := _BRANCH_OR_END.match(text, offset)):
                message.error_span = choice.head_span
                break
            choice.end = offset = following.end()
            syntax_spans.append((token.start(), offset))
            if following[1]:
                choice.branches.append(Branch(following[1], following.span(1), offset))
                stack.append(choice)
    if stack and not message.error_span:
        message.error_span = next((choice.head_span for choice in stack if choice), (0, len(text)))
    message.text = _blank_spans(text, syntax_spans)
    return message


def _blank_spans(text: str, spans: Iterable[Span]) -> str:
    """Replace `spans`, which are in order and do not overlap, with as many spaces."""
    pieces: list[str] = []
    offset = 0
    for start, end in spans:
        pieces += text[offset:start], " " * (end - start)
        offset = end
    return "".join(pieces) + text[offset:]
