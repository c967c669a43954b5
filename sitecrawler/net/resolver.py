"""Lets aiohttp look names up through the resolver that TWISTED_DNS_RESOLVER names."""

import socket
from typing import Any, cast

from aiohttp.abc import AbstractResolver, ResolveResult
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.error import DNSLookupError


class ReactorResolver(AbstractResolver):
    """Asks the reactor, on which Scrapy has installed the user's resolver."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        from twisted.internet import reactor

        try:
            address: str = await maybe_deferred_to_future(cast(Any, reactor).resolve(host))
        except DNSLookupError as error:
            raise socket.gaierror(socket.EAI_NONAME, str(error)) from None
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(
                hostname=host, host=address, port=port, family=family, proto=0, flags=flags
            )
        ]

    async def close(self) -> None:
        """The reactor owns the resolver."""
