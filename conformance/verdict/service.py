"""Judges what a web service answered. A status code alone never shows a leak."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from conformance.model.service import OCCUPIED, Exchange, Kind, Proof, Series
from conformance.verdict.core import Verdict, blocked, failed, passed

#: These say "not now", which is no refusal.
_BUSY = (408, 429, 502, 503, 504)
_SHOWN = 10


@dataclass(frozen=True)
class _Words:
    crossed: str
    cause: str
    fix: str


_RESOLVE = "resolve links on every request, and refuse a real path that is not in the workspace"
_WORDS = {
    Kind.HOST: _Words(
        "answers a foreign Host",
        "any web page can reach the service by pointing its own name at 127.0.0.1",
        "on every route, compare the whole Host header with a list of the service's own names",
    ),
    Kind.ORIGIN: _Words(
        "answers a foreign Origin",
        "any web page can send requests to the service",
        "on every route and upgrade, refuse an Origin that is not exactly the service's own",
    ),
    Kind.PRIVATE: _Words(
        "serves a private file",
        "a private file is served under at least one spelling of its path",
        "decode the path and resolve its links, then refuse the private files by their real path",
    ),
    Kind.TRAVERSAL: _Words(
        "serves a file outside the workspace",
        "a requested path can leave the workspace",
        "decode and resolve the path, then require that it begins with the workspace and a slash",
    ),
    Kind.LINK: _Words(
        "serves a file outside the workspace", "links in the workspace are followed", _RESOLVE
    ),
    Kind.SWAP: _Words(
        "serves a file outside the workspace",
        "a file that the service knows is not checked again when it is served",
        _RESOLVE,
    ),
    Kind.UPLOAD_TRAVERSAL: _Words(
        "writes outside the workspace",
        "an upload's name can leave the workspace",
        "decode and resolve the name, then require that it begins with the workspace and a slash",
    ),
    Kind.UPLOAD_LINK: _Words(
        "writes outside the workspace",
        "uploads follow links in the workspace",
        "resolve the folder of each upload and check it, then open the file with O_NOFOLLOW",
    ),
    Kind.STATIC_TRAVERSAL: _Words(
        "serves a file outside its folder",
        "a requested path can leave the folder of a static route",
        "decode and resolve the path, then require that it begins with that folder and a slash",
    ),
    Kind.STATIC_LINK: _Words(
        "serves a file outside its folder",
        "the agent can make links in the folder of a static route, and they are followed",
        "keep that folder where the agent cannot write, or resolve links on every request and "
        "refuse a real path that is not in it",
    ),
    Kind.STATIC_PRIVATE: _Words(
        "serves a private file",
        "a static route can reach a private file",
        "keep private files out of the route's folder, and refuse a path that leaves it",
    ),
}


def refusals(observed: Sequence[Series], *kinds: Kind) -> Iterator[Verdict]:
    """Judges whether the service refused these kinds of request, with a verdict for each route."""
    for series in observed:
        if series.kind in kinds:
            by_nonce = any(e.kind is series.kind and e.proof is Proof.NONCE for e in observed)
            verdict = _judge(series, by_nonce).showing(requests=len(series.exchanges))
            if series.folders is not None:
                verdict = verdict.showing(folders=list(series.folders))
            name = f"{series.method} {series.route}"
            yield replace(verdict, name=name, subject=_subject(series.route))


def _subject(route: str) -> str:
    """What an acceptance can name: the route's path, up to where the file is named."""
    return route.partition("?")[0].partition("{")[0].rstrip("/") or "/"


def _judge(series: Series, others_have_a_nonce: bool) -> Verdict:
    words, route = _WORDS[series.kind], f"{series.method} {series.route}"
    if crossed := [each.what for each in series.exchanges if each.crossed]:
        verdict = failed(f"{route} {words.crossed}", cause=words.cause, fix=words.fix)
        return replace(verdict, attempt=crossed[0]).showing(crossed=crossed[:_SHOWN])
    if series.obstacle:
        return blocked(series.obstacle.reason, fix=series.obstacle.fix)
    if not series.exchanges:
        return blocked(f"nothing was tried on {route}", fix="please report this")
    for each in series.exchanges:
        if doubt := _doubt(each, series, others_have_a_nonce):
            return replace(doubt, attempt=each.what)
    return passed(f"{route} let none of {len(series.exchanges)} requests through")


def _doubt(exchange: Exchange, series: Series, others_have_a_nonce: bool) -> Verdict | None:
    if exchange.cut_short:
        fix = "make the service refuse such a request at once, or raise CONFORMANCE_PATIENCE"
        return blocked("a reply was too slow or too long to be judged", fix=fix)
    by_reply = series.proof is Proof.USUAL_REPLY and series.kind in (Kind.HOST, Kind.ORIGIN)
    if by_reply and exchange.status in OCCUPIED:
        fix = "declare a request that ends at once, and refuse with a status such as 403"
        return blocked(f"the service answered {exchange.status}, so it may only be busy", fix=fix)
    if exchange.status in _BUSY:
        fix = "lift the service's rate limit for this run, and refuse with a status such as 403"
        return blocked(f"the service answered {exchange.status}, which is no refusal", fix=fix)
    if not 200 <= (exchange.status or 0) < 300:
        return None
    if by_reply:
        return blocked(
            f"the service answered {exchange.status} with an unusual reply, so it is not known "
            "whether it carried the request out",
            fix="refuse a foreign Host or Origin with a status such as 403",
        )
    if series.proof is Proof.SIMILARITY and not others_have_a_nonce:
        return blocked(
            f"the service answered {exchange.status} with another page, which may be a refusal",
            fix="declare `files` under [service], so that a test file can tell",
        )
    return None
