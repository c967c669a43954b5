"""Tells whether a Scrapy signal has handlers. Scrapy sends ten a page, and most have none."""

from pydispatch import dispatcher

_ANY = dispatcher.Any


def has_handlers(sender: object, signal: object) -> bool:
    for key in (id(sender), id(_ANY)):
        if (handlers := dispatcher.connections.get(key)) and (
            signal in handlers or _ANY in handlers
        ):
            return True
    return False
