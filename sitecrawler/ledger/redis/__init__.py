"""The store of a crawl that several workers share, in Redis or a Redis Cluster.

Records are spread over partitions by the hash of their URL, and `keys` has the layout. Every
change runs in a Lua script, so it is atomic: partition.lua for records, and common.lua for notes,
the page cap and rate limits. `connection` sends the calls in batches, and repeats them after an
outage. `leases` explains how workers divide the URLs, and what happens when one of them dies.
"""
