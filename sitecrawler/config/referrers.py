"""Sets the Referer header of requests."""

from scrapy import Request
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.referer import RefererMiddleware

from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.hash_routes import without_route


class Referrers:
    """The referrer policy: that of the settings or the request's meta, narrowed by the page's."""

    def __init__(self, settings: BaseSettings, is_enabled: bool) -> None:
        self._is_enabled = is_enabled
        try:
            self._stock = RefererMiddleware(settings)
        except (RuntimeError, ImportError, NameError, KeyError) as error:
            also = " or REFERRER_POLICIES" * bool(settings["REFERRER_POLICIES"])
            raise RefusedError(f"REFERRER_POLICY{also} is wrong: {error}.") from None
        is_given = settings.getpriority("REFERRER_POLICY")
        self._default = self._stock.default_policy() if is_given else None

    def add_to(self, request: Request, source: str, page_policy: str) -> None:
        """Set the request's Referer to `source`, or to as much of it as the policies allow.

        `page_policy` is the policy that the page at `source` declares. It can only withhold more.
        """
        if not (source and self._is_enabled):
            return
        source, url = without_route(source), request.url
        if "referrer_policy" in request.meta:
            referrer = self._stock.policy(Response(source), request).referrer(source, url)
            page_policy = ""
        elif self._default:
            referrer = self._default.referrer(source, url)
        else:
            # A faster form of Scrapy's default policy: no http request names an https page.
            referrer = None if source.startswith("https:") > url.startswith("https:") else source
        if referrer and page_policy:
            referrer = self._narrowed(referrer, url, page_policy)
        if referrer:
            request.headers.setdefault("Referer", referrer)

    def _narrowed(self, referrer: str, url: str, page_policy: str) -> str | None:
        """Apply the page's policy. If the page lists several, the last known one counts."""
        for name in reversed(page_policy.split(",")):
            if name and (policy := self._stock.policies.get(name)):
                return policy().referrer(referrer, url)
        return referrer
