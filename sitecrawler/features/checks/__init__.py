"""Checks of assets, anchors and other sites. Only a crawl that has some imports this."""
