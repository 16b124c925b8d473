"""Whether a retry costs less in the conversation of the run before it, or in a new one."""

import json

from pdx.domain.errors import PdxError
from pdx.domain.launches import Launch
from pdx.harness import registry, sessions
from pdx.system.paths import Paths

# Prices, as multiples of one plain input token, and the shortest life of a provider's cache.
_CACHE_READ, _CACHE_WRITE, _CACHE_SECONDS = 0.1, 1.25, 300
# These are estimates. A retry takes so many more calls, and each reads its whole conversation.
_CALLS_LEFT = 10
# A new conversation first reads again this share of what the old one held, up to so many tokens.
_REREAD_SHARE, _REREAD_MOST = 0.5, 40_000
# That takes up to so many calls, each of which costs this for its system prompt and its reply.
_CATCH_UP_CALLS, _CALL_COST = 5, 2_000
_CHARACTERS_A_TOKEN = 4


def is_cheaper(tokens: float, responses: int, idle_seconds: float) -> bool:
    """For a conversation of this size, in which the model last answered so long ago."""
    if not responses:
        return False
    carried = _CALLS_LEFT * _CACHE_READ
    cached = 0 <= idle_seconds < _CACHE_SECONDS
    resumed = tokens * ((_CACHE_READ if cached else _CACHE_WRITE) + carried)
    reread = min(tokens * _REREAD_SHARE, _REREAD_MOST) * (_CACHE_WRITE + carried)
    return resumed < reread + min(responses, _CATCH_UP_CALLS) * _CALL_COST


def pays(paths: Paths, earlier: Launch, now: float) -> bool:
    """False too if its transcript is gone, or if the model never answered that run."""
    run, files = earlier.run, paths.run_files(earlier.run.id)
    harness = registry.harness(run.harness_kind)
    # A person who clears a conversation starts another transcript.
    if not sessions.began(files) or len(sessions.transcripts(run, files)) != 1:
        return False
    tokens, idle = 0.0, now - earlier.progress_at
    try:
        responses = harness.usage(run, files).responses
        for entry in harness.transcript(run, files):
            text = json.dumps(dict(entry.tool_input)) if entry.tool_input else entry.text
            tokens += len(text) / _CHARACTERS_A_TOKEN
            # More of it can only cost more, so a long transcript is not read to its end.
            if not is_cheaper(tokens, responses, idle):
                return False
    except (PdxError, OSError):
        return False
    return tokens > 0
