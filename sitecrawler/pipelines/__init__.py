"""Item pipelines.

`DedupPipeline` drops duplicates, and is public. `StorePipeline` follows it, and passes an item on
to later pipelines and the feeds only once the item is in the ledger.
"""
