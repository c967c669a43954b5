"""Pages in a headless Chromium. Only a crawl that renders imports this."""
