"""Make a user's text fit for a figure, a page or a terminal."""

import re

# What XML or HTML forbids: control characters but for white space, surrogates and noncharacters.
_NONCHARACTERS = "".join(chr(plane << 16 | end) for plane in range(17) for end in (0xFFFE, 0xFFFF))
FORBIDDEN = re.compile(
    rf"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_NONCHARACTERS}]"
)
CONTROL_PICTURES = 0x2400  # Unicode's signs for the first 32 characters, such as ␛


def printable(text: str) -> str:
    """The text with a visible sign in place of each character that cannot be shown."""

    def sign(match: re.Match[str]) -> str:
        code = ord(match[0])
        return chr(CONTROL_PICTURES + code) if code < 32 else "\N{REPLACEMENT CHARACTER}"

    return FORBIDDEN.sub(sign, text)
