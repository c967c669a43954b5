"""Requests on the wire: the download handler, pacing, robots.txt and cookies."""
