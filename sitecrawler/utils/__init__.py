"""Small helpers that any package may import.

They cover URLs and their ids, text for people, HTTP headers and encodings, errors and logging,
safe writing of files, and the limits of this process. None of them holds a crawl's state.

`parse_url` in `urls.py` takes a URL apart, and `url_keys.py` tells whether two are the same.
`replacing.py` replaces a file whole or not at all. Write an option in a message as a flag, or with
`-a` or `-s`, and `spelling.py` puts it in the user's style. `suggestions.py` mends a mistyped name.
"""
