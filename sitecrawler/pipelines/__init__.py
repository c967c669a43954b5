"""Item pipelines.

`DedupPipeline` drops duplicates, and is public. `StorePipeline` follows it and the user's
pipelines, and passes an item on to the feeds only once the item is in the ledger.
"""
