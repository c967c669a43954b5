"""Keeps a start URL's secret token on the wire only. The rest of the crawl sees a placeholder."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from scrapy import Request
from scrapy.http import Response

from sitecrawler.config.secrets import Audience, UrlTokens
from sitecrawler.net.failures import FailedError, classify
from sitecrawler.net.meta import GUEST

Download = Callable[[Request], Awaitable[Response]]


async def send_with_tokens(
    request: Request, download: Download, tokens: UrlTokens, audience: Audience
) -> Response:
    """Download the request with its real tokens, and keep them out of any error.

    The headers and the body get them too, since a page's script may copy the placeholder there.
    """
    if not (site := audience.site_for(request.url)) or GUEST in request.meta:
        return await download(request)
    headers = {
        name: [tokens.restored(each, site, is_encoded=name == b"Referer") for each in values]
        for name, values in request.headers.items()
    }
    is_a_form = b"urlencoded" in (request.headers.get("Content-Type") or b"")
    body = tokens.restored(request.body, site, is_encoded=is_a_form)
    sent = request.replace(url=tokens.restored(request.url, site), headers=headers, body=body)
    try:
        return (await download(sent)).replace(url=request.url)
    except Exception as error:
        failure = classify(error, host_has_responded=True)
        if tokens.hidden(message := f"{error} {failure.detail}") == message:
            raise
        raise FailedError(replace(failure, detail=tokens.hidden(failure.detail))) from None
    finally:
        request.meta.update(sent.meta)


def without_tokens_in(response: Response, tokens: UrlTokens) -> Response:
    """Return the response with a placeholder for each token in its headers and body."""
    headers = {name: list(map(tokens.hidden, each)) for name, each in response.headers.items()}
    # A cookie has to go back as it came, and reaches no output.
    if cookies := response.headers.getlist("Set-Cookie"):
        headers[b"Set-Cookie"] = cookies
    return response.replace(headers=headers, body=tokens.hidden(response.body))
