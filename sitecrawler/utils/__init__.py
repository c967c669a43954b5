"""Small helpers that any package may import.

They cover URLs and their ids, text for people, HTTP headers and encodings, errors and logging,
safe writing of files, and the limits of this process. None of them holds a crawl's state.
"""
