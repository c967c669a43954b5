"""Our Scrapy commands, one in each module, which Scrapy finds through COMMANDS_MODULE.

`crawl` and `runspider` extend Scrapy's own, and the others work on a stored crawl. Their base
classes are in `sitecrawler.cli`. Scrapy imports every module here at each start, so a command
imports its heavy parts only when it runs.
"""
