"""The records, results and reasons that the stages share. No Scrapy and no I/O."""
