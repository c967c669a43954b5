"""The ledger of a fleet, in Redis or a Redis Cluster."""
