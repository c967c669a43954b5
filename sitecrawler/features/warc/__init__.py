"""The archive of every request and answer. Only a crawl that writes one imports it."""
