"""Readers for what a user types, copies or saves: URLs, URL lists, headers and cookie files.

Each accepts the forms that browsers, spreadsheets and other tools produce, and refuses what is
ambiguous before the crawl starts. `url_list` reads a list with the help of `layout`, which finds
its column of URLs. `files` opens a file in any encoding, and `loopback` picks the scheme of a local
server.
"""
