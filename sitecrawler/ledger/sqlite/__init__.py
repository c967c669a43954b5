"""The ledger of one process, in a folder."""
