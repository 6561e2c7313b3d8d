"""The ways in which a query fails, and how a server's answer is sorted into them."""

import html
import re

from astropy.utils.exceptions import AstropyUserWarning

_RATE_WORDS = re.compile(r"queries.{0,20} minute", re.I)
_TIMEOUT_WORDS = re.compile(r"time-?out|timed out|time limit|execution time", re.I)
_SIZE_WORDS = re.compile(r"too (long|large|big)|exceed|length|\d ?(k?b|bytes|characters)\b", re.I)
_BOILERPLATE = re.compile(
    r"<(script|style|(?:\w+:)?(?:DESCRIPTION|TABLEDATA|STREAM))\b.*?(?:</\1>|\Z)"
    r"|<INFO\b(?![^>]*name=.(?:Error|QUERY_STATUS))[^>]*?(?:/>|>.*?</INFO>)",
    re.I | re.S,
)


class ServiceError(OSError):
    """An archive could not be reached, refused a query, or did not answer it in full.

    The message has the server's own reason and, for a match, the batch that failed.

    Notes
    -----
    These are tried before it is raised:

    - A reply that is cut, with or without notice: SkyServer and TAP services are asked for the
      rest by key, 50,000 rows at a time, and one more request confirms the end. An XMatch job that
      overflows or ends on a round count is split. With no key, as on VizieR, an overflow is an
      error, and a round count such as 500 gives a `TruncatedResultWarning`.
    - A request that is too large: the batch is halved, down to one position.
    - A query that runs out of time (the service says so, answers 408, answers 504 twice, or is
      silent for ``timeout``, by default 660 s): a cone is searched in smaller tiles, and batches
      and pages are halved, up to 8 times in a call.
    - A broken reply, or status 429, 500, 502 or 503: three more tries, after 1, 2 and 4 s, or up
      to 60 s if the server asks.

    Status 403, or an error page with status 200, raises at once.
    """


class RefusalError(ServiceError):
    """A query that the archive will not run."""


class RequestTooLargeError(RefusalError):
    """A refusal that a smaller request may avoid."""


class QueryTimeoutError(RequestTooLargeError):
    """A query that ran for longer than the archive or the user allows."""


class TransientError(ServiceError):
    """A failure that may not recur if the request is sent again after ``wait`` seconds."""

    wait = 0.0


class RateLimitError(TransientError):
    """Too many queries in the last minute."""

    wait = 20.1  # Three waits outlast the minute.


class GatewayTimeoutError(TransientError):
    """Status 504, which is either a brief outage or a slow query."""


class TruncatedResultWarning(AstropyUserWarning):
    """A result does not, or may not, hold every row. Its ``AS_TRUNC`` metadata says so too."""


def error_type(status: int, reason: str) -> type[ServiceError]:
    """Return the error for a failed request's HTTP status and the server's explanation."""
    if status == 403:
        return ServiceError
    if status in (429, 502, 503):
        return TransientError
    if status == 504:
        return GatewayTimeoutError
    if status == 408 or _TIMEOUT_WORDS.search(reason):
        return QueryTimeoutError
    if _RATE_WORDS.search(reason):
        return RateLimitError
    if status == 500:
        return TransientError
    if status in (413, 414, 431) or _SIZE_WORDS.search(reason):
        return RequestTooLargeError
    return RefusalError


def server_reason(body: bytes) -> str:
    """Return the words of an error page, VOTable or text as one short, printable sentence."""
    text = body[:100_000].decode("utf-8", "replace")
    text = _BOILERPLATE.sub(" ", text)
    text = re.sub(r'<[^<>]*name="Error"[^<>]*value="([^"]*)"[^<>]*>', r" \1 ", text, flags=re.I)
    text = re.sub(r"<!\[CDATA\[(.*?)]]>", lambda match: html.escape(match[1]), text, flags=re.S)
    text = html.unescape(re.sub(r"<[/!?\w][^<>]*>", " ", text))
    words = "".join(char if char.isprintable() else " " for char in text).split()
    return (" ".join(words)[:600].rstrip(".") or "no reason given") + "."
