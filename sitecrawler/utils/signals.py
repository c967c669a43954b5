"""Whether anything waits for a signal. Scrapy sends ten for each page, and most go unheard."""

from pydispatch import dispatcher

_ANY = dispatcher.Any


def has_handlers(sender: object, signal: object) -> bool:
    for key in (id(sender), id(_ANY)):
        if (handlers := dispatcher.connections.get(key)) and (
            signal in handlers or _ANY in handlers
        ):
            return True
    return False
