"""A state is always a word and a shape, as well as a colour. A list draws the same few again and again."""

from functools import lru_cache

from markupsafe import Markup

_ICONS = {
    **dict.fromkeys(("synced", "applied", "pass", "current", "approved"), "tick"),
    **dict.fromkeys(("warn", "warning", "behind", "stale", "unverified", "unconfigured", "lapsed"), "alert"),
    **dict.fromkeys(("refused", "fail", "conflict"), "cross"),
    **dict.fromkeys(("failed", "failing", "critical", "error"), "stop"),
    **dict.fromkeys(("new", "pending", "waiting", "overdue"), "clock"),
    **dict.fromkeys(("drifted", "partial"), "wave"),
    "held": "lock",
    "orphaned": "dashed",
    "suspended": "pause",
    "rolled_back": "back",
}


def draw_icon(name: str) -> Markup:
    return Markup('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>').format(name)


@lru_cache(maxsize=512, typed=True)  # text and markup that are spelled alike are not drawn alike
def draw_state(name: str, look: str = "", words: str | None = None) -> Markup:
    tone, icon = name.replace(" ", "-").replace("_", "-"), draw_icon(_ICONS.get(name, "dash"))
    words = words or name.replace("_", " ").capitalize()
    return Markup('<span class="state {} {}">{}{}</span>').format(tone, look, icon, words)
