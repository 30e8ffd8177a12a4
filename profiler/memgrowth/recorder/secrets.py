"""Masks what looks like a secret in a command line, before it is stored.

The arguments are joined by NUL, which none can hold. So one pattern finds a secret both across
arguments and within one, which may be a whole shell command, a URL or JSON.
"""

import re
from collections.abc import Sequence

MASK = "***"
# A name must end in the word, so that --tokenizer and --max-tokens keep their values.
NAME = (
    r"(?<![\w.-])[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|pwd|credentials?|signature|cookie"
    r"|webhook(?:.url)?|api.?keys|(?:api|access|account|auth|secret|private|[_.-])key"
    r"|(?<![a-z])(?:auth|pass))"
)
GAP = r"(?:\0|\s+)"
VALUE = r"""(?:(?<=\0)[^\0]+|\\"[^"\0]*"|"[^"\0]*"|'[^'\0]*'|(?:\\[^\0]|[^\s\0&"'])+)"""
NO_OPTION = r"(?!--|-\w(?:\0|\s|$))"
LATER = r"\b.{0,200}?[\0 ]"  # bounded, like a URL's password: an argument can be 128 KiB long
# Each is what leads up to a secret, and the secret.
FORMS = (
    (rf"(?:^|(?<!-c)(?<!-lc)\0)\+*{NAME}=", r"[^\0]+"),  # a whole argument, unless a shell's script
    (rf"""{NAME}\\?["']?\]? *(?:=(?!=)|:) *""", VALUE),  # an assignment, in a URL, JSON or code
    (rf"(?=-){NAME}{GAP}{NO_OPTION}", VALUE),  # an option
    (rf"(?<![\w.-])[\w.]*(?:api_key|access_key|[_.]password|[_.]token)\0{NO_OPTION}", VALUE),
    (r"Authorization: *(?:(?:Bearer|Basic|Token) +)?|\bBearer +", VALUE),
    (r"://[^\s\0/:]*:(?!\d+/)", r"""[^\s\0"']{1,256}(?=@)"""),  # a URL's password, not its port
    (r"://", r"[^\s\0/:@]{20,}(?=@)"),  # a token as a URL's user
    (r"[?&]sig=|hooks\.slack\.com/|discord\.com/api/webhooks/", VALUE),
    (rf"\bcurl{LATER}(?:-u|--user){GAP}[^\s\0:]+:", VALUE),
    (rf"\bmysql\w*{LATER}-(?-i:p)", VALUE),
    (rf"(?:\bredis-cli{LATER}-a|\bsshpass{GAP}-p|\bwandb{GAP}login){GAP}{NO_OPTION}", VALUE),
    # Hugging Face, GitHub, GitLab, OpenAI and Slack mark their tokens.
    (r"\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-)", r"(?=[\w-]{0,40}[^\W_]{20})[\w-]+"),
)
PATTERNS = [re.compile(f"({lead}){secret}", re.IGNORECASE) for lead, secret in FORMS]


def mask_command(command: Sequence[str]) -> list[str]:
    text = "\0".join(command)
    for pattern in PATTERNS:
        text = pattern.sub(rf"\g<1>{MASK}", text)
    return text.split("\0") if command else []
